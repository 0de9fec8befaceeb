"""Stages of training, and the learning rate within them."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from torch import nn

WARM_UP = 0.03
"""The share of a stage's steps over which the learning rate rises, before its cosine decay to zero."""


class Stage(NamedTuple):
    """A share of the steps, in which only these networks of those that any stage names will learn."""

    share: float
    networks: Sequence[nn.Module]
    rate: float = 1.0
    """Multiplies every learning rate."""


class Schedule:
    def __init__(self, stages: Sequence[Stage], steps: float) -> None:
        starts = [0, *(round(steps * done) for done in accumulate(stage.share for stage in stages[:-1]))]
        self.bounds = [*starts, steps]
        self.rates = [stage.rate for stage in stages] or [1.0]

    def stage(self, step: int) -> int:
        return bisect_right(self.bounds, step, hi=len(self.bounds) - 1) - 1

    def factor(self, step: int) -> float:
        """The share of the peak learning rate."""
        stage = self.stage(step)
        step, steps = step - int(self.bounds[stage]), max(1, self.bounds[stage + 1] - self.bounds[stage])
        rise = min(1, (step + 1) / (WARM_UP * steps))
        return self.rates[stage] * rise * (1 + math.cos(math.pi * step / steps)) / 2
