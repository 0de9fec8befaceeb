"""The Lagrange multipliers of a fair decision."""

import torch
from torch import Tensor, nn

from fairbench.losses.gaps import rate_gaps
from fairbench.losses.precision import float32
from fairbench.nn.heads import Opponent


class LagrangeMultipliers(Opponent):
    """One for each (stratum, group, decision), held as the cost of giving that decision to such a row.

    The best classifier under a penalty on gaps between groups takes the class with the highest probability
    net of its expected cost (Menon and Williamson 2018). The expectation is over p(y, s | x), so s is
    never read. Strata are the classes for equalised odds, and there is just one for parity.
    """

    shares: Tensor

    def __init__(self, strata: int, groups: int, classes: int) -> None:
        super().__init__()
        self.raw = nn.Parameter(torch.zeros(strata, groups, classes))
        self.register_buffer("shares", torch.ones(strata, groups) / (strata * groups))

    def table(self) -> Tensor:
        """Each stratum's mean cost is 0, so that costs only ever trade one group against another."""
        shares = self.shares[:, :, None]
        return self.raw - (shares * self.raw).sum(1, keepdim=True) / shares.sum(1, keepdim=True)

    def forward(self, p: Tensor) -> Tensor:
        """The expected cost of each decision, from p(y, s | x) of shape (rows, classes, groups)."""
        with float32(p):
            return p.flatten(1) @ self.table().detach().expand(p.shape[1], -1, -1).flatten(0, 1)

    def loss(self, decision: Tensor, stratum: Tensor, group: Tensor, strength: float) -> Tensor:
        """Least where each multiplier is `strength` times its gap.

        It is linear in the batch's gaps, so their noise cancels over steps. Squaring them would not let it.
        """
        multipliers = self.shares[:, :, None] * self.table()
        gaps = rate_gaps(decision, stratum, group, *self.shares.shape)
        return (multipliers * (multipliers / 2 - strength * gaps)).sum()
