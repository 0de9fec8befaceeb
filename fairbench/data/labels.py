"""Turns the columns that a user names into classes and groups."""

import operator
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairbench.data.cells import find_column, tidy
from fairbench.data.values import Notation
from fairbench.errors import FairbenchError, require_known

MAX_LABELS = 100
MAX_COUNTS = 250_000
"""Of groups times classes squared, the size of the counts behind every metric."""
MANY_NUMBERS = 20

CUT = re.compile(r"(.+?) *(>=|<=|>|<) *([-+]?\d*\.?\d+)")
COMPARISONS = {
    ">": (operator.gt, "<="),
    ">=": (operator.ge, "<"),
    "<": (operator.lt, ">="),
    "<=": (operator.le, ">"),
}


def mentioned(specs: Sequence[str]) -> set[str]:
    """Every column name that these could mean: each whole, its parts between commas, and those less a cut."""
    parts = {tidy(part) for spec in specs for part in (spec, *spec.split(","))}
    return (parts | {cut[1] for part in parts if (cut := CUT.fullmatch(part))}) - {""}


@dataclass(frozen=True)
class Label:
    """A column, or a cut of it such as `age>35`."""

    column: str
    comparison: str = ""
    threshold: str = ""

    def __str__(self) -> str:
        return self.column + self.comparison + self.threshold

    def values(self, frame: pd.DataFrame, notation: Notation, is_categorical: bool) -> pd.Series:
        """As categories, with NaN for a missing one."""
        cells = frame[self.column]
        if self.comparison:
            numbers = notation.strict_numbers(cells, "A cut needs numbers; --missing names marks for none.")
            compare, opposite = COMPARISONS[self.comparison]
            codes = np.where(numbers.isna(), -1, compare(numbers, float(self.threshold)))
            names = [self.column + opposite + self.threshold, str(self)]
            return pd.Series(pd.Categorical.from_codes(codes, names), frame.index)
        numbers, unread = notation.numbers(cells[:10_000])
        if not is_categorical and numbers.nunique() > MANY_NUMBERS and len(unread) < numbers.count():
            raise FairbenchError(
                f"'{self.column}' holds {numbers.nunique():,} or more different numbers. Give a cut, such as "
                f"'{self.column}>{numbers.median():g}', or name it in --categorical if each is a label."
            )
        values = notation.categories(cells)
        return values.cat.remove_categories(values.cat.categories.intersection([""]))


def resolve(specs: Sequence[str], columns: Collection[str]) -> list[Label]:
    """A column's exact name comes first, so that one may hold a comma or a `>`."""
    labels = []
    for spec in specs:
        for part in [spec] if find_column(spec, columns) else filter(None, map(tidy, spec.split(","))):
            cut = None if find_column(part, columns) else CUT.fullmatch(part)
            name = cut[1] if cut else part
            column = find_column(name, columns) or require_known(name, columns, "column")
            labels.append(Label(column, *(cut.groups()[1:] if cut else ())))
    return list(dict.fromkeys(labels))


def require_few(values: pd.Series, name: str, kind: str) -> None:
    if (count := values.nunique()) > MAX_LABELS:
        raise FairbenchError(f"'{name}' has {count:,} or more {kind}, and the limit is {MAX_LABELS}.")


def intersection(parts: dict[Label, pd.Series]) -> pd.Series:
    """A category for each combination that occurs."""
    first, *others = parts.values()
    if not others:
        return first
    table = pd.DataFrame({str(label): values for label, values in parts.items()})
    cells = table.groupby(list(table), observed=True)
    names = [
        ", ".join(
            value if label.comparison else f"{label}={value}" for label, value in zip(parts, key, strict=True)
        )
        for key in cells.size().index
    ]
    return pd.Series(pd.Categorical.from_codes(cells.ngroup().fillna(-1).astype(int), names), table.index)
