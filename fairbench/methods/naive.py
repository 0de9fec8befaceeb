"""Controls whose representation is the input itself, so that the probe is a plain classifier on it."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from fairbench.catalog.cards import MethodCard, Preset
from fairbench.data.split import Split, as_stored
from fairbench.errors import UnfitError
from fairbench.methods.untrained import Untrained


class Naive(Untrained):
    """The input as it is."""

    card = MethodCard(
        name="naive",
        version=1,
        position=19,
        role="control",
        presets={
            "table": Preset(),
            "images": Preset(),
            "table/null-sampling": Preset(),
            "images/null-sampling": Preset(),
            "small-images/null-sampling": Preset(),
        },
    )

    def code(self, x: Tensor) -> Tensor:
        return x

    def encode(self, split: Split) -> Tensor:
        return as_stored(split.stored(slice(None)).x)


class NaiveWithS(Naive):
    """The input beside a one-hot s: further columns of a table, or further channels of an image."""

    card = MethodCard(
        name="naive-s",
        version=1,
        position=14,
        presets={
            "table/null-sampling": Preset(),
            "images/null-sampling": Preset(),
            "small-images/null-sampling": Preset(),
        },
    )
    needs_s = True

    def code(self, x: Tensor) -> Tensor:
        raise UnfitError(f"{self.name} reads s, so x alone has no representation. The probe scores it.")

    def encode(self, split: Split) -> Tensor:
        x, s = super().encode(split), one_hot(split.s, self.groups)
        if self.backbone.images:
            s = 255 * s[:, None, None].to(x.dtype).expand(*x.shape[:3], -1)
        return torch.cat([x, s.to(x.dtype)], -1)
