"""`make benchmark`: each baseline and our code in turn, each in a process of its own.

`python -m benchmarks.speed [WORK ...] [FLAG ...]`. By default it runs the rows against the authors' way of
training; `released` stands for those against the last release. Flags of `fit`, such as `--compile`, go to our
side. New rows take the place of old ones in `runs/benchmark/speed.csv`.
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks import against_release
from benchmarks.measure import RECORDS, Timing, measure, usual
from fairbench.files import write_text

OUT = Path("runs/benchmark/speed.csv")
FLOAT32, BFLOAT16 = "--trainer.precision=32-true", "--trainer.precision=bf16-mixed"
STEPS = {
    "fades-step-cmnist": ("fades-step-cmnist", "baseline", FLOAT32),
    "fades-step-cmnist-bfloat16": ("fades-step-cmnist", "baseline", BFLOAT16),
    "fades-step-adult": ("fades-step-adult", "baseline", FLOAT32),
    "fairdisco-epoch": ("fairdisco-epoch", "baseline", FLOAT32),
    "fades-step-resnet": ("fades-step-resnet", "baseline", FLOAT32),
    "resnet-peak": ("fades-step-resnet", "peak", FLOAT32),
    "resnet-peak-bfloat16": ("fades-step-resnet", "peak", BFLOAT16),
}
TO_RESULT = "fades-to-table2"
LENGTHS = (1, 2, 3, 4, 6, 8, 12, 20)
"""Our epochs. The learning rate decays over the whole run, so each is a run of its own."""


def side(work: str, name: str, *flags: str) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    result = measure("-m", "benchmarks.steps", work, name, *flags)
    return float(result.lines[-1]), result.peak_mb


def step(work: str, flags: list[str]) -> Timing:
    name, rival, precision = STEPS[work]
    (baseline_s, baseline_mb), (ours_s, ours_mb) = (
        side(name, rival, precision),
        side(name, "ours", precision, *flags),
    )
    return Timing(work, baseline_s, ours_s, baseline_mb, ours_mb)


def to_result(flags: list[str]) -> Timing:
    """To the best mean of digit and colour recovery, on validation rows, that both sides reach.

    The baseline is the epochs that the authors' recorded curve needs, at today's time of an epoch. Ours is
    the whole `fit` of the shortest run that gets there, with start-up, the probe and the oracles' scoring.
    """
    curve = pd.read_csv(RECORDS / "authors-curve.csv")
    runs = []
    for epochs in LENGTHS:
        with tempfile.TemporaryDirectory() as out:
            options = (
                f"--trainer.default_root_dir={out}",
                f"--trainer.max_epochs={epochs}",
                "--score_test=false",
            )
            taken = measure(
                "-m",
                "fairbench",
                "fit",
                usual("cmnist", "fades"),
                "--trainer.enable_progress_bar=false",
                *options,
                *flags,
            )
            record = json.loads(next(Path(out).rglob("metrics.json")).read_bytes())
        runs.append((record["val"]["recovery"], epochs, taken))
        if runs[-1][0] >= curve["recovery"].max():
            break
    reached, epochs, taken = max(runs, key=lambda run: run[0])
    level = min(reached, curve["recovery"].max())
    theirs = int(curve.loc[curve["recovery"] >= level, "epoch"].min())
    seconds, memory = side("fades-epoch-cmnist", "baseline", FLOAT32)
    note = f"recovery {level:.4f}: {theirs} epochs against our {epochs}"
    return Timing(TO_RESULT, theirs * seconds, taken.seconds, memory, taken.peak_mb, note)


def save(timing: Timing) -> None:
    rows = pd.read_csv(OUT).to_dict("records") if OUT.exists() else []
    rows = [row for row in rows if row["work"] != timing.work] + [timing._asdict()]
    write_text(OUT, pd.DataFrame(rows).to_csv(index=False, float_format="%.5g"))


if __name__ == "__main__":
    flags = [arg if "=" in arg else f"{arg}=true" for arg in sys.argv[1:] if arg.startswith("--")]
    named = [arg for arg in sys.argv[1:] if not arg.startswith("--")] or [*STEPS, TO_RESULT]
    for work in (
        one for name in named for one in (against_release.available() if name == "released" else [name])
    ):
        if work in against_release.WORKS:
            timing = against_release.timed(work)
        else:
            timing = to_result(flags) if work == TO_RESULT else step(work, flags)
        print(timing, flush=True)
        save(timing)
