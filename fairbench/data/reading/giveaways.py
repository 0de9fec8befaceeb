"""Points out inputs that give a label away, as those do that are known only after the outcome."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

NEARLY_ALL = 0.95
"""The balanced accuracy, on held-out rows, that counts as giving a label away."""
MOST_ROWS, MOST_MODEL_ROWS = 20_000, 3000
MOST_PAIRS = 100
KNOWN_SHARE = 0.7


def nearly_all(guesses: np.ndarray, labels: np.ndarray) -> bool:
    rows = np.bincount(labels)
    return (np.bincount(labels, guesses == labels)[rows > 0] / rows[rows > 0]).mean() >= NEARLY_ALL


def alone(bins: np.ndarray, labels: np.ndarray, known: np.ndarray) -> bool:
    counts = np.zeros((bins.max() + 1, labels.max() + 1))
    np.add.at(counts, (bins[known], labels[known]), 1)
    return nearly_all((counts / counts.sum(0).clip(1)).argmax(1)[bins[~known]], labels[~known])


def binned(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return values
    ranks = np.searchsorted(np.sort(values), values)
    return np.where(np.isnan(values), 0, 1 + ranks // max(20, len(values) // 200))


def by_difference(x: np.ndarray, labels: np.ndarray, known: np.ndarray) -> list[int]:
    """Two columns that move together, such as two dates, and whose difference gives the labels away."""
    standard = standardised(x).astype(np.float32)
    likeness = np.triu(standard.T @ standard / len(x), 1)
    alike = np.argwhere(likeness > 0.7)
    for first, second in alike[np.argsort(-likeness[tuple(alike.T)])[:MOST_PAIRS]]:
        if alone(binned((x[:, first] - x[:, second]).round(9)), labels, known):
            return [first, second]
    return []


def standardised(x: np.ndarray) -> np.ndarray:
    return np.nan_to_num((x - np.nanmean(x, 0)) / np.nanstd(x, 0))


def together(x: np.ndarray, labels: np.ndarray, known: np.ndarray) -> list[int]:
    """Two or three columns that give the labels away, of those on which a line or a forest leans most."""
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.linear_model import LogisticRegression

    x = standardised(x)
    models: list[Any] = [
        LogisticRegression(alpha=0.01, class_weight="balanced"),
        ExtraTreesClassifier(20, max_features=min(x.shape[1], 12), class_weight="balanced", random_state=0),
    ]
    ranked = []
    for model in models:
        model.fit(x[known], labels[known])
        weights = np.abs(model.coef_).max(0) if hasattr(model, "coef_") else model.feature_importances_
        ranked.append(np.argsort(-weights).tolist())

    def suffice(model: Any, places: Sequence[int]) -> bool:
        few = x[:, places]
        return nearly_all(model.fit(few[known], labels[known]).predict(few[~known]), labels[~known])

    for model, order in zip(models, ranked, strict=True):
        if suffice(model, order[:2]):
            return sorted(order[:2])
        if suffice(model, order[:3]):
            return sorted(
                next((pair for pair in combinations(order[:3], 2) if suffice(model, pair)), order[:3])
            )
    return []


def giveaways(inputs: pd.DataFrame, y: np.ndarray, s: np.ndarray, units: np.ndarray | None) -> Iterator[str]:
    generator = np.random.default_rng(0)
    rows = generator.permutation(len(y))[:MOST_ROWS]
    known = (generator.random(len(y)) < KNOWN_SHARE)[rows if units is None else units[rows]]
    y, s = y[rows], s[rows]
    if known.all() or len(set(y[known][:MOST_MODEL_ROWS])) < 2:
        return
    columns = {
        str(name): (values if values.dtype.kind == "f" else values.cat.codes).to_numpy()[rows]
        for name, values in inputs.items()
    }
    for name, values in list(columns.items()):
        bins = binned(values)
        if alone(bins, y, known):
            del columns[name]
            yield (
                f"'{name}' alone gives the target away. If it is known only afterwards, --drop it; "
                "if it names a person, give it as --unit."
            )
        if alone(bins, s, known):
            yield f"'{name}' alone gives the group away."
    if len(columns) > 1:
        few = slice(MOST_MODEL_ROWS)
        x = np.stack([values[few] for values in columns.values()], 1, dtype=float)
        with warnings.catch_warnings(action="ignore"):
            places = by_difference(x, y[few], known[few]) or together(x, y[few], known[few])
        if places:
            *others, last = (f"'{list(columns)[place]}'" for place in places)
            yield (
                f"{', '.join(others)} and {last} together give the target away. "
                "If one is known only afterwards, --drop it."
            )
