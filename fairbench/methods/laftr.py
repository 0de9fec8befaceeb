from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.split import Batch
from fairbench.methods.base import Method
from fairbench.nn.heads import Adversary, Head


class LAFTR(Method):
    """Learning adversarially fair and transferable representations. Releases the encoder's output.

    Madras et al., ICML 2018: https://arxiv.org/abs/1802.06309

    An adversary predicts s from z. Its absolute error, averaged within each group and then over the groups,
    bounds the DP of any classifier of z. For equalised odds it also reads y, and the averages are over the
    subgroups (y, s):

        CE_y - gamma (the adversary's balanced absolute error)

    Departures: there is no decoder, as in the paper's experiments on fair classification. The adversary
    learns by the balanced cross-entropy, since on the absolute error it saturates and stops.

    Args:
        gamma: The fairness weight.
        parity: Aim at demographic parity, not at equalised odds.
        head_hidden: The width of the adversary's two hidden layers.
        adversary_lr: The adversary's peak learning rate.

    Example:
        >>> method = LAFTR(data=describe(x, y, s), latents=4, gamma=2)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 4])
    """

    card = MethodCard(
        name="laftr",
        title="LAFTR",
        version=1,
        position=16,
        for_parity={"parity": True},
        left_out_of=["reproduce"],
        presets={
            "table": Preset(
                settings={"latents": 2},
                space={
                    "gamma": Range(0.2, 100),
                    "parity": [False, True],
                    "latents": Range(1, 32, whole=True),
                },
            ),
            "images": Preset(
                settings={"latents": 8},
                space={"gamma": Range(0.1, 30), "parity": [False, True], "latents": Range(1, 32, whole=True)},
            ),
        },
    )
    dial = "gamma"

    def __init__(
        self,
        gamma: float = 1.0,
        parity: bool = False,
        head_hidden: int = 64,
        adversary_lr: float = 0.01,
        **shared: Any,
    ) -> None:
        super().__init__(adversary_lr=adversary_lr, **shared)
        self.gamma = gamma
        self.parity = parity
        self.strata = 1 if parity else self.classes
        self.encoder = self.backbone.encoder(self.latents)
        self.head = Head(self.latents, self.classes)
        self.adversary = Adversary(self.latents + self.strata, head_hidden, head_hidden, self.groups)

    def code(self, x: Tensor) -> Tensor:
        return self.encoder(x)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        z, y, s = map(self.gather, (self.code(batch.x).float(), batch.y, batch.s))
        stratum = 0 * y if self.parity else y
        subgroups = one_hot(stratum * self.groups + s, self.strata * self.groups).float()
        weights = (subgroups / subgroups.sum(0).clamp(min=1)).mean(1)
        seen = torch.cat([z, one_hot(stratum, self.strata)], 1)
        missed = 1 - self.adversary.frozen(seen).softmax(1).gather(1, s[:, None])[:, 0]
        errors = cross_entropy(self.adversary.learning(seen), s, reduction="none")
        return {
            "target": cross_entropy(self.head(z), y),
            "fairness": -self.gamma * (weights * missed).sum(),
            "adversary": (weights * errors).sum(),
        }
