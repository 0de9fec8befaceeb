"""The files of a run folder, and the record in `metrics.json`. `docs/commands.md` gives the format."""

import hashlib
import json
from pathlib import Path
from typing import Any

from fairbench.errors import DamagedFileError, FairbenchError
from fairbench.files import write_text

FORMAT = 2
EVALUATION = 2
"""Raise this when the same weights would get other figures. `fit` then scores finished runs again."""

CONFIG = "config.yaml"
CHECKPOINT = "last.ckpt"
METRICS = "metrics.json"
PREDICTIONS = "predictions.csv"
FIGURES = "figures"

VIEWS = ("z_y", "z_s", "x_y", "x_s")
VIEW_METRICS = ("acc", "dp", "nmi", "leakage")
"""Under the three-way protocol the INN's record has these for each view, as `z_s_acc` and so on."""

Record = dict[str, Any]


def digest(value: Any) -> str:
    """A short, stable hash of plain values."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def write_record(folder: Path, record: Record) -> None:
    write_text(folder / METRICS, json.dumps({"format": FORMAT, **record}, indent=1, allow_nan=False) + "\n")


def read_record(folder: Path) -> Record | None:
    """The record of a finished run, or None if the run has not finished."""
    record = read_versioned(folder / METRICS)
    return record and {"evaluation": 1} | record


def read_versioned(path: Path) -> dict[str, Any] | None:
    if not path.is_file():
        return None
    try:
        record = json.loads(path.read_bytes())
        version = record["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedFileError(f"{path} is damaged, or is not a fairbench record ({error}).") from error
    if version > FORMAT:
        raise FairbenchError(f"{path} has format {version}, from a newer fairbench. Upgrade to read it.")
    return record
