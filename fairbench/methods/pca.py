from typing import Any

import torch
from torch import Tensor

from fairbench.catalog.cards import MethodCard, Preset
from fairbench.data.description import Description
from fairbench.data.split import Split
from fairbench.errors import FairbenchError
from fairbench.methods.untrained import FittedAtOnce

MOST_VALUES = 100_000_000
"""Of the training rows from which it finds the components."""


class PCA(FittedAtOnce):
    """The input's leading principal components: what a representation gives with no learning of y or s.

    Args:
        latents: The number of components, at most that of the inputs. It is this control's knob.

    Example:
        >>> method = PCA(data=describe(x, y, s), latents=4)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 4])
    """

    card = MethodCard(
        name="pca",
        title="PCA",
        version=1,
        position=20,
        role="control",
        left_out_of=["reproduce", "compare"],
        presets={
            "table": Preset(space={"latents": [32, 8, 2, 16, 4, 1]}),
            "images": Preset(settings={"latents": 128}, space={"latents": [128, 32, 8, 512, 64, 16]}),
        },
    )
    dial = "latents"
    trains_on_y = False
    encodes = True
    tables_only = False
    centre: Tensor
    components: Tensor

    def __init__(self, data: Description | dict[str, Any], latents: int = 32) -> None:
        super().__init__(data)
        if latents < 1:
            raise FairbenchError(f"latents must be above 0, not {latents}.")
        self.latents = min(latents, self.data.inputs)
        self.register_buffer("centre", torch.zeros(self.data.inputs))
        self.register_buffer("components", torch.zeros(self.data.inputs, self.latents))

    def fit_on(self, train: Split, seed: int) -> None:
        from sklearn import decomposition

        x = (
            train.resampled()
            .batch(slice(None, None, 1 + len(train) * self.data.inputs // MOST_VALUES))
            .x.flatten(1)
        )
        found = decomposition.PCA(min(self.latents, len(x)), random_state=seed).fit(x.numpy())
        self.centre.copy_(torch.from_numpy(found.mean_))
        self.components[:, : found.n_components_] = torch.from_numpy(found.components_.T)

    def code(self, x: Tensor) -> Tensor:
        return (x.flatten(1) - self.centre) @ self.components
