"""95% intervals that cover both the seeds and the sampling of the test rows."""

import json
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fairbench.evaluation.counts import count_metrics, weighted_accuracies
from fairbench.results.predictions import read_predictions
from fairbench.results.records import PREDICTIONS

DRAWS = 400


@dataclass(frozen=True)
class Estimate:
    seeds: np.ndarray
    """The value of each run."""
    draws: np.ndarray = field(default_factory=lambda: np.zeros(DRAWS))
    """The mean over runs, on each resample of the test rows."""

    @property
    def mean(self) -> float:
        return float(self.seeds.mean())

    @property
    def seed_margin(self) -> float:
        """Student's interval of the mean. One run shows no spread."""
        n = len(self.seeds)
        return float(stdtrit(n - 1, 0.975) * self.seeds.std(ddof=1) / n**0.5) if n > 1 else 0.0

    @property
    def margin(self) -> float:
        return float(np.hypot(spread(self.draws), self.seed_margin))

    def margin_from(self, other: "Estimate") -> float:
        """That of their difference, paired by resample."""
        return float(np.linalg.norm([spread(self.draws - other.draws), self.seed_margin, other.seed_margin]))

    def ties(self, other: "Estimate") -> bool:
        return abs(self.mean - other.mean) <= self.margin_from(other)


def spread(draws: np.ndarray) -> float:
    """A resample that empties a small subgroup has no value, and is left out."""
    finite = draws[np.isfinite(draws)]
    return 1.96 * float(finite.std(ddof=1)) if len(finite) > 1 else float("nan")


def wilson(share: float, rows: float) -> tuple[float, float]:
    """An interval that stays sound at shares of 0 and 1, where resamples do not vary."""
    pull = 1.96**2 / rows
    half = (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    return max(0, (share + pull / 2 - half) / (1 + pull)), (share + pull / 2 + half) / (1 + pull)


@lru_cache(maxsize=1)
def resamples(rows: int) -> np.ndarray:
    """How often each row occurs in each resample. Runs on the same test rows share them, which pairs them."""
    generator = np.random.default_rng(0)
    counts = np.empty((DRAWS, rows), np.uint8)
    for draw in counts:
        draw[:] = np.bincount(generator.integers(rows, size=rows), minlength=rows)
    return np.ascontiguousarray(counts.T, np.float32)


def resampled_counts(predictions: Path, counts: np.ndarray) -> np.ndarray:
    """Units are resampled whole, since one person's rows are not independent."""
    from scipy.sparse import csr_array

    rows = read_predictions(predictions, round(counts.sum()))
    cells = np.ravel_multi_index((rows["s"], rows["y"], rows["prediction"]), counts.shape)
    units = rows["unit"].to_numpy() if "unit" in rows else np.arange(len(rows))
    weights = rows["weight"].to_numpy(np.float32) if "weight" in rows else np.ones(len(rows), np.float32)
    membership = csr_array((weights, (cells, units)), (counts.size, units.max() + 1))
    return (membership @ resamples(membership.shape[1])).T.reshape(DRAWS, *counts.shape)


def paired(runs: pd.DataFrame, folder: Path) -> bool:
    return bool((runs["split"] == "test").all()) and all(
        (folder / run / PREDICTIONS).exists() for run in runs["run"]
    )


def classifier_estimates(runs: pd.DataFrame, folder: Path) -> dict[str, Estimate]:
    """Acc, EOD and DP of one method's runs on one dataset, which are `as_judged`.

    Without the runs' predictions, resamples come from their mean counts. Those are not paired between
    methods, and so give wider intervals and more ties.
    """
    counts = np.array([json.loads(text) for text in runs["counts"]])
    shape = counts.shape[1:]
    if paired(runs, folder):
        drawn = np.stack([resampled_counts(folder / run / PREDICTIONS, counts[0]) for run in runs["run"]])
    else:
        generator = np.random.default_rng(counts.ravel().astype(int))
        shares = counts.sum(0).ravel() / counts.sum()
        drawn = generator.multinomial(round(counts[0].sum()), shares, DRAWS).reshape(1, DRAWS, *shape)
    metrics = count_metrics(drawn)
    if "threshold" in runs and pd.notna(threshold := runs["threshold"].iloc[0]):
        metrics["acc"] = weighted_accuracies(drawn, threshold)["weighted_acc"]
    return {
        name: Estimate(runs[name].to_numpy(float), metrics[name].mean(0)) for name in ("acc", "eod", "dp")
    }


def share_estimate(shares: pd.Series, rows: int) -> Estimate:
    """A share of `rows` test rows, such as Table 2's. Its resamples are not paired."""
    values = shares.to_numpy(float)
    if np.isnan(values).any():
        return Estimate(values)
    generator = np.random.default_rng(round(values.sum() * rows))
    return Estimate(values, generator.binomial(rows, values.mean(), DRAWS) / rows)


def auc_estimate(aucs: pd.Series, counts: str, rows_a_unit: float) -> Estimate:
    """The leakage. Its resamples are not paired, and have the widest spread: an AUC of 0.5, over units."""
    rows = np.sum(json.loads(counts), (1, 2))
    rows = rows[rows > 0]
    variance = rows_a_unit * np.mean(1 / rows + 1 / (rows.sum() - rows)) / 12 / (len(rows) - 1)
    generator = np.random.default_rng(round(aucs.sum() * 1e6))
    return Estimate(aucs.to_numpy(float), generator.normal(aucs.mean(), variance**0.5, DRAWS))
