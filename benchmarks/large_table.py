"""`compare` with one method, and `transform`, on made-up tables of 50 columns.

`python -m benchmarks.large_table [ROWS ...]`, by default 100,000 and 1,000,000.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.measure import measure


def write_table(path: Path, rows: int) -> None:
    """37 numeric columns, 10 of a few categories, one of up to 100,000, and the two labels."""
    generator = np.random.default_rng(0)
    s, numbers = generator.integers(2, size=rows), generator.normal(size=(37, rows))
    numbers[:5] += s
    y = numbers[3:9].sum(0) + generator.normal(size=rows) > 1.5
    columns = {f"number {index}": values.round(4) for index, values in enumerate(numbers)}
    for index, size in enumerate([*range(3, 13), min(100_000, rows // 10)]):
        names = np.array([f"kind {value}" for value in range(size)])
        columns[f"category {index}"] = names[generator.integers(size, size=rows)]
    csv.write_csv(pa.table(columns | {"group": np.array(["a", "b"])[s], "outcome": y}), path)


if __name__ == "__main__":
    for rows in map(int, sys.argv[1:] or (100_000, 1_000_000)):
        with tempfile.TemporaryDirectory() as name:
            table, out, codes = (Path(name) / part for part in ("table.csv", "out", "codes.csv"))
            write_table(table, rows)
            task = (table, "--target=outcome", "--methods=fades", "--out", out)
            commands = {
                "compare": ("compare", *task, "--sensitive=group"),
                "transform": ("transform", out, table, "--out", codes),
            }
            for work, args in commands.items():
                taken = measure("-m", "fairbench", *args)
                print(f"{work}, {rows:,} rows: {taken.seconds:.0f} s, {taken.total_mb:,.0f} MB", flush=True)
            refused = measure("-m", "fairbench", "compare", *task, "--sensitive=category 10", status=1)
            print(f"refusing too many groups, {rows:,} rows: {refused.seconds:.1f} s", flush=True)
