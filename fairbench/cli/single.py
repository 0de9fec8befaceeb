"""`fairbench fit` and `fairbench test`."""

from fairbench.execution.jobs import FOLDER_LINES
from fairbench.experiments.single import prepare
from fairbench.results.store import headline


def run(command: str, args: list[str]) -> int:
    job = prepare(command, args)
    finished = job.fit() if command == "fit" else job.test()
    if finished.record is None:
        return 0
    split = "val" if command == "fit" else "test"
    metrics = finished.record.metrics(split)
    print(f"{job.name} on {job.data.name}, seed {job.data.seed}: {headline(metrics, prefix=f'{split}/')}")
    for label, scores in metrics.get("transfer", {}).items():
        if scores["acc"] is not None:
            print(f"Transfer to {label}: acc {scores['acc']:.4f}, majority {scores['majority_acc']:.4f}")
    if skipped := finished.record.data.get("skipped"):
        print(f"Files skipped: {skipped}")
    print(f"{FOLDER_LINES[finished.reused]}{finished.folder}")
    return 0
