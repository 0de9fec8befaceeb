"""Erasers on pretrained features: `python -m benchmarks.erasers`. It resumes.

It needs UTKFace, Dogs and Cats, and `$FAIRBENCH_BIOS`: a CSV of Bias in Bios with the columns hard_text,
profession and gender. `python -m benchmarks.erasers scale` times the fit on made-up rows.
"""

import os
import resource
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

import fairbench
from fairbench.catalog import entries
from fairbench.catalog.metrics import ERASING
from fairbench.data.pretrained.features import Pretrained
from fairbench.data.reading.values import Column
from fairbench.erasure.assessment import Erase, Thirds, assess, leace
from fairbench.evaluation.evaluate import Codes
from fairbench.report.erasure import HEADINGS
from fairbench.report.layout import Cell, Table
from fairbench.report.tables import short
from fairbench.results.ledger import rows_in
from fairbench.results.store import RESULTS, write_csv

OUT = Path("runs/erasers")
IMAGE_MODEL, IMAGE_SIZE = "vit_small_patch14_dinov2.lvd142m", 112
TITLES = {"utkface": "UTKFace", "dogs_cats": "Dogs and Cats", "bios": "Bias in Bios"}
OURS = [("Eraser", strength) for strength in (0.15, ERASING, 0.4)]
DRAWS = {("bios", "balanced"): 3}
"""Of the subsample and its split, where one would have few rows."""
WEIGHTS = {
    "ffvae": (10, 100, 1000),
    "fairdisco": (10, 100, 1000),
    "fairfactorvae": (100, 3000, 100_000),
    "inn": (0.1, 1, 10),
}
"""Of the suite's methods that never see y. All release samples, as the eraser does."""
ROWS = {"natural": [("none", 0), ("LEACE", 0), *OURS]}
ROWS["balanced"] = ROWS["natural"] + [(name, weight) for name in WEIGHTS for weight in WEIGHTS[name]]
ORDER = [name for name, _ in ROWS["balanced"]]


def features(name: str) -> Codes:
    """Each text or image once."""
    if name == "bios":
        table = pd.read_csv(os.environ["FAIRBENCH_BIOS"])
        found = Pretrained.named(None, "text").features(Column(table["hard_text"]).texts())
        y, s = (table[column].factorize(sort=True)[0] for column in ("profession", "gender"))
    else:
        data = entries.import_class(entries.datasets()[name].class_path, "FairDataModule")()
        found = Pretrained.named(IMAGE_MODEL, "images", IMAGE_SIZE).features(pd.Series(data.listed.paths))
        y, s = (data.listed.labels[label].astype(int) for label in (data.target, data.sensitive))
    is_kept = ~found.hashes.duplicated() & found.values.notna().all(axis=1)
    return Codes(found.values.to_numpy(), y, s)[is_kept.to_numpy()]


def divided(rows: Codes, is_balanced: bool, draw: int) -> Thirds:
    generator = np.random.default_rng(draw)
    rows = rows[generator.permutation(len(rows.y))]
    if is_balanced:
        cells = [np.flatnonzero(2 * rows.y + rows.s == cell) for cell in range(4)]
        kept = np.concatenate([own[: min(map(len, cells))] for own in cells])
        rows = rows[generator.permutation(np.sort(kept))]
    half, most = len(rows.y) // 2, int(0.8 * len(rows.y))
    return Thirds(rows[:half], rows[half:most], rows[most:])


def fitted(name: str, weight: float, rows: Codes) -> Erase:
    if name in ("none", "LEACE"):
        return np.asarray if name == "none" else leace(rows)
    if name == "Eraser":
        return fairbench.Eraser(weight).fit(rows.z, sensitive_features=rows.s).transform
    settings = {entries.method(name).dial: weight, "release": "sample", "bins": 0}
    return fairbench.FairEncoder(name, settings).fit(rows.z, sensitive_features=rows.s).transform


def link(rows: Codes) -> dict[str, float]:
    """The AUC for s of y itself, and the best accuracy of any classifier whose decisions say nothing of s."""
    gap = abs(rows.y[rows.s == 1].mean() - rows.y[rows.s == 0].mean())
    return {"leakage_of_y": 0.5 + gap / 2, "ceiling": 1 - gap * min(rows.s.mean(), 1 - rows.s.mean())}


def tables(results: pd.DataFrame) -> Iterator[Table]:
    """Of a rival's three weights, it shows the best by the target's rule, which favours the rival."""
    results = results.groupby(["dataset", "rows", "method", "weight"], sort=False).mean().reset_index()
    results = results.assign(leakage=results[["leakage_own", "leakage_fresh"]].max(axis=1))
    for kind in ("balanced", "natural"):
        sections, notes = [], []
        for name, title in TITLES.items():
            own = results[(results["dataset"] == name) & (results["rows"] == kind)]
            ranked = own.assign(excess=own["leakage"].clip(0.6), loss=-own["acc"]).sort_values(
                ["excess", "loss"]
            )
            own = own.sort_values("method", key=lambda names: names.map(ORDER.index), kind="stable")
            shown = own.drop(ranked.index[ranked["method"].isin(WEIGHTS) & ranked["method"].duplicated()])
            sections.append([])
            for row in shown.to_dict("records"):
                method = entries.method_title(row["method"]) + (
                    f", {row['weight']:g}" if row["weight"] else ""
                )
                figures = ("" if pd.isna(row[key]) else short(row[key]) for key in HEADINGS)
                sections[-1].append(list(map(Cell, (title, method, *figures))))
            first = own.iloc[0]
            notes.append(f"{title}: {first['own_rows']:,.0f} own and {first['test_rows']:,.0f} test rows.")
            if kind == "natural":
                notes[-1] += (
                    f" y itself gives s with an AUC of {short(first['leakage_of_y'])}, and without leakage "
                    f"no accuracy can pass {short(first['ceiling'])}."
                )
        title = "Rows balanced on (y, s)" if kind == "balanced" else "The natural rows"
        yield Table(title, ["Data", "Eraser", *HEADINGS.values()], sections, notes, prose=True)


def scale() -> None:
    generator, eraser = np.random.default_rng(0), fairbench.Eraser()
    for rows in (25_000, 50_000, 100_000):
        s, z = generator.integers(2, size=rows), generator.standard_normal((rows, 768), np.float32)
        z[:, :20] += (
            s[:, None] / 2
        )  # Its variances are nearly equal, so it keeps every component: the slowest case.
        start = time.perf_counter()
        eraser.fit(z, sensitive_features=s)
        seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{rows:,} rows of 768: fit {seconds:.1f} s; the process's peak is {peak:,.0f} MB", flush=True)


def run() -> None:
    results = rows_in(OUT)
    for name in TITLES:
        whole = features(name)
        for kind, draw in ((key, one) for key in ROWS for one in range(DRAWS.get((name, key), 1))):
            rows = divided(whole, kind == "balanced", draw)
            sizes = {"own_rows": len(rows.own.y), "test_rows": len(rows.test.y)} | link(rows.test)
            for method, weight in ROWS[kind]:
                key = {"dataset": name, "rows": kind, "method": method, "weight": weight, "draw": draw}
                if not any(key.items() <= row.items() for row in results):
                    results.append(key | asdict(assess(fitted(method, weight, rows.own), rows)) | sizes)
                    write_csv(pd.DataFrame(results), OUT / RESULTS)


if __name__ == "__main__":
    scale() if sys.argv[1:] == ["scale"] else run()
