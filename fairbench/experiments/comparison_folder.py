"""A comparison's output folder, which holds one task's tables at a time and never loses another's."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fairbench.data.reading.task import Request
from fairbench.errors import FairbenchError
from fairbench.files import locked
from fairbench.results.account import ACCOUNT, SEARCH, Account
from fairbench.results.fronts import DIFFERENCES, FRONTS
from fairbench.results.ledger import EARLIER
from fairbench.results.ownership import REPORT, require_own, require_replaceable
from fairbench.results.store import NO_RESULT, RESULTS, TRIALS, read_csv, write_csv

TABLES = (*(f"{SEARCH}/{name}" for name in (RESULTS, DIFFERENCES, FRONTS)), TRIALS, RESULTS)


def copy_tables(source: Path, target: Path) -> None:
    """Their paths of run folders are relative, and still lead there."""
    for old, new in ((source / name, target / name) for name in TABLES):
        if old.exists():
            rows = read_csv(old)
            if "run" in rows:
                moved = {run: os.path.relpath(old.parent / run, new.parent) for run in rows["run"].dropna()}
                rows["run"] = rows["run"].map(lambda run, moved=moved: Path(moved[run]).as_posix(), "ignore")
            write_csv(rows, new)


def has_results(folder: Path) -> bool:
    return (folder / RESULTS).exists() and not read_csv(folder / RESULTS)["status"].str.startswith(
        NO_RESULT
    ).all()


@dataclass(frozen=True)
class ComparisonFolder:
    """Run folders go straight to `out`. Tables grow in `pending`, and move to `out` once they stand."""

    out: Path
    table: str
    account: Account
    request: Request
    file_state: tuple[int, ...]
    """That of the data's file before it was read."""

    @property
    def pending(self) -> Path:
        return self.out / ".fairbench-pending"

    def check(self) -> None:
        require_own(self.out, self.table, TRIALS, ACCOUNT)
        require_replaceable(self.out / SEARCH, RESULTS, DIFFERENCES, FRONTS)
        data = Path(self.request.path)
        if any((self.out / name).exists() and data.samefile(self.out / name) for name in (*TABLES, *REPORT)):
            raise FairbenchError(
                f"{data} is the data, which the results would replace. Choose another --out."
            )

    @contextmanager
    def locked(self, say: Callable[[str], None]) -> Iterator[None]:
        self.check()
        with locked(self.out, say):
            try:
                self.check()
                shutil.rmtree(self.pending, ignore_errors=True)
                if self.continues():
                    copy_tables(self.out, self.pending)
                yield
            finally:
                shutil.rmtree(self.pending, ignore_errors=True)

    def continues(self) -> bool:
        """Whether the tables in `out` are of this task."""
        earlier = Account.read(self.out)
        return earlier is not None and earlier.fingerprint == self.account.fingerprint

    def publish(self, stands: bool) -> Path | None:
        """Returns the folder to which another task's tables have moved, if there were any.

        Args:
            stands: Whether the new runs gave a result. If not, they take the place of none.
        """
        if self.request.file_state() != self.file_state:
            raise FairbenchError(f"{self.request.path} changed while it was in use. Run the command again.")
        if not stands and has_results(self.out):
            raise FairbenchError(f"The runs above failed, so the results in {self.out} stay as they were.")
        self.check()
        earlier, archive = Account.read(self.out), None
        if not self.continues():
            if earlier and has_results(self.out):
                archive = self.out / EARLIER / earlier.fingerprint
                copy_tables(self.out, archive)
                earlier.write(archive)
                for path in filter(Path.exists, (self.out / name for name in REPORT)):
                    shutil.copy(path, archive)
            for name in (*TABLES, *reversed(REPORT)):
                (self.out / name).unlink(missing_ok=True)
        self.account.write(self.out)
        copy_tables(self.pending, self.out)
        return archive
