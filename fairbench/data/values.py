"""Reads a column of cells as numbers, dates or categories."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairbench.data.cells import TEXT, Cells, category_key, fold, tidy
from fairbench.errors import FairbenchError

MISSING = ("na", "n/a", "n.a.", "nan", "null", "?", "-", "--", "\u2013", "\u2014", ".", "<na>", "nat", "#n/a")
NO_NUMBER = r"(?i)none|[+-]?inf(inity)?|#(div/0|value|num|ref|null)!"
"""These are missing among numbers, and may be real categories elsewhere."""
MONTH = r"(?i:(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?)"
DATE = rf"(\d{{1,4}}[-/.]\d\d?[-/.]|\d\d?[- ]{MONTH}[- ]|{MONTH} \d\d?,? )\d{{2,4}}([ T].*)?"
DECORATION = r"[$€£¥%]|\b(EUR|USD|GBP|CHF)\b"
SAMPLE_ROWS = 2000


def number_pattern(decimal: str) -> str:
    grouping = "[ '\u2019,]" if decimal == "." else "[ '\u2019.]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({grouping}\d{{2,3}})*{grouping}\d{{3}})"
    return rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?"


def parse_numbers(texts: pd.Series, decimal: str) -> pd.Series:
    """NaN for a text that is not a number. Currencies, percentages and (negatives) are numbers."""
    bare = texts.str.replace(DECORATION, "", regex=True).str.replace("\u2212", "-").str.strip()
    bare = bare.str.replace(r"^\( ?(.*?) ?\)$", r"-\1", regex=True).str.replace(
        r"^([+-]) ", r"\1", regex=True
    )
    digits = bare.where(bare.str.fullmatch(number_pattern(decimal)))
    digits = digits.str.replace(f"[^0-9eE+{decimal}-]", "", regex=True).str.replace(",", ".")
    numbers = pd.Series(pc.cast(pa.array(digits), pa.float64()).to_numpy(False), texts.index)
    return numbers.mask(texts.str.contains("%").to_numpy(bool), numbers / 100)


def canonical(text: str) -> str:
    """One spelling for a category that is a number: 2 for 2.0, and 1.5 for 1,50."""
    if re.fullmatch(r"-?\d+[.,](\d{1,2}|\d{4,})", text):
        return text.replace(",", ".").rstrip("0").rstrip(".")
    return text


@dataclass(frozen=True)
class Notation:
    """How a file writes its values."""

    decimal: str = "."
    missing: tuple[str, ...] = MISSING

    @classmethod
    def of(cls, cells: Cells, decimal: str | None, missing: list[str] | None) -> "Notation":
        """The decimal mark is the one under which more of the file's cells are numbers."""
        marks = MISSING if missing is None else tuple(map(fold, missing))
        texts = cells.frame[:SAMPLE_ROWS].select_dtypes(TEXT).iloc[:, :200]
        if decimal or texts.empty:
            return cls(decimal or ".", marks)
        stacked = texts.stack().astype(TEXT).str.strip()
        stacked = stacked[stacked.str.contains("[.,]")]
        point, comma = parse_numbers(stacked, "."), parse_numbers(stacked, ",")
        lead = point.count() - comma.count()
        if lead == 0 and point.count() and cells.delimiter not in (",", None):
            row, name = where = point.first_valid_index()
            if cells.delimiter == ";" or "," in stacked[where]:
                raise FairbenchError(
                    f"'{stacked[where]}' in row {row} of '{name}' could have a decimal mark or a thousands "
                    "separator. Say which mark this file uses for decimals: --decimal . or --decimal ,"
                )
        return cls("," if lead < 0 else ".", marks)

    def distinct(self, column: pd.Series) -> tuple[np.ndarray, pd.Series]:
        """Each row's index into the distinct texts, which are tidy, and "" for a missing value."""
        codes, values = column.factorize(use_na_sentinel=False)
        texts = (tidy(str(value)) for value in values.to_numpy(object, na_value=""))
        return codes, pd.Series(
            ["" if text.casefold() in self.missing else text for text in texts], dtype=TEXT
        )

    def categories(self, column: pd.Series) -> pd.Series:
        """Spellings that differ in case or a last stop are one, named by the commonest. "" is missing."""
        codes, texts = self.distinct(column)
        spellings = pd.DataFrame({"text": [canonical(text) for text in texts], "rows": np.bincount(codes)})
        spellings["key"], _ = spellings["text"].map(category_key).factorize(sort=True)
        names = spellings.sort_values(["key", "rows", "text"], ascending=[True, False, True])
        labels = names.drop_duplicates("key")["text"]
        return pd.Series(pd.Categorical.from_codes(spellings["key"].to_numpy()[codes], labels), column.index)

    def numbers(self, column: pd.Series) -> tuple[pd.Series, pd.Series]:
        """The column with NaN for all that is not a number, and its cells that are not missing either."""
        if (plain := self.plain_numbers(column)) is not None:
            return pd.Series(np.where(np.isfinite(plain), plain, np.nan), column.index), column[:0]
        codes, texts = self.distinct(column)
        other = "," if self.decimal == "." else "."
        numbers = max((parse_numbers(texts, mark) for mark in (self.decimal, other)), key=pd.Series.count)
        unread = (numbers.isna() & (texts != "") & ~texts.str.fullmatch(NO_NUMBER)).to_numpy(bool)
        return pd.Series(numbers.to_numpy()[codes], column.index), column[unread[codes]]

    def plain_numbers(self, column: pd.Series) -> np.ndarray | None:
        """The fast way, for a column with nothing to tidy."""
        if any(mark.lstrip("-").isdecimal() for mark in self.missing):
            return None
        if column.dtype != TEXT:
            return column.to_numpy(float, na_value=np.nan)
        if self.decimal == "." or not column.str.contains(".", regex=False).any():
            gaps = ["", *self.missing, *map(str.upper, self.missing)]
            with suppress(pa.ArrowInvalid):
                return pc.cast(pa.array(column.mask(column.isin(gaps))), pa.float64()).to_numpy(False)
        return None

    def are_dates(self, column: pd.Series) -> bool:
        _, texts = self.distinct(column[:SAMPLE_ROWS])
        texts = texts[texts != ""]
        return len(texts) > 0 and texts.str.fullmatch(DATE).all()

    def days(self, column: pd.Series) -> pd.Series:
        """Dates as days since 1970."""
        codes, texts = self.distinct(column)
        year_first = texts.str.match(r"\d{4}")
        dotted = texts.str.match(r"\d+\.")
        leading = texts.str.extract(r"^(\d{1,2})[-/](\d{1,2})").astype(float)
        day_first, month_first = (leading > 12).any()
        if day_first == month_first and (unclear := leading[0].notna() & (leading[0] != leading[1])).any():
            raise FairbenchError(
                f"'{texts[unclear.idxmax()]}' in '{column.name}' could have the day or the month first. "
                "Write its dates as YYYY-MM-DD, or leave it out with --drop."
            )
        dates = pd.to_datetime(texts.where(year_first), format="ISO8601", errors="coerce", utc=True)
        for rows, dayfirst in ((year_first, False), (dotted & ~year_first, True), (texts != "", day_first)):
            rest = texts.where(rows & dates.isna())
            dates = dates.fillna(
                pd.to_datetime(rest, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)
            )
        if (unread := (dates.isna() & (texts != "")).to_numpy(bool)[codes]).any():
            row = column.index[unread.argmax()]
            raise FairbenchError(f"'{tidy(column[row])}' in row {row} of '{column.name}' is not a date.")
        days = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
        return pd.Series(days.to_numpy(float, na_value=np.nan)[codes], column.index)

    def strict_numbers(self, column: pd.Series, remedy: str) -> pd.Series:
        numbers, unread = self.numbers(column)
        if len(unread):
            raise FairbenchError(
                f"'{column.name}' should hold numbers, but row {unread.index[0]} has "
                f"'{tidy(unread.iloc[0])}' ({len(unread):,} such rows). {remedy}"
            )
        return numbers
