"""Every command and every method, on made-up tables: `python -m benchmarks.own_tables KIND`.

`wide` takes 5,000 and 50,000 rows of 50 columns through each command, with every method and control. `large`
takes 100,000 and 1,000,000 through one method. `deploy` certifies on 90,000 and predicts 1,000,000.
`columns` times reading and `compare` on up to 5,000 columns.
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.measure import measure
from fairbench.data.reading.task import Request
from fairbench.data.reading.task_reader import read_task
from fairbench.results.store import read_results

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
    others = ",".join(f"fairbench.methods.{name}" for name in ("CVAE", "VFAE", "LNTL", "FairLearn"))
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


def deploy(table: Path, out: Path) -> Iterator[tuple[str, tuple[object, ...]]]:
    yield "compare --certify 0.05", ("compare", table, *LABELS, "--certify=0.05", "--out", out)
    write_table(new := table.with_name("new.csv"), 1_000_000)
    for method, run in read_results(out).set_index("method")["run"].drop("fare").items():
        yield f"predict of a million by {method}", ("predict", out / run, new, "--out", out / "decisions.csv")


def columns() -> None:
    """Reading is linear if four times the cells take about four times as long."""
    generator, first = np.random.default_rng(0), None
    for rows, width in ((400, 500), (400, 2000), (1600, 500), (400, 5000 - 2)):
        with tempfile.TemporaryDirectory() as name:
            numbers = {f"gene {index}": generator.normal(size=rows).round(4) for index in range(width)}
            labels = {
                "group": generator.integers(2, size=rows),
                "outcome": numbers["gene 0"] > numbers["gene 1"],
            }
            csv.write_csv(pa.table(numbers | labels), path := Path(name) / "table.csv")
            start = time.perf_counter()
            read_task(Request(str(path), "outcome", ["group"]))
            reading = time.perf_counter() - start
            first = first or reading
            taken = measure(
                "-m", "fairbench", "compare", path, *LABELS, "--methods=erm", "--out", Path(name) / "out"
            )
        print(
            f"{rows:,} rows by {width:,} columns: reading {reading:.1f} s, "
            f"{reading / first:.1f} times the first; compare {taken.seconds:.1f} s",
            flush=True,
        )


def every_command(kind: str) -> None:
    kinds = {
        "wide": (wide, (5000, 50_000)),
        "large": (large, (100_000, 1_000_000)),
        "deploy": (deploy, (90_000,)),
    }
    commands, sizes = kinds[kind]
    for rows in sizes:
        with tempfile.TemporaryDirectory() as name:
            write_table(Path(name) / "table.csv", rows)
            for work, args in commands(Path(name) / "table.csv", Path(name) / "out"):
                taken = measure("-m", "fairbench", *args)
                print(f"{work}, {rows:,} rows: {taken.seconds:.1f} s, {taken.total_mb:,.0f} MB", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "columns":
        columns()
    else:
        every_command(sys.argv[1])
