"""Turns a folder's records into its tables and its page."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from fairbench.catalog.entries import dataset_title, method_title
from fairbench.catalog.papers import NULL_SAMPLING, TABLE1, TABLE2
from fairbench.catalog.recipes import PAPER
from fairbench.errors import FairbenchError
from fairbench.files import replacing, write_text
from fairbench.report import (
    cells,
    decision,
    front_plots,
    fronts,
    groups,
    layout,
    notes,
    null_sampling,
    page,
    plots,
    tables,
    verdict,
)
from fairbench.report.layout import Table
from fairbench.report.page import Answer, Picture, Section
from fairbench.report.reading import reading_table
from fairbench.results.account import AUDIT, AUDITED, SEARCH, Account
from fairbench.results.cells import CELLS
from fairbench.results.fronts import TUNE
from fairbench.results.ownership import LATEX, LATEX_NOTE, MARKDOWN, PAGE, REPORT, require_replaceable
from fairbench.results.records import FIGURES
from fairbench.results.selection import pick
from fairbench.results.standings import Standings
from fairbench.results.store import TRIALS, read_csv, read_results
from fairbench.results.summary import Column, columns_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Part:
    table: Table
    column: Column | None = None
    """The one dataset that it shows in full, if it does."""
    draw: Callable[[], list[Picture]] = list
    is_detail: bool = False
    """If so, it is only on the page and in the files."""
    is_open: bool = False
    """Whether the page shows it unfolded, before its figures."""


@dataclass(frozen=True)
class Opening:
    """One dataset's figure, and what it shows."""

    name: str
    title: str
    sentences: list[str]
    caption: str
    draw: Callable[[], "Figure | None"]

    @property
    def pdf(self) -> str:
        return f"{FIGURES}/{self.name}.pdf"

    @plots.style()
    def write(self, folder: Path) -> Answer:
        figure, picture = self.draw(), None
        if figure:
            with replacing(folder / self.pdf) as path:
                path.write_bytes(plots.render(figure, "pdf"))
            figure.set_dpi(220)
            picture = Picture(self.caption, plots.render(figure))
        return Answer(self.title, self.sentences, picture, self.pdf)


def front_opening(standings: Standings, in_paper: bool) -> Opening:
    caption = "Each method's fronts on the test rows. The top left is best."
    return Opening(
        standings.dataset,
        dataset_title(standings.dataset),
        list(fronts.sentences(standings)),
        caption,
        partial(front_plots.of_fronts, standings, in_paper),
    )


def front_parts(standings: Standings, is_detail: bool) -> Iterator[Part]:
    for index, gap in enumerate(standings.gaps):
        table = fronts.front_table(standings, gap)
        shared = [] if index else fronts.search_notes(standings)
        yield Part(replace(table, notes=[*shared, *table.notes]), is_detail=is_detail)
    if (reach := fronts.reach_table(standings)).sections:
        yield Part(reach, draw=partial(page.weight_pictures, standings), is_detail=True)


def cell_search_parts(trials: pd.DataFrame) -> Iterator[Part]:
    yield Part(cells.choices(trials))
    for (dataset, method), own in trials.groupby(["dataset", "method"]):
        title = f"{method_title(method)} on {dataset_title(dataset)}: means over seeds, on validation rows"
        yield Part(replace(tables.search(own.dropna(axis=1, how="all"), CELLS), title=title), is_detail=True)


def point_opening(column: Column) -> Opening:
    name = column.dataset if column.profile != PAPER else f"{column.dataset}-{PAPER}"
    caption = "Each method at its chosen setting. The top left is best."
    title = f"{column.title}, {column.profile} profile"
    return Opening(name, title, verdict.leaders(column), caption, partial(front_plots.of_column, column))


