"""The whole Adult column of Table 1 from nothing: `python -m benchmarks.adult_column NEW_FOLDER`."""

import sys
from pathlib import Path

from benchmarks.measure import measure, show

if __name__ == "__main__":
    out = Path(sys.argv[1])
    if out.exists():
        raise SystemExit(f"{out} exists, and its finished runs would be skipped.")
    result = measure("-m", "fairbench", "reproduce", "table1", "--datasets=adult", "--out", out)
    show("all rows, with the report", result.seconds, 300, "s")
    show("first row", result.first_line_seconds, 60, "s")
    show("largest process", result.peak_mb, 2000, "MB")
