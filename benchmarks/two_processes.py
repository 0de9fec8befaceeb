"""Compares two processes a run with the intervals of one: `python -m benchmarks.two_processes ONE TWO`.

ONE and TWO are the output folders of `fairbench reproduce table1`, the second made with `--devices 2`.
"""

import sys
from pathlib import Path

from fairbench.catalog.metrics import TRIPLE
from fairbench.report.build import Report
from fairbench.results.summary import Entry


def entries(folder: str) -> dict[tuple[str, str], Entry]:
    columns = Report.read(Path(folder)).columns
    return {(column.dataset, entry.method): entry for column in columns for entry in column.entries}


if __name__ == "__main__":
    one, two = map(entries, sys.argv[1:3])
    for key, entry in two.items():
        gaps = []
        for metric in TRIPLE:
            alone = one[key].estimates[metric]
            gap = abs(entry.estimates[metric].mean - alone.mean)
            gaps.append(f"{metric} {gap:.4f} of {alone.margin:.4f}{' OUTSIDE' if gap > alone.margin else ''}")
        print(*key, f"(n = {len(entry.runs)}):", ", ".join(gaps))
