"""The account of how a user's file was read, which a comparison's folder keeps beside its records."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from fairbench import records
from fairbench.files import write_text
from fairbench.report.layout import Cell, Table

COMPARE, AUDIT = "compare", "audit"
ACCOUNT = "comparison.json"
REFERENCE = "erm"
AUDITED = "codes"
SHOWN_COLUMNS = 200


@dataclass(frozen=True)
class Account:
    file: str
    fingerprint: str
    """Of the task. Rows of `results.csv` belong together only while it stays the same."""
    target: str
    sensitive: str
    classes: dict[str, int]
    """The rows of each, in the order in which records number them."""
    groups: dict[str, int]
    columns: dict[str, list[str]]
    """The kind of each, and a note."""
    skipped: dict[str, int]
    warnings: list[str]
    goal: str
    """The metric to lower."""
    tolerance: float
    """The most accuracy to give for it."""

    @property
    def positive(self) -> str | None:
        """Of two classes, the one whose TPR, FPR and rate of predictions are reported."""
        return list(self.classes)[1] if len(self.classes) == 2 else None

    @classmethod
    def read(cls, folder: Path) -> "Account | None":
        stored = records.read_versioned(folder / ACCOUNT)
        return stored and cls(**{key: value for key, value in stored.items() if key != "format"})  # type: ignore[return-value]

    def write(self, folder: Path) -> None:
        write_text(folder / ACCOUNT, json.dumps({"format": records.FORMAT, **asdict(self)}, indent=1) + "\n")

    def gap(self, runs: pd.DataFrame) -> str:
        """The goal, or DP if that is EOD and these rows leave it undefined."""
        return (
            "dp" if self.goal == "eod" and runs.filter(["eod", "val_eod"]).isna().all().any() else self.goal
        )

    def table(self) -> Table:
        def counted(rows: dict[str, int]) -> str:
            return "; ".join(f"{name} ({count:,})" for name, count in rows.items())

        columns = list(self.columns.items())
        if len(columns) > SHOWN_COLUMNS:  # Embeddings, most likely.
            columns = [(name, read) for name, read in columns if read[0] != "numbers"][:SHOWN_COLUMNS]
        unlisted = len(self.columns) - len(columns)
        return Table(
            f"How {self.file} was read: {sum(self.classes.values()):,} rows",
            ["Column", "Read as", "Note"],
            [[[Cell(name), *map(Cell, read)] for name, read in columns]],
            [
                *[f"{unlisted:,} more columns are listed in {ACCOUNT}."] * bool(unlisted),
                f"Classes of {self.target}: {counted(self.classes)}.",
                *(
                    [f"The positive class is {self.positive}. --positive chooses the other."]
                    if self.positive
                    else []
                ),
                f"Groups of {self.sensitive}: {counted(self.groups)}.",
                *(f"Left out {count:,} row(s): {reason}." for reason, count in self.skipped.items()),
                *self.warnings,
            ],
            prose=True,
        )
