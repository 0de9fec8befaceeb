"""One column's cells as tidy text, with its missing values found, and as categories."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairbench.data.reading.cells import TEXT, tidy

MISSING = ("na", "n/a", "n.a.", "nan", "null", "?", "-", "--", "\u2013", "\u2014", ".", "<na>", "nat", "#n/a")
GAPS = pa.array(["", *MISSING, *map(str.upper, MISSING)], pa.large_string())
NUMERIC_CODE = re.compile(r"-?\d+[.,](\d{1,2}|\d{4,})")
PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
SAMPLE_ROWS = 2000


def category_key(label: str) -> str:
    """What two spellings of one category share."""
    return label.casefold().removesuffix(".")


def canonical(text: str) -> str:
    """One spelling for a category that is a number: 2 for 2.0, and 1.5 for 1,50."""
    return text.replace(",", ".").rstrip("0").rstrip(".") if NUMERIC_CODE.fullmatch(text) else text


@dataclass(frozen=True)
class Column:
    cells: pd.Series
    missing: tuple[str, ...] = MISSING
    """The missing-value tokens, in lower case. One that is a number stands for each spelling of it."""
    found: set[str] = field(default_factory=set)
    """Gains each token that some cell turns out to hold."""

    @property
    def name(self) -> str:
        return str(self.cells.name)

    @cached_property
    def missing_numbers(self) -> dict[float, str]:
        return {float(token): token for token in self.missing if PLAIN_NUMBER.fullmatch(token)}

    def token_in(self, text: str) -> str | None:
        if text.casefold() in self.missing:
            return text.casefold()
        if self.missing_numbers and PLAIN_NUMBER.fullmatch(number := canonical(text)):
            return self.missing_numbers.get(float(number))
        return None

    @cached_property
    def distinct(self) -> tuple[np.ndarray, pd.Series]:
        """Each row's index into the distinct texts, which are tidy, and "" for a missing value."""
        codes, values = self.cells.factorize(use_na_sentinel=False)
        texts = [
            "" if value is None else tidy(str(value))
            for value in values.astype(object).to_numpy(na_value=None)
        ]
        for index, text in enumerate(texts):
            if token := self.token_in(text):
                self.found.add(token)
                texts[index] = ""
        return codes, pd.Series(texts, dtype=TEXT)

    @cached_property
    def plain(self) -> np.ndarray | None:
        """The fast way to numbers, for a column with nothing to tidy."""
        if self.cells.dtype.kind in "iuf":
            return self.cells.to_numpy(float, na_value=np.nan)
        if self.cells.dtype == TEXT:
            texts = pa.array(self.cells)
            with suppress(pa.ArrowInvalid):
                gaps = pc.is_in(texts, GAPS)
                numbers = pc.cast(pc.if_else(gaps, None, texts), pa.float64()).to_numpy(zero_copy_only=False)
                self.found.update(token.lower() for token in texts.filter(gaps).unique().to_pylist())
                return numbers
        return None

    @property
    def loses_digits(self) -> bool:
        """Whether some of its numbers are so long that they would become one float."""
        if self.plain is None or not (long := np.abs(self.plain) >= 2**53).any():
            return False
        return self.cells[long].nunique() > len(np.unique(self.plain[long]))

    def as_numbers(self, values: np.ndarray) -> pd.Series:
        """Each row's number, with NaN for one that is infinite or stands for a missing value."""
        gaps = ~np.isfinite(values)
        for number, token in self.missing_numbers.items():
            if (equal := (values == number) | (values == float(np.float32(number)))).any():
                self.found.add(token)
                gaps |= equal
        return pd.Series(np.where(gaps, np.nan, values), self.cells.index, copy=False)

    def categories(self) -> pd.Series:
        """Spellings that differ in case or a last stop are one, named by the commonest. "" is missing."""
        codes, texts = self.distinct
        rows = np.bincount(codes, minlength=len(texts))
        spellings = pd.DataFrame(
            {"text": pd.Series(map(canonical, texts.tolist()), dtype=object), "rows": rows}
        )
        spellings["key"], _ = spellings["text"].map(category_key).factorize(sort=True)
        names = spellings.sort_values(["key", "rows", "text"], ascending=[True, False, True])
        labels = names.drop_duplicates("key")["text"]
        return pd.Series(
            pd.Categorical.from_codes(spellings["key"].to_numpy()[codes], labels), self.cells.index
        )

    def texts(self) -> pd.Series:
        """As free text, in which no token stands for a missing value and any run of spaces is one."""
        cells = self.cells.astype(object).to_numpy(na_value="")
        return pd.Series([" ".join(str(cell).split()) for cell in cells], self.cells.index, object, self.name)

    def first(self, texts: pd.Series) -> str:
        """For a message: where the first cell is of those that this mask of the distinct texts picks."""
        codes, tidied = self.distinct
        place = texts.to_numpy(bool)[codes].argmax()
        return f"'{tidied[codes[place]]}' in row {self.cells.index[place]} of '{self.name}'"


def tokens_for(cells: pd.Series, missing: tuple[str, ...]) -> tuple[str, ...]:
    """Beside a plus, a minus is a value."""
    signed = missing is MISSING and cells.dtype.kind not in "iuf" and cells.isin(["+", " +", "+ "]).any()
    return tuple(token for token in missing if token.strip("-\u2013")) if signed else missing


def most_categories(frame: pd.DataFrame) -> int:
    """How many values of a column get an input each: 100, or fewer if the inputs would pass about 1 GB."""
    columns = sum(dtype.kind not in "iuf" for dtype in frame.dtypes)
    return int(np.clip(250_000_000 // max(1, len(frame) * columns), 5, 100))
