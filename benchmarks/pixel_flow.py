"""How exactly the trained `inn-pixels` inverts the test images: `python -m benchmarks.pixel_flow`.

It reads the runs of `fairbench reproduce null-sampling`, and writes `benchmarks/results/pixel-flow.csv`.
"""

from pathlib import Path

import torch

from benchmarks.measure import RECORDS
from benchmarks.releases import trained
from fairbench.results.store import read_results, write_csv

FOLDER = Path("runs/null-sampling")


@torch.no_grad()
def inverse_error(folder: Path) -> float:
    """The largest on any pixel, on a scale from -1 to 1."""
    run = trained(folder)
    method = run.method
    images = (method.flow_input(batch.x) for batch in run.data.splits.test.batches(method.device))
    return max((method.flow.inverse(method.flow(x)[0]) - x).abs().max().item() for x in images)


if __name__ == "__main__":
    runs = read_results(FOLDER).query("method.str.startswith('inn-pixels') and sigma == 0")
    errors = runs[["method", "seed"]].assign(error=[inverse_error(FOLDER / run) for run in runs["run"]])
    print(errors.to_string(index=False))
    write_csv(errors, RECORDS / "pixel-flow.csv")
