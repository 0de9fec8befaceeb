"""Turns a folder's records into its tables and its page."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import pandas as pd

from fairbench.catalog.entries import dataset_title
from fairbench.catalog.papers import NULL_SAMPLING, TABLE1, TABLE2
from fairbench.files import write_text
from fairbench.report import layout, notes, null_sampling, page, tables, verdict
from fairbench.report.layout import Table
from fairbench.report.page import Picture, Section
from fairbench.report.reading import reading_table
from fairbench.results.account import AUDIT, AUDITED, Account
from fairbench.results.ownership import LATEX, LATEX_NOTE, MARKDOWN, PAGE, REPORT, require_replaceable
from fairbench.results.selection import pick
from fairbench.results.store import TRIALS, read_csv, read_results
from fairbench.results.summary import Column, columns_of


@dataclass(frozen=True)
class Part:
    table: Table
    column: Column | None = None
    """The one dataset that it shows in full, if it does."""
    draw: Callable[[], list[Picture]] = list


def paper_parts(name: str, columns: list[Column]) -> Iterator[Part]:
    """Of the FADES paper's tables, or of any other runs."""
    if name == TABLE1:
        yield Part(tables.overview(columns))
    for column in columns:
        recovers = name == TABLE2 or column.recovers
        table = tables.recovery(column) if recovers else tables.classification(column)
        yield Part(table, column, partial(page.column_pictures, column))
        if transfer := tables.transfer(column):
            yield Part(transfer)


def null_sampling_parts(name: str, columns: list[Column]) -> Iterator[Part]:
    yield Part(null_sampling.overview(columns))
    for dataset, group in groupby(columns, lambda column: column.dataset):
        own = list(group)
        yield from (Part(null_sampling.detail(one), one) for one in own if null_sampling.is_headline(one))
        own = [column for column in own if len(column.runs)]
        if len(own) > 1:
            means = null_sampling.curve(own, "acc")
            table = null_sampling.curve_table(
                means, f"{dataset_title(dataset)}: accuracy by {own[0].bias_name}"
            )
            yield Part(table, draw=partial(page.bias_pictures, own))
        if own and (sizes := null_sampling.size_curve(own)).shape[1] > 1:
            table = null_sampling.curve_table(sizes, f"{dataset_title(dataset)}: the INN by the size of z_s")
            yield Part(table, draw=partial(page.size_pictures, sizes))


@dataclass(frozen=True)
class Report:
    folder: Path
    name: str
    guide: list[str]
    """How to read the tables."""
    parts: list[Part]
    verdict: list[str] = field(default_factory=list)
    """What the results mean, in plain words."""

    @classmethod
    def read(cls, folder: Path) -> "Report":
        results = read_results(folder)
        name = results["table"].iloc[0]
        trials = pd.DataFrame(columns=["dataset", "method", "profile"])
        if (folder / TRIALS).exists():
            trials = read_csv(folder / TRIALS)
        if "trial" in results and len(trials):
            draw = partial(page.search_pictures, trials, parallel=True)
            return cls(folder, name, [], [Part(tables.search(trials, name), draw=draw)])
        if "trial" in results:  # A sweep that was stopped before it chose.
            results["method"] += " " + results["trial"]

        lay_out = null_sampling_parts if name == NULL_SAMPLING else paper_parts
        profiles = groupby(columns_of(results, trials, folder), lambda column: column.profile)
        parts = [part for _, columns in profiles for part in lay_out(name, list(columns))]
        guides = {NULL_SAMPLING: [null_sampling.GUIDE], TABLE2: [notes.READING]}
        report = cls(folder, name, guides.get(name, [notes.READING, notes.TERMS]), parts)
        account = Account.read(folder)
        return report.judged(account) if account else report

    def judged(self, account: Account) -> "Report":
        """With the verdict on a user's own data."""
        column = self.columns[-1]
        if column.runs.empty:
            return self
        judge, method = (verdict.audit, AUDITED) if self.name == AUDIT else (verdict.comparison, None)
        method = method or pick(column.runs, account)
        shown = [entry for entry in column.entries if entry.method == method and len(entry.runs)]
        parts = [*self.parts, *(Part(verdict.by_group(entry, account)) for entry in shown)]
        return replace(self, parts=[*parts, Part(reading_table(account))], verdict=judge(column, account))

    @property
    def tables(self) -> list[Table]:
        return [part.table for part in self.parts]

    @property
    def columns(self) -> list[Column]:
        return [part.column for part in self.parts if part.column]

    def markdown(self) -> str:
        opening = (f"{layout.escape(text)}\n" for text in self.verdict)
        return "\n".join(
            [*opening, *map(layout.markdown, self.tables), *(f"{text}\n" for text in self.guide)]
        )

    def write(self) -> list[Section]:
        """Write the tables and the page, and return the page's sections."""
        require_replaceable(self.folder, *REPORT)
        write_text(self.folder / LATEX, "\n".join([LATEX_NOTE, *map(layout.latex, self.tables)]))
        write_text(self.folder / MARKDOWN, self.markdown())
        sections = [
            Section(
                part.table, part.draw(), page.run_figures(part.column, self.folder) if part.column else {}
            )
            for part in self.parts
        ]
        write_text(self.folder / PAGE, page.html(self.name, self.verdict, self.guide, sections))
        return sections
