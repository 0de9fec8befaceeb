"""How much of fades-plus's EOD comes back after training: `python -m benchmarks.overfit FOLDER...`.

Scores the decision of each of its runs in these folders of results, on training and on validation rows.
"""

import sys
from pathlib import Path

from benchmarks.releases import trained
from fairbench.evaluation.metric import FairnessMetric
from fairbench.results.store import read_results

if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        for path in read_results(folder).query("method == 'fades-plus'")["run"]:
            run = trained(folder / path)
            classes, groups = run.method.classes, run.method.groups
            for name, rows in (("train", run.data.splits.train), ("val", run.data.splits.val)):
                decision = run.method.encode(rows)[:, :classes].argmax(1)
                scores = FairnessMetric(classes, groups)(decision, rows.y, rows.s)
                print(f"{folder / path} {name}: acc {scores['acc']:.3f}, eod {scores['eod']:.3f}")