def paper_parts(name: str, columns: list[Column]) -> Iterator[Part]:
    """Of the FADES paper's tables, or of any other runs."""
    if name == TABLE1:
        yield Part(tables.overview(columns), is_open=True)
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
    openings: list[Opening] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> "Report":
        results = read_results(folder)
        name = results["table"].iloc[0]
        if name == TUNE:
            if not (found := Standings.read(folder)):
                raise FairbenchError(f"The search in {folder} has not finished. Run its command again.")
            parts = [part for standings in found for part in front_parts(standings, is_detail=False)]
            openings = [front_opening(standings, in_paper=True) for standings in found]
            return cls(folder, name, [fronts.GUIDE, notes.GAPS], parts, openings=openings)
        trials = pd.DataFrame(columns=["dataset", "method", "profile"])
        if (folder / TRIALS).exists():
            trials = read_csv(folder / TRIALS)
        if name == CELLS and len(trials):
            return cls(folder, name, [], list(cell_search_parts(trials)))
        if "trial" in results and len(trials):
            draw = partial(page.search_pictures, trials)
            return cls(folder, name, [], [Part(tables.search(trials, name), draw=draw)])
        if "trial" in results:  # A sweep that was stopped before it chose.
            results["method"] += " " + results["trial"]

        lay_out = null_sampling_parts if name == NULL_SAMPLING else paper_parts
        profiles = groupby(columns_of(results, trials, folder), lambda column: column.profile)
        parts = [part for _, columns in profiles for part in lay_out(name, list(columns))]
        if name == TABLE1 and (beside := cells.beside_paper([part.column for part in parts if part.column])):
            parts.insert(1, Part(beside, is_open=True))
        guides = {NULL_SAMPLING: [null_sampling.GUIDE], TABLE2: [notes.READING]}
        report = cls(folder, name, guides.get(name, [notes.READING, notes.TERMS]), parts)
        account = Account.read(folder)
        if account:
            return report.judged(account)
        plotted = [] if name == NULL_SAMPLING else [one for one in report.columns if not one.recovers]
        return replace(report, openings=list(map(point_opening, plotted)))

    def judged(self, account: Account) -> "Report":
        """With the verdict on a user's own data."""
        column = self.columns[-1]
        if column.runs.empty:
            return self
        if self.name == AUDIT:
            method, said = AUDITED, verdict.audit(column, account)
        else:
            method, said = pick(column.runs, account) or "", decision.comparison(column, account, self.folder)
        shown = [
            groups.by_group(run, account, self.folder)
            for _, run in column.runs[column.runs["method"] == method][:1].iterrows()
        ]
        shown += [groups.proxy_table(account)] if account.proxies and self.name != AUDIT else []
        shown += [groups.certificate_table(account)] if account.certificate.get("candidates") else []
        parts = [*(Part(table, is_open=True) for table in shown), *self.parts]
        about = [reading_table(account), *([groups.provenance_table(account)] if account.command else [])]
        found = Standings.read(self.folder / SEARCH)
        parts += [part for standings in found for part in front_parts(standings, is_detail=True)]
        return replace(
            self,
            guide=[*self.guide, fronts.GUIDE] if found else self.guide,
            parts=[*parts, *(Part(table, is_detail=True) for table in about)],
            verdict=said,
            openings=[front_opening(standings, in_paper=False) for standings in found],
        )

    @property
    def tables(self) -> list[Table]:
        return [part.table for part in self.parts]

    @property
    def columns(self) -> list[Column]:
        return [part.column for part in self.parts if part.column]

    @property
    def findings(self) -> list[str]:
        return [f"{opening.title}. {text}" for opening in self.openings for text in opening.sentences]

    def markdown(self) -> str:
        opening = (f"{layout.escape(text)}\n" for text in (*self.verdict, *self.findings))
        return "\n".join(
            [*opening, *map(layout.markdown, self.tables), *(f"{text}\n" for text in self.guide)]
        )

    def write(self) -> dict[tuple[str, str], bytes]:
        """Write the tables, the figures and the page. Returns the plots, by their heading and caption."""
        require_replaceable(self.folder, *REPORT, *(opening.pdf for opening in self.openings))
        write_text(self.folder / LATEX, "\n".join([LATEX_NOTE, *map(layout.latex, self.tables)]))
        write_text(self.folder / MARKDOWN, self.markdown())
        answers = [opening.write(self.folder) for opening in self.openings]
        sections = [
            Section(
                part.table,
                part.draw(),
                page.run_figures(part.column, self.folder) if part.column else {},
                is_open=part.is_open or (index == 0 and not answers),
            )
            for index, part in enumerate(self.parts)
        ]
        write_text(self.folder / PAGE, page.html(self.name, self.verdict, answers, self.guide, sections))
        pictures = [(answer.title, answer.picture) for answer in answers if answer.picture]
        pictures += [(section.table.title, picture) for section in sections for picture in section.pictures]
        return {(heading, picture.caption): picture.content for heading, picture in pictures}
