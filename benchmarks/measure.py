"""Times a command as a user would start it."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Measured:
    seconds: float
    first_line_seconds: float
    peak_mb: float
    """The resident memory of its largest process."""
    lines: list[str]


def measure(*args: object) -> Measured:
    """Run Python with these arguments."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-u", *map(str, args)], stdout=subprocess.PIPE, text=True)
    assert process.stdout is not None
    lines = [process.stdout.readline()]
    first = time.perf_counter() - start
    lines += process.stdout
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("".join(lines))
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return Measured(time.perf_counter() - start, first, usage.ru_maxrss / unit, lines)


def show(work: str, value: float, target: float, unit: str) -> None:
    print(f"{work}: {value:,.0f} {unit}, {value / target:.2f} times the target of {target:,.0f}")
