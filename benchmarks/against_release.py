"""Whole commands against the last release, which is unpacked from git beside this checkout's Python.

`compare-credit` needs `$FAIRBENCH_CREDIT`, the path of UCI's "default of credit card clients" as a CSV with
the columns DEFAULT and SEX. `image-run` needs UTKFace.
"""

import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import own_tables
from benchmarks.measure import ROOT, Measured, Timing, measure
from fairbench.catalog.entries import datasets
from fairbench.data.fetch import is_present
from fairbench.results.selection import run_folder
from fairbench.results.store import read_results

RELEASE = "fc092d5"
RELEASED_ROWS = (
    "fades,gvae,ffvae,odvae,fairdisco,fairfactorvae,inn,fades-plus,"
    "erm,reweighting,leace,boosting,boosting-thresholded,majority"
)
"""Those of the release's `compare`. Both sides run the same."""
CREDIT = os.environ.get("FAIRBENCH_CREDIT")

Command = Callable[..., Measured]


def image_run(fairbench: Command, out: Path) -> Measured:
    """Both sides run the release's settings."""
    config = out.with_suffix(".yaml")
    config.write_bytes(
        subprocess.check_output(["git", "-C", ROOT, "show", f"{RELEASE}:configs/utkface/fades.yaml"])
    )
    fit = ("fit", f"--config={config}", "--trainer.enable_progress_bar=false")
    # Each side decodes the images once, into a cache of its own.
    fairbench(*fit, f"--trainer.default_root_dir={out.parent / 'warm-up'}", "--model=Majority")
    return fairbench(*fit, f"--trainer.default_root_dir={out}")


def adult_column(fairbench: Command, out: Path) -> Measured:
    methods = f"--methods={RELEASED_ROWS},fades-plus-parity,fades-ablated"
    return fairbench("reproduce", "table1", "--datasets=adult", methods, "--seeds=2", "--out", out)


def compare_credit(fairbench: Command, out: Path) -> Measured:
    task = ("--target=DEFAULT", "--sensitive=SEX", f"--methods={RELEASED_ROWS}")
    return fairbench("compare", Path(CREDIT).absolute(), *task, "--out", out)


def compare_million(fairbench: Command, out: Path) -> Measured:
    own_tables.write_table(table := out.with_suffix(".csv"), 1_000_000)
    return fairbench("compare", table, *own_tables.LABELS, "--methods=fades", "--out", out)


def transform_ten(fairbench: Command, out: Path) -> Measured:
    """The fastest of five."""
    table, ten = out.with_name("table.csv"), out.with_name("ten.csv")
    own_tables.write_table(table, 1000)
    ten.write_text("".join(table.read_text().splitlines(keepends=True)[:11]))
    fairbench("compare", table, *own_tables.LABELS, "--methods=erm", "--out", out)
    command = ("transform", run_folder(out), ten, "--out", out / "codes.csv")
    return min((fairbench(*command) for _ in range(5)), key=lambda taken: taken.seconds)


WORKS = {
    "image-run": image_run,
    "adult-column": adult_column,
    "compare-credit": compare_credit,
    "compare-million": compare_million,
    "transform-ten": transform_ten,
}


def available() -> list[str]:
    has_data = {"image-run": is_present(datasets()["utkface"]), "compare-credit": bool(CREDIT)}
    return [work for work in WORKS if has_data.get(work, True)]


def run_side(work: str, checkout: Path) -> tuple[Measured, str]:
    """Its time, and the mean accuracy and EOD of its runs."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        taken = WORKS[work](lambda *args: measure("-m", "fairbench", *args, checkout=checkout), out)
        means = read_results(out)[["acc", "eod"]].mean()
    return taken, f"{means['acc']:.4f}/{means['eod']:.3f}"


def timed(work: str) -> Timing:
    with tempfile.TemporaryDirectory() as released:
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE])
        subprocess.run(["tar", "-x", "-C", released], input=archive, check=True)
        (before, old), (now, new) = run_side(work, Path(released)), run_side(work, ROOT)
    return Timing(
        work, before.seconds, now.seconds, before.total_mb, now.total_mb, f"Acc/EOD {old} and {new}"
    )
