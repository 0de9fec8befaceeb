"""Shows a command's progress and its tables."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rich.console import Console

from fairbench.execution.batch import Ended
from fairbench.experiments.command import Screen
from fairbench.report.layout import Table, terminal

if TYPE_CHECKING:
    from fairbench.report.build import Report


class Terminal(Screen):
    def __init__(self) -> None:
        # Text is never read as markup, and a pipe or a log file has no width to fit.
        width = None if sys.stdout.isatty() else 160
        self.console = Console(markup=False, highlight=False, emoji=False, width=width)

    def say(self, text: str) -> None:
        self.console.print(text, soft_wrap=True)

    def table(self, table: Table) -> None:
        self.console.print(terminal(table, self.console.width))

    def report(self, report: "Report") -> None:
        self.say("")
        for part in report.parts:
            if not part.is_detail:
                self.table(part.table)
        for text in report.guide:
            self.console.print(text, style="dim")
        for text in report.verdict or report.findings:
            self.console.print("\n" + text, style="bold")

    def watch(self, runs: Iterable[Ended], count: int) -> Iterator[Ended]:
        """A line for each run, above a progress bar."""
        from rich.progress import (
            BarColumn,
            MofNCompleteColumn,
            Progress,
            TimeElapsedColumn,
            TimeRemainingColumn,
        )

        columns = (BarColumn(), MofNCompleteColumn(), "runs,", TimeElapsedColumn(), "so far,")
        # Runs end minutes apart, so the estimate needs a long memory.
        with Progress(
            *columns,
            TimeRemainingColumn(),
            "left",
            console=self.console,
            transient=True,
            speed_estimate_period=7200,
        ) as progress:
            task = progress.add_task("", total=count)
            for done, run in enumerate(runs, 1):
                self.say(f"[{done}/{count}] {run}{' (finished earlier)' if run.reused else ''}")
                if run.reused:  # These take no time, and must not count towards the speed.
                    progress.reset(task, completed=done)
                else:
                    progress.advance(task)
                yield run
