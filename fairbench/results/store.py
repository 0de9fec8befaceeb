"""`results.csv`: one row a run."""

import csv
import io
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from fairbench.catalog.metrics import HEADLINE, RECOVERY
from fairbench.errors import UNFIT, DamagedFileError, FairbenchError
from fairbench.files import write_text
from fairbench.results import records
from fairbench.results.records import Metrics, Record

RESULTS = "results.csv"
TRIALS = "trials.csv"

LEADING = ["dataset", "method", "seed", "profile", "run", "status", "acc", "eod", "dp", "leakage"]
TRANSFER, TRANSFER_MAJORITY = "transfer_acc:", "transfer_majority_acc:"
BIASES = ["sigma", "eta"]
VALIDATED = [
    *HEADLINE,
    "majority_acc",
    "balanced_acc",
    "weighted_acc",
    "weighted_majority_acc",
    "expected_dp",
    "mlp_acc",
    *RECOVERY[:2],
]
"""The metrics that a choice may read, each from its column `val_NAME`."""
FAILED = "failed: "
NO_RESULT = (FAILED, UNFIT)


def row_of(record: Record, split: str) -> dict[str, Any]:
    """A record, flat. The plain metric columns are those of `split`."""
    metrics = dict(record.metrics(split))
    counts: dict[str, str] = {
        name: json.dumps(metrics.pop(name), separators=(",", ":"))
        for name in ("level_counts", "counts")
        if name in metrics
    }
    for label, scores in metrics.pop("transfer", {}).items():
        metrics |= {TRANSFER + label: scores["acc"], TRANSFER_MAJORITY + label: scores["majority_acc"]}
    kept = [*VALIDATED, *RECOVERY, "status"]
    validation = {f"val_{name}": record.val[name] for name in kept if name in record.val}
    return {
        **{key: getattr(record, key) for key in ("dataset", "method", "seed")},
        **metrics,
        "split": split,
        **(validation if split == "test" else {}),
        **asdict(record.model),
        **record.data,
        **{
            key: getattr(record, key)
            for key in ("setting", "device", "devices", "threads", "precision", "seconds")
        },
        **counts,
    }


def as_judged(runs: pd.DataFrame) -> pd.DataFrame:
    """Where a task has a threshold of its own, its weighted accuracy stands for the accuracy."""
    names = {name.replace("weighted_", ""): name for name in runs if "weighted_" in name}
    return runs.assign(**{plain: runs[name].fillna(runs[plain]) for plain, name in names.items()})


def headline(metrics: Metrics, prefix: str = "") -> str:
    """One run's main metrics on a line."""
    parts = [
        f"{prefix}{name} " + ("undefined" if metrics[name] is None else f"{metrics[name]:.4f}")
        for name in HEADLINE + RECOVERY
        if name in metrics
    ]
    return "  ".join(parts if metrics["status"] == "ok" else [*parts, metrics["status"]])


def frame_of(rows: list[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    return frame.reindex(columns=[*LEADING, *(name for name in frame if name not in LEADING)])


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    write_text(path, frame.to_csv(index=False, float_format="%.10g", lineterminator="\n"))


def read_csv(path: Path) -> pd.DataFrame:
    types = dict.fromkeys(("dataset", "method", "profile", "run", "setting"), "object")
    types |= dict.fromkeys((*HEADLINE, *RECOVERY, "majority_acc", "noise_floor"), "float")
    types |= dict.fromkeys(("train_rows", "val_rows", "test_rows"), "float")
    content = path.read_bytes()
    lines = content.decode(errors="replace").split("\n")
    first, last = (next(csv.reader([line]), []) for line in (lines[0], lines[-1]))
    if not content or 0 < len(last) < len(first):
        raise DamagedFileError(f"{path} is cut off. Delete it, and its command makes it anew from the runs.")
    try:
        return pd.read_csv(io.BytesIO(content), dtype=types, keep_default_na=False, na_values=[""])
    except ValueError as error:
        raise FairbenchError(f"{path} cannot be read as fairbench wrote it: {error}") from error


def add_rows(folder: Path, rows: list[dict[str, Any]], key: list[str]) -> None:
    """Put rows in `results.csv`, each in place of the one that agrees with it on `key` and on the seed.

    Other seeds of a superseded setting leave too, so that no mean mixes two settings. Their run folders
    stay. A failure never displaces a result.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        earlier = read_csv(folder / RESULTS).to_dict("records") if (folder / RESULTS).exists() else []
        if others := {row["table"] for row in earlier} - {row["table"] for row in rows}:
            raise FairbenchError(f"{folder} holds the results of {others.pop()}. Choose another --out.")
        entries: dict[tuple[Any, ...], dict[int, dict[str, Any]]] = {}
        for row in [*earlier, *rows]:
            entry = entries.setdefault(tuple(None if pd.isna(row.get(k)) else row[k] for k in key), {})
            results = {seed: old for seed, old in entry.items() if not failed(old)}
            if failed(row) and row["seed"] in results:
                continue
            if not failed(row) and any(old["setting"] != row["setting"] for old in results.values()):
                for seed in results:
                    del entry[seed]
            entry[row["seed"]] = row
        frame = frame_of([row for entry in entries.values() for row in entry.values()])
        write_csv(frame.sort_values([*(name for name in key if name in frame), "seed"]), folder / RESULTS)


def failed(row: dict[str, Any]) -> bool:
    return row["status"].startswith(NO_RESULT)


def read_results(folder: Path) -> pd.DataFrame:
    """The folder's `results.csv` or, where there is none, a row for each run that `fit` left below it."""
    if (folder / RESULTS).exists():
        frame = read_csv(folder / RESULTS)
        if missing := [name for name in [*LEADING, "table"] if name not in frame]:
            raise FairbenchError(f"{folder / RESULTS} lacks the columns {', '.join(missing)}.")
        if frame.empty:
            raise FairbenchError(f"{folder / RESULTS} has no rows.")
        return frame
    found = {path.parent: records.read_record(path.parent) for path in sorted(folder.rglob(records.METRICS))}
    finished = {run: record for run, record in found.items() if record}
    if not finished:
        raise FairbenchError(f"There is no {RESULTS} in {folder}, and no finished run below it.")
    split = "test" if all(record.test for record in finished.values()) else "val"
    frame = frame_of(
        [
            row_of(record, split) | {"run": run.relative_to(folder).as_posix()}
            for run, record in finished.items()
        ]
    )
    frame = frame.drop_duplicates(["setting", "method", "seed"])
    entries = frame.groupby(["dataset", "method", *frame.columns.intersection(BIASES)], dropna=False)
    several = entries["setting"].transform("nunique") > 1
    frame["method"] = frame["method"].mask(several, frame["method"] + " " + frame["setting"].str[:6])
    return frame.assign(profile="custom", table="runs")
