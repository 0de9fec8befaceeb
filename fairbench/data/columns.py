"""Decides what each of a table's other columns is: an input of some kind, or nothing to learn from."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairbench.data.labels import MANY_NUMBERS
from fairbench.data.layouts import IMAGE_SUFFIXES
from fairbench.data.values import SAMPLE_ROWS, Notation

ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|guid|index|key)$|^id[^a-z]|^unnamed: )|[a-z](ID|Id)$")
ALL_DISTINCT = 0.9
REMEDY = (
    "Correct the file, or name the mark in --missing, or name the column in --numeric (such cells count as "
    "missing), --categorical or --drop."
)


class Read(NamedTuple):
    kind: str
    """`numbers`, `dates`, `categories`, or `left out`."""
    note: str
    values: pd.Series | None = None
    lenient: bool = False
    """Whether a cell that is not a number counts as missing, where it would be an error."""


def holds_image_paths(cells: pd.Series) -> bool:
    texts = cells[:SAMPLE_ROWS].astype(str).str.strip().str.lower()
    return texts[texts != ""].str.endswith(IMAGE_SUFFIXES).mean() > 0.5


def typed(cells: pd.Series, notation: Notation, kind: str | None = None) -> tuple[str, pd.Series]:
    """The column's kind, unless that is given, and its values."""
    if kind is None:
        sample = cells.iloc[:: 1 + len(cells) // (5 * SAMPLE_ROWS)]
        numbers, unread = notation.numbers(sample)
        # A few words among many numbers are marks or slips, and one-hot numbers would hide them.
        if unread.empty or numbers.nunique() > max(MANY_NUMBERS, 9 * unread.nunique()):
            return "numbers", notation.strict_numbers(cells, REMEDY)
        kind = "dates" if notation.are_dates(sample) else "categories"
    if kind == "numbers":
        return kind, notation.numbers(cells)[0]
    return kind, notation.days(cells) if kind == "dates" else notation.categories(cells)


def as_trained(cells: pd.Series, notation: Notation, kind: str, lenient: bool = False) -> pd.Series:
    """New cells of a column that an encoder was trained on as `kind`."""
    if kind == "numbers" and not lenient:
        return notation.strict_numbers(cells, "Correct it, or empty the cell.")
    return typed(cells, notation, kind)[1]


def is_identifier(name: str, kind: str, present: pd.Series, distinct: int) -> bool:
    if distinct <= MANY_NUMBERS or kind == "dates":
        return False
    if kind == "categories":
        return distinct > ALL_DISTINCT * len(present) or bool(ID_NAME.search(name))
    if not (present == present.round()).all():
        return False
    # Row numbers: none repeats, and they come in order or leave few gaps.
    is_count = present.is_monotonic_increasing or np.ptp(present) < 2 * distinct
    return bool(ID_NAME.search(name)) or (distinct == len(present) and is_count)


def read_input(cells: pd.Series, notation: Notation, given: str | None) -> Read:
    """A column whose kind is given is never taken for an identifier."""
    kind, values = typed(cells, notation, given)
    present = values[values != ""] if kind == "categories" else values.dropna()
    distinct, missing = present.nunique(), len(values) - len(present)
    if distinct + bool(missing) < 2:
        return Read("left out", "the same in every row" if distinct else "empty")
    if not given and is_identifier(str(cells.name), kind, present, distinct):
        return Read("left out", "an identifier")
    note = f"{distinct:,} values" if kind != "numbers" else f"{present.min():g} to {present.max():g}"
    return Read(kind, note + f"; {missing:,} missing" * bool(missing), values, given == "numbers")


def most_categories(frame: pd.DataFrame) -> int:
    """How many values of a column get an input each: 100, or fewer if the inputs would pass about 1 GB."""
    columns = sum(dtype.kind not in "iuf" for dtype in frame.dtypes)
    return int(np.clip(250_000_000 // max(1, len(frame) * columns), 5, 100))


def gives_away(values: pd.Series, labels: np.ndarray) -> bool:
    """Whether this column alone predicts the labels of held-out rows, with a balanced accuracy of 95%."""
    step = 1 + len(labels) // 20_000
    values, labels = values.iloc[::step], labels[::step]
    if values.dtype.kind == "f":
        values = values.rank(method="min") // max(20, len(values) // 200)
    bins, _ = values.factorize(use_na_sentinel=False)
    known = np.random.default_rng(0).random(len(labels)) < 0.7
    counts = np.zeros((bins.max() + 1, labels.max() + 1))
    np.add.at(counts, (bins[known], labels[known]), 1)
    guesses = (counts / counts.sum(0).clip(1)).argmax(1)[bins[~known]]
    return pd.Series(guesses == labels[~known]).groupby(labels[~known]).mean().mean() >= 0.95
