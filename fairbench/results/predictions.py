"""Reads a run's `predictions.csv`."""

import io
from pathlib import Path

import pandas as pd

from fairbench.errors import DamagedFileError

PREDICTED = ["prediction", "score"]
"""The columns that `predict` writes."""
OPTIONAL = {"score_1": "float64", "weight": "float64", "unit": "int64"}


def read_predictions(path: Path, rows: int | None = None) -> pd.DataFrame:
    """`y`, `s`, `prediction` and those of the `OPTIONAL` that it has. `rows` is how many it must have."""
    content = path.read_bytes()
    lines = content.count(b"\n") - 1
    if not content.endswith(b"\n") or lines < 1 or rows not in (None, lines):
        raise DamagedFileError(f"{path} is cut off. Run its command again, and it is made anew.")
    heading = content.partition(b"\n")[0].decode(errors="replace").strip().split(",")
    types = dict.fromkeys(("y", "s", "prediction"), "int64")
    types |= {name: kind for name, kind in OPTIONAL.items() if name in heading}
    try:
        return pd.read_csv(io.BytesIO(content), usecols=list(types), dtype=types, engine="pyarrow")
    except (ValueError, KeyError) as error:
        raise DamagedFileError(f"{path} is damaged. Run its command again, and it is made anew.") from error
