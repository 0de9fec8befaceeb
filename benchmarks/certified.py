"""Accuracy against certified DP, for `fair-score` and FARE: `python -m benchmarks.certified`.

For each seed, each method gets an even grid of one size over its ranges. Its score decides, with no probe.
The table then picks among them as `compare --certify` does. It goes on from the rows that it has written.
"""

import itertools
import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.stats import beta

from fairbench.catalog import entries
from fairbench.catalog.datasets import dataset
from fairbench.catalog.recipes import Recipe
from fairbench.data.base import FairDataModule
from fairbench.data.parts import MOST_CERTIFYING
from fairbench.data.split import Split
from fairbench.evaluation.certificates import certified_dp, level_counts
from fairbench.evaluation.evaluate import Codes, score_predictions
from fairbench.experiments.sampling import Sampler, at
from fairbench.experiments.spaces import space_of
from fairbench.methods import Boosting, FairScore
from fairbench.report.layout import Cell, Table
from fairbench.report.tables import short
from fairbench.results.certification import in_order, passed
from fairbench.results.ledger import rows_in
from fairbench.results.store import RESULTS, write_csv

OUT = Path("runs/certified")
DATASETS, METHODS, SEEDS, TRIALS = ("acs-ca", "acs-us"), ("fair-score", "fare"), 3, 49
LIMITS = (0.02, 0.03, 0.05, 0.075, 0.1, 0.15)
BOUNDS = {"certified_dp": "ours", "fare_bound": "FARE's"}
KEPT = ("status", "acc", "auc", "dp", "majority_acc")


def clopper_pearson(hits: np.ndarray, rows: np.ndarray, risk: float) -> tuple[np.ndarray, np.ndarray]:
    low, high = beta.ppf(risk / 2, hits, rows - hits + 1), beta.ppf(1 - risk / 2, hits + 1, rows - hits)
    return np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1)


def fare_bound(counts: np.ndarray) -> float:
    """The paper's, for two groups. Its second and third steps each take a random half of the rows."""
    halved = np.random.default_rng(0).binomial(counts, 0.5)
    low, high = clopper_pearson(counts[0].sum(), counts.sum(), 0.005)
    lows, highs = clopper_pearson(halved[0], halved.sum(0), 0.04 / counts.shape[1])
    t, others = np.maximum(highs / (2 * low), (1 - lows) / (2 * (1 - high))), (counts - halved).sum(0)
    balanced = np.average(t, weights=others) + np.ptp(t) * math.sqrt(math.log(200) / (2 * others.sum()))
    return min(1.0, 2 * balanced - 1)


def metrics(score: np.ndarray, rows: Split, data: FairDataModule, prefix: str = "") -> dict[str, Any]:
    codes = Codes(score, rows.y.numpy(), rows.s.numpy())
    found = score_predictions(np.stack([1 - score, score], 1), codes, data.description).metrics
    return {prefix + name: found[name] for name in KEPT}


def trials(data: FairDataModule, name: str) -> Iterator[dict[str, Any]]:
    card, splits = entries.method(name), data.splits
    ranges = Sampler(space_of(Recipe(dataset(data.name), card)), card.dial, ["dp"]).ranges
    beliefs: dict[int, torch.Tensor] = {}

    def score(method: Any, rows: Split) -> np.ndarray:
        """The trees of `fair-score` are the same in every trial."""
        if not isinstance(method, FairScore):
            return method.encode(rows).numpy()[:, 0]
        if id(rows) not in beliefs:
            beliefs[id(rows)] = rows.mapped(lambda batch: method.beliefs(batch.x))
        return method.values[method.level(beliefs[id(rows)])].numpy()

    places = np.linspace(0, 1, round(TRIALS ** (1 / len(ranges))))
    for number, point in enumerate(itertools.product(places, repeat=len(ranges))):
        setting = {key: at(place, ranges[key]) for key, place in zip(ranges, point, strict=True)}
        method = entries.import_class(card.class_path, "Method")(data=data.description, **setting)
        method.fit_once(splits.train, data.seed)
        val, aside, test = (score(method, rows) for rows in (splits.val, splits.certify, splits.test))
        expected, counts = (
            level_counts(values, rows.s.numpy(), 2)
            for values, rows in ((val, splits.val), (aside, splits.certify))
        )
        yield (
            {"method": name, "number": number, "trial": json.dumps(setting), "weight": setting[card.dial]}
            | metrics(val, splits.val, data, "val_")
            | {"expected_dp": certified_dp(expected, method.levels, counts.sum(1))}
            | {"certified_dp": certified_dp(counts, method.levels), "fare_bound": fare_bound(counts)}
            | {"levels": counts.shape[1], "smallest_level": counts.sum(0).min() / counts.sum()}
            | metrics(test, splits.test, data)
        )


