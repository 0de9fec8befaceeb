"""`make benchmark`: the authors' way and ours in turn, each in a process of its own.

`python -m benchmarks.speed [WORK ...] [FLAG ...]`. Flags of `fit`, such as `--compile`, go to our side.
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measure import Measured, measure
from fairbench.files import write_text
from fairbench.machine import gpus

OUT = Path("runs/benchmark/speed.csv")
STEPS = ("fades-step-cmnist", "fades-step-adult", "fades-step-resnet", "fairdisco-epoch")
TO_RESULT = "fades-to-table2"
FULL_CARD = {"fades-runs-adult": ("table1", "adult"), "fades-runs-cmnist": ("table2", "cmnist")}

AUTHORS_EPOCHS = 101
PUBLISHED = {"digit_acc": 0.9346, "color_acc": 0.9531}
CARD_RUNS = 32


def side(work: str, name: str, *flags: str) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    result = measure("-m", "benchmarks.steps", work, name, *flags)
    return float(result.lines[-1]), result.peak_mb


def command(*args: object) -> Measured:
    return measure("-m", "fairbench", *args)


def to_result(flags: list[str]) -> tuple[float, float, float, float]:
    """The authors' epochs, scaled up from two, against our whole command with its start-up and its probe."""
    seconds, memory = side("fades-epoch-cmnist", "baseline")
    with tempfile.TemporaryDirectory() as out:
        quiet = (f"--trainer.default_root_dir={out}", "--trainer.enable_progress_bar=false")
        ours = command("fit", "--config=configs/cmnist/fades.yaml", *quiet, *flags)
        reached = json.loads(next(Path(out).rglob("metrics.json")).read_bytes())["test"]
    for name, published in PUBLISHED.items():
        verdict = "reaches" if reached[name] >= published else "MISSES"
        print(f"  {name} {reached[name]:.4f} {verdict} the published {published}")
    return AUTHORS_EPOCHS * seconds, memory, ours.seconds, ours.peak_mb


def full_card(work: str, flags: list[str]) -> tuple[float, float, float, float]:
    """Seconds a run of 20 epochs: the baseline's training alone, against our whole runs, many at once."""
    table, dataset = FULL_CARD[work]
    seconds, memory = side(f"fades-epoch-{dataset}", "baseline")
    with tempfile.TemporaryDirectory() as out:
        options = (f"--datasets={dataset}", "--methods=fades", f"--seeds={CARD_RUNS}", "--out", out)
        ours = command("reproduce", table, *options, *(f"--set={flag}" for flag in flags))
    return 20 * seconds, memory, ours.seconds / CARD_RUNS, ours.peak_mb


if __name__ == "__main__":
    flags = [arg if "=" in arg else f"{arg}=true" for arg in sys.argv[1:] if arg.startswith("--")]
    works = [arg for arg in sys.argv[1:] if not arg.startswith("--")]
    rows = []
    for work in works or [*STEPS, TO_RESULT, *(FULL_CARD if gpus() else ())]:
        if work in STEPS:
            figures = (*side(work, "baseline"), *side(work, "ours", *flags))
        else:
            figures = to_result(flags) if work == TO_RESULT else full_card(work, flags)
        baseline_s, baseline_mb, ours_s, ours_mb = figures
        rows.append((work, baseline_s, ours_s, baseline_s / ours_s, baseline_mb, ours_mb))
        print(
            "{}: {:.4g} s against our {:.4g} s, {:.1f}x; peak memory {:,.0f} and {:,.0f} MB".format(*rows[-1])
        )
        frame = pd.DataFrame(
            rows, columns=["work", "baseline_s", "ours_s", "ratio", "baseline_mb", "ours_mb"]
        )
        write_text(OUT, frame.to_csv(index=False, float_format="%.5g"))
