"""Times a command as a user would start it."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
RECORDS = ROOT / "benchmarks" / "results"


@dataclass(frozen=True)
class Measured:
    seconds: float
    first_line_seconds: float
    peak_mb: float
    """The resident memory of its largest process."""
    total_mb: float
    """The most that all of its processes held at once, with shared pages counted once. Linux only."""
    lines: list[str]


def held_mb(pid: int) -> float:
    try:
        own = re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())
        children = [
            child
            for path in Path(f"/proc/{pid}/task").glob("*/children")
            for child in path.read_text().split()
        ]
    except OSError:
        return 0
    return (int(own[1]) / 1024 if own else 0) + sum(held_mb(int(child)) for child in children)


def measure(*args: object, status: int = 0, checkout: Path | None = None) -> Measured:
    """Run Python with these arguments, in the folder of a `checkout` if its fairbench is the one to time."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-u", *map(str, args)], cwd=checkout, stdout=subprocess.PIPE, text=True
    )
    assert process.stdout is not None
    totals, ended = [0.0], threading.Event()

    def watch() -> None:
        while not ended.wait(0.5):
            totals.append(held_mb(process.pid))

    threading.Thread(target=watch, daemon=True).start()
    lines = [process.stdout.readline()]
    first = time.perf_counter() - start
    lines += process.stdout
    _, code, usage = os.wait4(process.pid, 0)
    ended.set()
    if os.waitstatus_to_exitcode(code) != status:
        raise SystemExit("".join(lines))
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return Measured(time.perf_counter() - start, first, usage.ru_maxrss / unit, max(totals), lines)


def show(work: str, value: float, target: float, unit: str) -> None:
    print(f"{work}: {value:,.0f} {unit}, {value / target:.2f} times the target of {target:,.0f}")


class Timing(NamedTuple):
    """A row of `speed.csv`."""

    work: str
    baseline_s: float
    ours_s: float
    baseline_mb: float
    ours_mb: float
    note: str = ""

    def __str__(self) -> str:
        times = (
            f"{self.baseline_s:.4g} s against our {self.ours_s:.4g} s, {self.baseline_s / self.ours_s:.2f}x"
        )
        return f"{self.work}: {times}; {self.baseline_mb:,.0f} and {self.ours_mb:,.0f} MB. {self.note}"


def usual(dataset: str, method: str, profile: str = "quick") -> str:
    """The option for a method's usual settings, without the networks that a search chose for its cell."""
    return "--config=" + json.dumps({"dataset": dataset, "method": method, "profile": profile, "cell": False})
