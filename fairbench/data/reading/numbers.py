"""Reads numbers, whichever marks a file uses for decimals and thousands."""

import shlex
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairbench.data.reading.cells import TEXT, Cells
from fairbench.data.reading.values import MISSING, SAMPLE_ROWS, Column
from fairbench.errors import FairbenchError

NO_NUMBER = r"(?i)none|[+-]?inf(inity)?|#(div/0|value|num|ref|null)!"
"""These are missing among numbers, and may be real categories elsewhere."""
DECORATION = r"[$€£¥%]|\b(EUR|USD|GBP|CHF)\b"
SHOWS_A_POINT = r"\.(\d{0,2}|\d{4,})$|(^|\D)0?\.|\d{4}\."
"""Of a plain number whose point cannot be a thousands separator."""
USUAL_MARK = {",": ".", ";": ","}
"""By delimiter."""
CONVINCING = 3
"""Fewer cells than this, against what is expected, are slips."""


def number_pattern(decimal: str) -> str:
    grouping = "[ '\u2019,]" if decimal == "." else "[ '\u2019.]"
    whole = rf"([0-9]+|[1-9]\d{{0,2}}({grouping}\d{{2,3}})*{grouping}\d{{3}})"
    return rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?"


def parse_numbers(texts: pd.Series, decimal: str) -> pd.Series:
    """NaN for a text that is not a number. Currencies, percentages and (negatives) are numbers."""
    bare = texts.str.replace(DECORATION, "", regex=True).str.replace("\u2212", "-").str.strip()
    bare = bare.str.replace(r"^\( ?(.*?) ?\)$", r"-\1", regex=True).str.replace(
        r"^([+-]) ", r"\1", regex=True
    )
    digits = bare.where(bare.str.fullmatch(number_pattern(decimal)))
    digits = digits.str.replace(f"[^0-9eE+{decimal}-]", "", regex=True).str.replace(",", ".")
    numbers = pd.Series(pc.cast(pa.array(digits), pa.float64()).to_numpy(zero_copy_only=False), texts.index)
    return numbers.mask(texts.str.contains("%").to_numpy(bool), numbers / 100)


def lead_of_point(cells: pd.Series) -> int:
    """How many more of a column's first values are numbers with a decimal point than with a comma."""
    if cells.dtype != TEXT:
        return 0
    texts = cells[:SAMPLE_ROWS].drop_duplicates()
    texts = texts[texts.str.contains("[.,]")]
    return parse_numbers(texts, ".").count() - parse_numbers(texts, ",").count() if len(texts) else 0


def mark_of(lead: int) -> str | None:
    return None if lead == 0 else "." if lead > 0 else ","


def is_gap(texts: pd.Series) -> np.ndarray:
    """What stands for a missing value among numbers, whichever tokens the user names."""
    return (texts.str.lower().isin(["", *MISSING]) | texts.str.fullmatch(NO_NUMBER)).to_numpy(bool)


class Numbers(NamedTuple):
    values: pd.Series
    mark: str | None = None
    """The decimal mark, if the column has any use for one."""
    unread: pd.Series | None = None
    """A mask of the distinct texts that are neither numbers nor missing, if there are any."""


@dataclass(frozen=True)
class Notation:
    """Settles what `1.234` means in each column of a file.

    Args:
        given: The decimal mark that the user names.
        trained: For new rows, the mark of each column in the training file.
        trained_delimiter: That file's.
    """

    cells: Cells
    given: str | None = None
    trained: dict[str, str] = field(default_factory=dict)
    trained_delimiter: str | None = None

    @cached_property
    def leads(self) -> dict[str, int]:
        texts = ((name, cells) for name, cells in self.cells.columns.items() if cells.dtype == TEXT)
        return {name: lead_of_point(cells) for name, cells in islice(texts, 200)}

    @property
    def shown(self) -> str | None:
        """The mark that the file's cells show."""
        return mark_of(sum(self.leads.values()))

    @cached_property
    def saved_anew(self) -> bool:
        """Whether the file plainly has other marks than the training file had."""
        leads = ((self.leads.get(name, 0), mark) for name, mark in self.trained.items())
        return sum(lead if mark == "." else -lead for lead, mark in leads) < 0

    def numbers(self, column: Column) -> Numbers:
        if (plain := column.plain) is not None:
            cells = pa.array(column.cells) if column.cells.dtype == TEXT else None
            if cells is None or not pc.any(pc.match_substring(cells, ".")).as_py():
                return Numbers(column.as_numbers(plain))
            shows = pc.sum(pc.match_substring_regex(cells[:SAMPLE_ROWS].unique(), SHOWS_A_POINT)).as_py()
            if shows >= CONVINCING:
                return Numbers(column.as_numbers(plain), ".")
        codes, texts = column.distinct
        parsed = {mark: parse_numbers(texts, mark) for mark in ".,"}
        lead = parsed["."].count() - parsed[","].count()
        unclear = (parsed["."] - parsed[","]).abs() > 0
        mark = self.settle(column, unclear, lead) if unclear.any() else mark_of(lead)
        numbers = parsed[mark or "."]
        unread = numbers.isna() & ~is_gap(texts)
        return Numbers(column.as_numbers(numbers.to_numpy()[codes]), mark, unread if unread.any() else None)

    def settle(self, column: Column, unclear: pd.Series, lead: int) -> str:
        """The mark of a column with `unclear` texts, which are other numbers under each."""
        texts, own, delimiter = column.distinct[1], mark_of(lead), self.cells.delimiter
        if own and abs(lead) >= CONVINCING:
            return own
        if self.given:
            return self.given
        if column.name in self.trained and not self.saved_anew:
            mark, usual = self.trained[column.name], USUAL_MARK.get(delimiter or "")
            moved = usual not in (None, mark) and delimiter != self.trained_delimiter
            if not (moved and texts[unclear].str.contains(usual, regex=False).any()):
                return mark
        else:
            # No program writes 76.630 and 979 with a decimal point: it pads both or neither.
            dotted = texts[unclear & texts.str.contains(".", regex=False)]
            bare = texts.str.fullmatch(r"[^\d.,]*[1-9]\d{0,2}[^\d.,]*").any() and len(dotted) > 0
            padded = bare and (len(dotted) >= 20 or dotted.str.contains(r"\.\d\d0").any())
            if self.shown and own in (None, self.shown) and (self.shown == "," or not padded):
                return self.shown
            if not self.shown and not bare and delimiter in (",", None):
                return "."
        raise FairbenchError(
            f"{column.first(unclear)} could have a decimal mark or a thousands separator. "
            "Say which mark this file uses for decimals: --decimal . or --decimal ,"
        )

    def strict_numbers(self, column: Column, remedy: str) -> Numbers:
        """`remedy` may have `{tokens}`: the words found, and the missing-value tokens met so far."""
        read = self.numbers(column)
        if read.unread is not None:
            codes, texts = column.distinct
            rows = np.count_nonzero(read.unread.to_numpy()[codes])
            tokens = shlex.quote(
                ",".join([*texts[read.unread][:5], *sorted(map(str.upper, column.found - {""}))])
            )
            cause = f"{column.first(read.unread)} is not a number ({rows:,} such rows)."
            raise FairbenchError(f"{cause} {remedy.format(tokens=tokens)}")
        return read
