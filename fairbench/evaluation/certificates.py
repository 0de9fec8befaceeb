"""A bound on the DP of every classifier of a finite representation. `docs/certificates.md` proves it."""

import math

import numpy as np

from fairbench.errors import FairbenchError

RISK = 0.05


def level_counts(z: np.ndarray, s: np.ndarray, groups: int) -> np.ndarray:
    """The rows of each group with each distinct representation."""
    rows = z.reshape(len(z), -1)
    # It is far slower along an axis.
    values, levels = np.unique(rows, axis=0 if rows.shape[1] > 1 else None, return_inverse=True)
    return np.bincount(s * len(values) + levels.ravel(), minlength=groups * len(values)).reshape(groups, -1)


def distances(counts: np.ndarray) -> np.ndarray:
    """The total variation between each two groups' shares of the levels."""
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    return np.abs(shares[:, None] - shares).sum(2) / 2


def allowances(sizes: np.ndarray, levels: int) -> np.ndarray:
    """For each two groups of these sizes, how far their true distance may lie above the observed one."""
    pairs = math.comb(len(sizes), 2)
    log_events = math.log(max(1, 2**levels - 2) * pairs) - math.log(RISK)
    inverse = np.where(sizes > 0, 1 / sizes.clip(1), np.inf)
    return np.sqrt(log_events * (inverse[:, None] + inverse) / 2)


def certified_dp(counts: np.ndarray, levels: int, sizes: np.ndarray | None = None) -> float:
    """At 95% confidence, if the rows behind `counts` played no part in making or choosing the encoder.

    Args:
        levels: The most values that the representation can take, whether or not these rows show them.
        sizes: Of the groups among other rows. It then gives the bound to expect from those, and is no bound.
    """
    if counts.shape[1] > levels:
        raise FairbenchError(f"The representation takes {counts.shape[1]:,} values, and declares {levels}.")
    bounds = distances(counts) + allowances(counts.sum(1) if sizes is None else sizes, levels)
    return min(1.0, float(bounds[np.triu_indices(len(counts), 1)].max()))
