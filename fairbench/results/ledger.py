"""A search's `results.csv`: a row for each trial and seed, from which alone the search can resume."""

import json
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fairbench.catalog.cards import Settings
from fairbench.catalog.metrics import HEADLINE
from fairbench.results.store import FAILED, RESULTS, VALIDATED, failed, frame_of, read_csv, write_csv

EARLIER = "earlier"
SAVE_SECONDS = 2.0


class Key(NamedTuple):
    dataset: str
    method: str
    number: int
    """Of the trial."""
    length: float
    """The share of the training steps."""
    seed: int


def rows_in(folder: Path) -> list[dict[str, Any]]:
    return read_csv(folder / RESULTS).to_dict("records") if (folder / RESULTS).exists() else []


class Ledger:
    """Its user must hold the folder's lock."""

    def __init__(self, folder: Path, rows: Iterable[dict[str, Any]] = ()) -> None:
        self.folder = folder
        self.rows = {Key(*(row[name] for name in Key._fields)): row for row in rows}
        self.bases: dict[tuple[str, str], str] = {}
        self.tried: set[tuple[Key, str]] = set()
        self.saved_at = 0.0

    def restart_unless(self, dataset: str, method: str, basis: str) -> Path | None:
        """Rows of other data, code or settings move to the file that this returns."""
        self.bases[dataset, method] = basis
        stale = [
            key for key, row in self.rows.items() if key[:2] == (dataset, method) and row["basis"] != basis
        ]
        if not stale:
            return None
        moved = [self.rows.pop(key) for key in stale]
        moved = [row | {"run": f"../{row['run']}"} if pd.notna(row.get("run")) else row for row in moved]
        write_csv(frame_of([*rows_in(self.folder / EARLIER), *moved]), self.folder / EARLIER / RESULTS)
        self.save()
        return self.folder / EARLIER / RESULTS

    def settings(self, dataset: str, method: str) -> dict[int, Settings]:
        return {
            key.number: json.loads(row["trial"])
            for key, row in self.rows.items()
            if key[:2] == (dataset, method)
        }

    def lacks(self, key: Key, split: str) -> bool:
        """Each command tries a failed run once more."""
        row = self.rows.get(key)
        if row is None or row["status"].startswith(FAILED):
            return (key, split) not in self.tried
        return split == "test" and row.get("split") == "val" and (key, split) not in self.tried

    def add(self, key: Key, split: str, row: dict[str, Any]) -> None:
        """Validation metrics stay as they were when the choice was made, whatever a later run gives."""
        self.tried |= {(key, "val"), (key, split)}
        earlier = self.rows[key] if key in self.rows and not failed(self.rows[key]) else None
        if split == "test" and failed(row) and earlier:
            return
        is_plain = split == "val" or failed(row)
        validated = {
            f"val_{name}": row.get(name) if is_plain else (earlier or row).get(f"val_{name}")
            for name in ("status", *VALIDATED)
        }
        validated = {
            name: value for name, value in validated.items() if pd.notna(value) or name[4:] in HEADLINE
        }
        self.rows[key] = row | key._asdict() | validated | {"basis": self.bases.get(key[:2])}
        if time.monotonic() - self.saved_at > SAVE_SECONDS:
            self.save()

    def frame(self, keys: Iterable[Key] | None = None) -> pd.DataFrame:
        return frame_of([self.rows[key] for key in (sorted(self.rows) if keys is None else keys)])

    def save(self) -> None:
        if self.rows:
            write_csv(self.frame(), self.folder / RESULTS)
        else:
            (self.folder / RESULTS).unlink(missing_ok=True)
        self.saved_at = time.monotonic()
