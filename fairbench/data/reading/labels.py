"""Turns the columns that a user names into classes and groups."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairbench.catalog.metrics import EVEN
from fairbench.data.reading.cells import TEXT, Cells, tidy
from fairbench.data.reading.dates import are_dates
from fairbench.data.reading.identifiers import MANY_VALUES
from fairbench.data.reading.numbers import Notation, parse_numbers
from fairbench.data.reading.values import PLAIN_NUMBER, Column, canonical, category_key
from fairbench.errors import FairbenchError, require_known

RARE = 0.1
MAX_LABELS = 100
MAX_COUNTS = 250_000
"""Of groups times classes squared, the size of the counts behind every metric."""

CUT = re.compile(r"(.+?) *(>=|<=|>|<) *([-+]?[$€£¥]?\d*\.?\d+(?:[eE][-+]?\d+)? ?[%$€£¥]?)")
COMPARISONS = {
    ">": (operator.gt, "<="),
    ">=": (operator.ge, "<"),
    "<": (operator.lt, ">="),
    "<=": (operator.le, ">"),
}
CUT_HELP = "A cut is a column, then >, >=, < or <=, then a number with no commas, as in 'pay>50000'."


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

    def values(self, column: Column, notation: Notation, is_categorical: bool) -> pd.Series:
        """As categories, with NaN for a missing one."""
        if self.comparison and column.plain is None and are_dates(column):
            raise FairbenchError(f"'{self.column}' holds dates, and a cut needs numbers, such as years.")
        if self.comparison:
            return self.cut(
                notation.strict_numbers(
                    column, "A cut needs numbers. If it stands for none, give --missing {tokens}."
                ).values
            )
        if not is_categorical and not isinstance(column.cells.dtype, pd.CategoricalDtype):
            texts = Column(column.cells[:10_000], column.missing).distinct[1]
            numbers = parse_numbers(texts, ".").fillna(parse_numbers(texts, ","))
            if numbers.nunique() > max(MANY_VALUES, len(texts) / 2):
                raise FairbenchError(
                    f"'{self.column}' holds {numbers.nunique():,} or more different numbers. "
                    f"Give a cut, such as '{self.column}>{numbers.median():g}'. If each is a label, name it "
                    "in --categorical, or give it pandas' category type."
                )
        values = column.categories()
        return values.cat.remove_categories(values.cat.categories.intersection([""]))

    def cut(self, numbers: pd.Series) -> pd.Series:
        compare, opposite = COMPARISONS[self.comparison]
        above = compare(numbers, parse_numbers(pd.Series([self.threshold], dtype=TEXT), ".")[0])
        if numbers.count() and above[numbers.notna()].nunique() == 1:
            raise FairbenchError(
                f"'{self}' needs two values, but every row is on one side: '{self.column}' runs from "
                f"{numbers.min():g} to {numbers.max():g}."
            )
        names = [self.column + opposite + self.threshold, str(self)]
        return pd.Series(pd.Categorical.from_codes(np.where(numbers.isna(), -1, above), names), numbers.index)


def resolve(specs: Sequence[str], cells: Cells, copies: bool = False) -> list[Label]:
    """A column's exact name comes first, so that one may hold a comma or a `>`.

    A name that several columns share stands for them all if `copies`, and is otherwise refused.
    """
    labels = []
    for spec in specs:
        for part in [spec] if cells.find(spec) else filter(None, map(tidy, spec.split(","))):
            cut = None if cells.find(part) else CUT.fullmatch(part)
            name = cut[1] if cut else part
            if not (columns := cells.find(name)):
                if not cut and re.search("[<>=]", spec):
                    raise FairbenchError(f"'{spec}' is neither a column nor a cut. {CUT_HELP}")
                require_known(name, cells.columns, "column")
            if len(columns) > 1 and not copies:
                raise FairbenchError(f"{cells.source} has more than one column named '{name}'. Rename one.")
            labels += [Label(column, *(cut.groups()[1:] if cut else ())) for column in columns]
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


def threshold_for(y: np.ndarray, weights: np.ndarray | None, given: float | None) -> float:
    """If one of two classes is rare, the share of the second, at which balanced accuracy is highest."""
    shares = np.bincount(y, weights) / np.bincount(y, weights).sum()
    if given is None:
        is_rare = len(shares) == 2 and shares.min() < RARE
        return abs(round(shares[1]) - float(f"{shares.min():.2g}")) if is_rare else EVEN
    if len(shares) != 2 or not 0 < given < 1:
        raise FairbenchError(
            f"A threshold lies between 0 and 1, and needs two classes. This target has {len(shares)}."
        )
    return given


def with_positive_last(y: pd.Series, positive: str | None) -> pd.Series:
    """The second of two classes is positive: by default the higher number, a plus, or the last name."""
    classes = list(y.cat.categories)
    if len(classes) != 2:
        if positive is not None:
            raise FairbenchError(
                f"--positive needs a target of two classes, and this one has {len(classes)}."
            )
        return y

    def key(label: str) -> float | str:
        return float(label) if PLAIN_NUMBER.fullmatch(label) else category_key(label)

    keys = {key(label): label for label in classes}
    if positive is not None:
        last = keys.get(key(canonical(tidy(positive)))) or require_known(positive, classes, "class")
    else:
        last = keys[max(keys)] if all(isinstance(own, float) for own in keys) else keys.get("+", classes[1])
    return y.cat.reorder_categories(sorted(classes, key=last.__eq__))
