"""Reads dates, as days since 1970."""

import re
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairbench.data.reading.numbers import CONVINCING
from fairbench.data.reading.values import SAMPLE_ROWS, Column
from fairbench.errors import FairbenchError

MONTH = r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?)"
NAMED = rf"\d\d?[- ]{MONTH}[- ]|{MONTH} \d\d?,? "
DATE = rf"(?:\d{{1,4}}[-/.]\d\d?[-/.]|{NAMED})\d{{1,4}}(?:[ T].*)?"
SHORT_YEAR = rf"^(\d\d?[-/.]\d\d?[-/.]|{NAMED})(\d\d)((?:[ T].*)?)$"
BIRTH = re.compile(r"(?i)birth|born|(^|[^a-z])dob($|[^a-z])")
TO_COME = re.compile(r"(?i)expir|matur|renew|until|deadline|(^|[^a-z])(due|end)s?($|[^a-z])")


class Dates(NamedTuple):
    days: pd.Series
    day_first: bool | None
    """None if no date shows it."""
    last_year: int
    """The latest year that two digits stand for."""


def are_dates(column: Column) -> bool:
    """A few slips among many dates leave them dates, and are then named."""
    texts = column.distinct[1][:SAMPLE_ROWS]
    texts = texts[texts != ""]
    numbered = texts.str.fullmatch(r"\d+\.\d+\.\d").any()  # Such as versions.
    return len(texts) > 0 and not numbered and texts.str.fullmatch(DATE).mean() > 0.9


def as_text(days: float) -> str:
    return str(np.datetime64(int(np.floor(days)), "D"))


def order_of(column: Column, trained: bool | None) -> bool | None:
    """Whether 03/04/2021 has the day first."""
    texts = column.distinct[1]
    first, second, third = texts.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.](\d+)").astype(float).T.to_numpy()
    days, months = (first > 12).sum(), (second > 12).sum()
    shown = None if bool(days) == bool(months) else bool(days)
    unclear = (first <= 12) & (second <= 12) & (first != second)
    if trained is not None and (shown == trained or not days + months):
        return trained
    if not days + months and texts.str.match(r"\d\d?\.").any():
        shown = True  # Those who write dates with points put the day first.
    short = third <= 31
    if (
        trained is None
        and not months
        and not (third > 31).any()
        and len(set(third[short])) > 2 * len(set(first[short])) + 4
    ):
        unclear, shown = short, None  # As in 21-03-04, whose days would be years.
    slips = trained is not None and days + months < CONVINCING
    if unclear.any() and (shown is None or slips):
        raise FairbenchError(
            f"{column.first(pd.Series(unclear))} could have the day or the month first. "
            "Write its dates as YYYY-MM-DD."
        )
    return shown


def last_year_of(years: np.ndarray, name: str) -> int:
    """Two-digit years are in the past, unless the name says not, or they run on through this year."""
    now = date.today().year
    if TO_COME.search(name) and not BIRTH.search(name):
        return now + 49
    ahead = np.unique((years - now) % 100)
    gaps = np.diff(ahead)
    if len(ahead) < 2 or gaps.max() < 10 or ahead[0] > 3 or ahead[-1] < 97:
        return now
    last = now + int(ahead[gaps.argmax()])
    return last - 100 if last > now + 30 or (last > now and BIRTH.search(name)) else last


def read_dates(column: Column, day_first: bool | None = None, last_year: int | None = None) -> Dates:
    """`day_first` and `last_year` are those of the training rows, if these are new ones."""
    codes, texts = column.distinct
    day_first = order_of(column, day_first)
    short = texts.str.extract(SHORT_YEAR).dropna()
    years = short[1].to_numpy(int)
    last = last_year or last_year_of(years, column.name)
    full = texts.copy()
    full[short.index] = short[0] + (last - (last - years) % 100).astype(str) + short[2]

    year_first = full.str.match(r"\d{4}")
    dated = full.str.fullmatch(DATE)
    dates = pd.to_datetime(full.where(year_first & dated), format="ISO8601", errors="coerce", utc=True)
    for rows, dayfirst in ((year_first, False), (dated, bool(day_first))):
        rest = full.where(rows & dated & dates.isna())
        dates = dates.fillna(
            pd.to_datetime(rest, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)
        )
    if (unread := dates.isna() & (texts != "")).any():
        raise FairbenchError(
            f"{column.first(unread)} is not a date. Write it as YYYY-MM-DD, or empty the cell."
        )
    times = dates.dt.tz_localize(None).to_numpy("datetime64[us]")  # Nanoseconds do not reach 9999-12-31.
    days = (times - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    if last_year is None and dates.notna().any():
        # New rows may lie on either side of these.
        earliest, latest = (
            dates.dt.year.clip(1900, date.today().year + 50).agg(["min", "max"]).astype(int).tolist()
        )
        last = max(latest, (earliest + latest) // 2 + 49)
        last = max(latest, min(last, date.today().year)) if BIRTH.search(column.name) else last
    return Dates(pd.Series(days[codes], column.cells.index), day_first, last)
