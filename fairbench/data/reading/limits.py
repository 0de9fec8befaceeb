"""Finds wild numbers, such as 999999 among ages, which alone would set their column's scale."""

import numpy as np

GAP = 10
"""A value is wild if an empty stretch of this many times the range of the others lies before it."""
REACH = 2
"""How far a number may lie outside the others, in their range."""


def limits_of(values: np.ndarray) -> tuple[float, float]:
    """The lowest and the highest that a column's numbers may be. A long tail is within them."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 2:
        return float(distinct.sum() - REACH), float(distinct.sum() + REACH)
    # Start from the middle rows, and from two values at least.
    first, last = np.searchsorted(counts.cumsum(), [0.4 * counts.sum(), 0.6 * counts.sum()])
    if first == last:
        below, above = np.diff(distinct, prepend=-np.inf, append=np.inf)[first : first + 2]
        first, last = (first - 1, last) if below < above else (first, last + 1)
    usual = distinct[first : last + 1]
    while True:
        reach = GAP * (usual[-1] - usual[0])
        near = (distinct >= usual[0] - reach) & (distinct <= usual[-1] + reach)
        if near.sum() == len(usual):
            break
        usual = distinct[near]
    # More kinds of wild value than of usual ones, or a common third of three, are the column's own.
    if 2 * len(usual) < len(distinct) or (len(usual) == 2 and counts[near].sum() < 0.95 * counts.sum()):
        usual = distinct
    reach = REACH * (usual[-1] - usual[0])
    return float(usual[0] - reach), float(usual[-1] + reach)


def count_outside(values: np.ndarray, limits: tuple[float, float]) -> int:
    return int(np.count_nonzero((values < limits[0]) | (values > limits[1])))
