"""The most accurate thresholds for each group within a bound on the gap (Hardt et al. 2016)."""

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import linprog

from fairbench.data.description import Description

CANDIDATES = 200
"""Thresholds for each group, at the quantiles of its scores."""


def gap_rates(y: np.ndarray, decisions: np.ndarray, parity: bool) -> np.ndarray:
    """For decisions of shape (..., rows): the rate of positives, or else the FPR and the TPR."""
    strata = [np.ones(len(y), bool)] if parity else [y == 0, y == 1]
    return np.stack([decisions[..., rows].mean(-1) for rows in strata])


def fit_thresholds(
    scores: np.ndarray, y: np.ndarray, s: np.ndarray, data: Description, strength: float, parity: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's thresholds, and the chance with which a row draws each.

    A linear program removes the share `strength` of the gap at the usual threshold, which unseen groups keep.
    """
    present, groups = np.unique(s), data.groups
    thresholds = np.full((groups, CANDIDATES), data.threshold)
    hits, rates = [], []
    for group in present:
        own, truth = scores[s == group], y[s == group]
        thresholds[group, 1:] = [-1, *np.quantile(own, np.linspace(0, 1, CANDIDATES - 3)), 2]
        decisions = own > thresholds[group, :, None]
        hits.append(decisions @ (truth - data.threshold) / len(y))
        rates.append(gap_rates(truth, decisions, parity))
    bound = (1 - strength) * np.ptp(np.array(rates)[..., 0], axis=0).sum()

    # The unknowns are the chances, then each rate's highest and lowest over the groups.
    by_group, kinds = block_diag(*rates), len(rates[0])
    picks, zeros = np.tile(np.eye(kinds), (len(present), 1)), np.zeros((len(by_group), kinds))
    spread = np.r_[np.zeros(by_group.shape[1]), np.ones(kinds), -np.ones(kinds)]
    totals = block_diag(*np.ones((len(present), CANDIDATES)))
    solved = linprog(
        np.r_[-np.ravel(hits), np.zeros(2 * kinds)],
        np.block([[by_group, -picks, zeros], [-by_group, zeros, picks], [spread]]),
        np.r_[np.zeros(2 * len(by_group)), bound],
        np.pad(totals, ((0, 0), (0, 2 * kinds))),
        np.ones(len(present)),
    )
    chances = np.eye(1, CANDIDATES).repeat(groups, 0)
    chances[present] = solved.x[: by_group.shape[1]].reshape(len(present), -1).clip(0)
    return thresholds, chances / chances.sum(1, keepdims=True)
