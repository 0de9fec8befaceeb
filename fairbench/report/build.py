"""Turns a folder's records into its tables and its page."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fairbench.files import write_text
from fairbench.report import layout, notes, page, tables
from fairbench.report.layout import Table
from fairbench.report.page import Section
from fairbench.report.results import TRIALS, read_csv, read_results
from fairbench.report.summary import Column, columns_of

PAGE = "report.html"


@dataclass(frozen=True)
class Report:
    folder: Path
    name: str
    guide: list[str]
    """How to read the tables."""
    trials: pd.DataFrame
    parts: list[tuple[Table, Column | None]]

    @classmethod
    def read(cls, folder: Path) -> "Report":
        results = read_results(folder)
        name = results["table"].iloc[0]
        trials = pd.DataFrame(columns=["dataset", "method", "profile"])
        if (folder / TRIALS).exists():
            trials = read_csv(folder / TRIALS)
        if "trial" in results and len(trials):
            return cls(folder, name, [], trials, [(tables.search(trials, name), None)])
        if "trial" in results:  # A sweep that was stopped before it chose.
            results["method"] += " " + results["trial"]

        columns = columns_of(results, trials, folder)
        parts: list[tuple[Table, Column | None]] = []
        for profile in dict.fromkeys(column.profile for column in columns):
            group = [column for column in columns if column.profile == profile]
            if name == "table1":
                parts.append((tables.overview(group), None))
            for column in group:
                if any("digit_acc" in entry.estimates for entry in column.entries) or name == "table2":
                    parts.append((tables.recovery(column), column))
                else:
                    parts.append((tables.classification(column), column))
        guide = [notes.READING] if name == "table2" else [notes.READING, notes.TERMS]
        return cls(folder, name, guide, trials, parts)

    @property
    def tables(self) -> list[Table]:
        return [table for table, _ in self.parts]

    def markdown(self) -> str:
        return "\n".join([*map(layout.markdown, self.tables), *(f"{text}\n" for text in self.guide)])

    def write(self) -> list[Section]:
        """Write the tables and the page, and return the page's sections."""
        write_text(self.folder / "table.md", self.markdown())
        write_text(
            self.folder / "table.tex",
            "\n".join([r"% Needs \usepackage{booktabs}.", *map(layout.latex, self.tables)]),
        )
        sections = [self.section(*part) for part in self.parts]
        write_text(self.folder / PAGE, page.html(self.name, self.guide, sections))
        return sections

    def section(self, table: Table, column: Column | None) -> Section:
        if column is None:
            is_sweep = self.name.startswith("sweep")
            return Section(table, page.search_pictures(self.trials, parallel=True) if is_sweep else [])
        trials = self.trials[
            (self.trials["dataset"] == column.dataset) & (self.trials["profile"] == column.profile)
        ]
        searches = page.search_pictures(trials) if len(trials) else []
        return Section(table, page.column_pictures(column) + searches, page.run_figures(column, self.folder))
