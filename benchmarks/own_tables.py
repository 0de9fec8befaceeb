"""Every command and every method, on made-up tables of 50 columns.

`python -m benchmarks.own_tables wide` takes 5,000 and 50,000 rows through each command, with every method and
control. `python -m benchmarks.own_tables large` takes 100,000 and 1,000,000 through one method.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.measure import measure
from fairbench.report.results import read_results

LABELS = ("--target=outcome", "--sensitive=group")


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


def wide(table: Path, out: Path) -> Iterator[tuple[str, tuple[object, ...]]]:
    others = ",".join(f"fairbench.methods.{name}" for name in ("CVAE", "VFAE", "LNTL", "FairLearn", "Naive"))
    yield "compare", ("compare", table, *LABELS, f"--methods=all,{others}", "--out", out)
    results = read_results(out).set_index("method")
    print("  each run, on one core, in seconds:", results["seconds"].to_dict())
    run, codes = out / results["run"]["fades"], out / "codes.csv"
    config, again = run / "config.yaml", f"--trainer.default_root_dir={out / 'again'}"
    yield "fit", ("fit", "--config", config, again)
    yield "test", ("test", "--config", config, "--ckpt_path", run / "last.ckpt")
    search = {
        "method": "grid",
        "command": ["fit", f"--config={config}"],
        "parameters": {"model.beta": {"values": [0, 1]}},
    }
    (out / "sweep.yaml").write_text(json.dumps(search))
    yield "sweep of two settings", ("sweep", out / "sweep.yaml", "--out", out / "sweep")
    yield "transform", ("transform", run, table, "--out", codes, "--keep=outcome,group")
    yield "audit", ("audit", codes, *LABELS, "--out", out / "audit")
    yield "report", ("report", out)


def large(table: Path, out: Path) -> Iterator[tuple[str, tuple[object, ...]]]:
    yield "compare", ("compare", table, *LABELS, "--methods=fades", "--out", out)
    yield "transform", ("transform", out, table, "--out", out / "codes.csv")
    refused = measure("-m", "fairbench", "compare", table, LABELS[0], "--sensitive=category 10", status=1)
    print(f"  too many groups are refused in {refused.seconds:.1f} s")


if __name__ == "__main__":
    commands, sizes = {"wide": (wide, (5000, 50_000)), "large": (large, (100_000, 1_000_000))}[sys.argv[1]]
    for rows in sizes:
        with tempfile.TemporaryDirectory() as name:
            write_table(Path(name) / "table.csv", rows)
            for work, args in commands(Path(name) / "table.csv", Path(name) / "out"):
                taken = measure("-m", "fairbench", *args)
                print(f"{work}, {rows:,} rows: {taken.seconds:.1f} s, {taken.total_mb:,.0f} MB", flush=True)