def references(data: FairDataModule) -> Iterator[dict[str, Any]]:
    """Boosted trees on the methods' training rows, and with the certifying rows too."""
    train, aside, test = data.splits.train, data.splits.certify, data.splits.test
    parts = (torch.cat([getattr(train, part), getattr(aside, part)]) for part in ("rows", "y", "s"))
    for trial, rows in (("the same rows", train), ("the certifying rows too", Split(train.store, *parts))):
        method = Boosting(data.description)
        method.fit_once(rows, data.seed)
        yield {"method": "boosting", "trial": trial} | metrics(method.scores(test)[:, 1], test, data)


def picks(runs: pd.DataFrame, bound: str, limit: float) -> pd.DataFrame:
    """The trial of each seed that has one."""
    found = []
    for _, own in runs.groupby("seed"):
        validated = own.filter(regex="^val_|weight|expected_dp")
        order = in_order(validated.rename(columns=lambda name: name.removeprefix("val_")))
        found += order[: passed(own.loc[order, bound].tolist(), limit)][-1:]
    return runs.loc[found]


def tables(results: pd.DataFrame) -> Iterator[Table]:
    def shown(runs: pd.DataFrame) -> Cell:
        seeds = "" if len(runs) == SEEDS else f" ({len(runs)})"
        return Cell("/".join(map(short, runs[["acc", "auc"]].mean())) + seeds if len(runs) else "")

    for name, runs in results.groupby("dataset"):
        own: Callable[[str], pd.DataFrame] = runs.groupby("method").get_group
        rows = [
            [
                *map(Cell, (entries.method_title(method), title)),
                *(shown(picks(own(method), bound, limit)) for limit in LIMITS),
            ]
            for method in METHODS
            for bound, title in BOUNDS.items()
        ]
        chosen = picks(own(METHODS[0]), "certified_dp", 0.05)
        notes = [
            f"boosting, trained on {trial}: {shown(one).text}."
            for trial, one in own("boosting").groupby("trial")
        ]
        notes.append(
            f"Within .05, fair-score's picks have {chosen['levels'].min():.0f} levels, the smallest with "
            f"{chosen['smallest_level'].min():.1%} of the rows. Their bounds are "
            f"{', '.join(map(short, chosen['certified_dp']))}."
        )
        heading = ["Method", "Bound", *(f"{limit:g}".removeprefix("0") for limit in LIMITS)]
        yield Table(
            f"{entries.dataset_title(name)}: Acc/AUC within each certified DP", heading, [rows], notes
        )


if __name__ == "__main__":
    results = rows_in(OUT)
    for name in DATASETS:
        kind = entries.import_class(entries.datasets()[name].class_path, "FairDataModule")
        for seed in set(range(SEEDS)) - {row["seed"] for row in results if row["dataset"] == name}:
            data = kind(seed=seed, certify=MOST_CERTIFYING)
            found = [*references(data), *(row for method in METHODS for row in trials(data, method))]
            results += [{"dataset": name, "seed": seed} | row for row in found]
            write_csv(pd.DataFrame(results), OUT / RESULTS)
