"""A table's cells under unique column names, before anything is decided about their values."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from fairbench.errors import FairbenchError

MAX_COLUMNS = 5000
MAX_CELLS = 250_000_000
TOP_ROWS = 50
TEXT = "string[pyarrow]"
FULL_WIDTH = {0xFEE0 + code: code for code in range(0x21, 0x7F)}
BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u200b\ufeff]+")


@dataclass(frozen=True)
class FileOptions:
    header: bool = True
    sheet: str | None = None
    encoding: str | None = None
    legacy_encoding: str = "windows-1252"
    """That of text which is neither UTF-8 nor marked as UTF-16, if no `encoding` is given."""


@dataclass(frozen=True)
class Cells:
    source: str
    """What messages call the table."""
    columns: dict[str, pd.Series]
    """Text, or the numbers or categories that the source declares. Indexed by the row's number in it."""
    headings: dict[str, str]
    """What the source calls each column, which several may share."""
    delimiter: str | None = None
    skipped: dict[str, int] = field(default_factory=dict)
    """Lines that are not rows, by reason."""
    notes: list[str] = field(default_factory=list)
    embedded: dict[str, str] = field(default_factory=dict)
    """Each column that is one dimension of an embedding, and the column of lists that it came from."""
    ragged: frozenset[str] = frozenset()
    """Columns of lists that are no embedding."""

    @cached_property
    def by_heading(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name, heading in self.headings.items():
            names[fold(heading)].append(name)
        for name, lists in self.embedded.items():
            names[fold(lists)].append(name)
        return names

    def find(self, name: str) -> list[str]:
        """The columns of this name, whatever its case, unless that is all that tells two apart."""
        near = self.by_heading.get(fold(name), [])
        exact = [column for column in near if self.headings[column] == tidy(name)]
        return exact or near or ([tidy(name)] if tidy(name) in self.columns else [])

    def require_usable(self, name: str) -> None:
        if name in self.ragged:
            raise FairbenchError(
                f"'{name}' holds lists, but an embedding needs as many numbers in every row. "
                "Correct it, or drop it."
            )


def tidy(text: str) -> str:
    """Without stray spaces, and without control characters, which a terminal would obey."""
    return BLANKS.sub(" ", unicodedata.normalize("NFC", text).translate(FULL_WIDTH)).strip()


def fold(text: str) -> str:
    return tidy(text).casefold()


def require_size(source: object, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        size = f"{columns:,} columns" + (f" and over {rows:,} rows" if rows else "")
        raise FairbenchError(
            f"{source} has {size}. The limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells."
        )


def header_of(rows: list[list[str]], wanted: Collection[str]) -> tuple[int, int]:
    """The first of the full rows that hold the most of the wanted names, and how many it holds."""
    names = set(map(fold, wanted))
    folded = (list(map(fold, row)) for row in rows[:TOP_ROWS])
    keys = [(len(names.intersection(row)), sum(map(bool, row))) for row in folded]
    most, fullest = max(keys, default=(0, 0))
    # A header may lack the name of an index column, and a title has few cells.
    full = (index for index, (found, cells) in enumerate(keys) if found == most and cells > fullest / 2)
    return next(full, 0), most


def unique_names(header: Iterable[str]) -> dict[str, str]:
    """A name of its own for each heading: `x (2)` for the second `x`, and `column 3` for an empty third."""
    headings = [tidy(heading) or f"column {place}" for place, heading in enumerate(header, 1)]
    taken, names = set(headings), {}
    seen: Counter[str] = Counter()
    for heading in headings:
        name = heading
        while name in names or (name != heading and name in taken):
            seen[heading] += 1
            name = f"{heading} ({seen[heading] + 1})"
        names[name] = heading
    return names


def named(source: object, header: Iterable[str] | None, columns: list[pd.Series]) -> Cells:
    """Without a header, the columns are named 0, 1, 2 and so on."""
    headings = unique_names(map(str, range(len(columns))) if header is None else header)
    pairs = zip(headings, columns, strict=True)
    return Cells(str(source), {name: column.rename(name) for name, column in pairs}, headings)
