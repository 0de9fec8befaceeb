"""`fairbench fit` and `fairbench test`."""

from fairbench.experiments.jobs import FOLDER_LINES
from fairbench.experiments.run import Run
from fairbench.report.results import headline


def run(command: str, args: list[str]) -> int:
    job = Run(command, args)
    finished = job.fit() if command == "fit" else job.test()
    if finished.record is None:
        return 0
    split = "val" if command == "fit" else "test"
    figures = headline(finished.record[split], prefix=f"{split}/")
    print(f"{job.name} on {job.data.name}, seed {job.data.seed}: {figures}")
    for label, scores in finished.record[split].get("transfer", {}).items():
        if scores["acc"] is not None:
            print(f"Transfer to {label}: acc {scores['acc']:.4f}, majority {scores['majority_acc']:.4f}")
    if skipped := finished.record["data"].get("skipped"):
        print(f"Files skipped: {skipped}")
    print(f"{FOLDER_LINES[finished.reused]}{finished.folder}")
    return 0
