"""Controls whose code is the input itself, so that the probe is a plain classifier on it."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from fairbench.data.split import Split
from fairbench.methods.predictors import Untrained


class Naive(Untrained):
    name = "naive"

    def encode(self, split: Split) -> Tensor:
        return split.stored(slice(None)).x


class NaiveWithS(Naive):
    """The input beside a one-hot s: further columns of a table, or further channels of an image."""

    name = "naive-s"
    needs_s = True

    def encode(self, split: Split) -> Tensor:
        x, s = super().encode(split), one_hot(split.s, self.groups)
        if self.backbone.images:
            s = 255 * s[:, None, None].to(x.dtype).expand(*x.shape[:3], -1)
        return torch.cat([x, s.to(x.dtype)], -1)
