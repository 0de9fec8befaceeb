"""Reads a run's `predictions.csv`."""

import io
from pathlib import Path

import pandas as pd

from fairbench.errors import DamagedFileError


def read_predictions(path: Path, rows: int | None = None) -> pd.DataFrame:
    """`y`, `s`, `prediction` and, if rows belong together, `unit`. `rows` is how many it must have."""
    content = path.read_bytes()
    lines = content.count(b"\n") - 1
    if not content.endswith(b"\n") or lines < 1 or rows not in (None, lines):
        raise DamagedFileError(f"{path} is cut off. Run its command again, and it is made anew.")
    columns = [
        "y",
        "s",
        "prediction",
        *(["unit"] if content.partition(b"\n")[0].strip().endswith(b"unit") else []),
    ]
    try:
        return pd.read_csv(io.BytesIO(content), usecols=columns, dtype="int64", engine="pyarrow")
    except (ValueError, KeyError) as error:
        raise DamagedFileError(f"{path} is damaged. Run its command again, and it is made anew.") from error
