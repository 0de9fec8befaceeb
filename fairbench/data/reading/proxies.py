"""The inputs from which the groups can best be told, each on its own."""

import numpy as np
import pandas as pd

from fairbench.data.reading.giveaways import KNOWN_SHARE, MOST_ROWS, binned

SHOWN = 5


def auc_of(scores: np.ndarray, is_positive: np.ndarray) -> float:
    """By ranks. scikit-learn's would take a second to import, in a process that fits nothing."""
    ranks = pd.Series(scores).rank().to_numpy()[is_positive]
    return (ranks.mean() - (len(ranks) + 1) / 2) / (len(scores) - len(ranks))


def proxies(inputs: pd.DataFrame, s: np.ndarray, units: np.ndarray | None) -> dict[str, float]:
    """The AUC for s, on held-out rows, of the groups' shares at each value of a column."""
    generator = np.random.default_rng(0)
    rows = generator.permutation(len(s))[:MOST_ROWS]
    known = (generator.random(len(s)) < KNOWN_SHARE)[rows if units is None else units[rows]]
    s, found = s[rows], {}
    held = np.unique(s[~known])
    for name, column in inputs.items() if len(held) > 1 else ():
        bins = binned((column if column.dtype.kind == "f" else column.cat.codes).to_numpy()[rows])
        bins = np.unique(bins, return_inverse=True)[1]
        counts = np.tile(np.bincount(s) / len(s), (int(bins.max()) + 1, 1))
        np.add.at(counts, (bins[known], s[known]), 1)
        shares = (counts / counts.sum(1, keepdims=True))[bins[~known]]
        areas = [auc_of(shares[:, group], s[~known] == group) for group in held[len(held) == 2 :]]
        found[str(name)] = round(float(np.mean(areas)), 3)
    return dict(sorted(found.items(), key=lambda item: -item[1])[:SHOWN])
