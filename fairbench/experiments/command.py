"""What the commands of many runs share: their options, their runner and their report."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from fairbench.execution.batch import Ended, Runner
from fairbench.execution.resources import Resources
from fairbench.experiments.single import fit_here
from fairbench.report.layout import Table
from fairbench.results.account import SEARCH
from fairbench.results.fronts import FRONTS
from fairbench.results.ownership import PAGE
from fairbench.results.store import RESULTS, read_csv, read_results

if TYPE_CHECKING:
    from fairbench.report.build import Report


class Screen:
    """Where a command shows its progress. This one shows nothing."""

    def say(self, text: str) -> None:
        pass

    def table(self, table: Table) -> None:
        pass

    def report(self, report: "Report") -> None:
        pass

    def watch(self, runs: Iterable[Ended], count: int) -> Iterable[Ended]:
        return runs


@dataclass(frozen=True)
class Command:
    out: Path | None = None
    resources: Resources = field(default_factory=Resources)
    flags: Sequence[str] = ()
    """Further arguments for the `fit` of each run."""
    wandb: bool = False
    screen: Screen = field(default_factory=Screen)

    def runner(self) -> closing[Runner]:
        return closing(
            Runner(self.resources, fit_here, ["--wandb=true"] if self.wandb else [], self.screen.watch)
        )

    def conclude(self, folder: Path, notes: Sequence[str] = ()) -> None:
        """Show the folder's tables, and write its report."""
        from fairbench.report.build import Report

        report = Report.read(folder)
        try:
            self.screen.report(report)
        finally:  # A closed pipe ends the command at its next print.
            plots = report.write()
        records = f"\nRecords: {folder / RESULTS}" if (folder / RESULTS).exists() else ""
        for line in (*notes, records, f"Report: {folder / PAGE}"):
            self.screen.say(line)
        if self.wandb:
            from fairbench.execution.tracking import log_tables

            tables = {"results": read_results(folder)}
            for path in filter(Path.exists, (folder / FRONTS, folder / SEARCH / FRONTS)):
                tables["fronts"] = read_csv(path)
            log_tables(report.name, folder, tables, plots)
