"""The account of how a user's file was read, which a comparison's folder keeps beside its records."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from fairbench.catalog.metrics import EVEN
from fairbench.files import write_text
from fairbench.results import records

COMPARE, AUDIT = "compare", "audit"
ACCOUNT = "comparison.json"
AUDITED = "codes"
SEARCH = "search"
"""The folder of a comparison's search, with its own `results.csv` and its fronts."""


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
    threshold: float = EVEN
    proxies: dict[str, float] = field(default_factory=dict)
    """The AUC for s of the inputs that have the highest."""
    command: str = ""
    file_hash: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    certificate: dict[str, Any] = field(default_factory=dict)
    """Under `--certify`: its `limit`, its `candidates` in their order, and how many `passed`."""

    @property
    def measure(self) -> str:
        return "accuracy" if self.threshold == EVEN else "weighted accuracy"

    @property
    def positive(self) -> str | None:
        """Of two classes, the one whose TPR, FPR and rate of predictions are reported."""
        return list(self.classes)[1] if len(self.classes) == 2 else None

    @classmethod
    def read(cls, folder: Path) -> "Account | None":
        stored = records.read_versioned(folder / ACCOUNT)
        return None if stored is None else cls(**stored)

    def write(self, folder: Path) -> None:
        write_text(folder / ACCOUNT, json.dumps({"format": records.FORMAT, **asdict(self)}, indent=1) + "\n")

    def gap(self, runs: pd.DataFrame) -> str:
        """The goal, or DP if that is EOD and these rows leave it undefined."""
        return (
            "dp" if self.goal == "eod" and runs.filter(["eod", "val_eod"]).isna().all().any() else self.goal
        )
