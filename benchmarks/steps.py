"""Times one side of one row of `make benchmark`: `python -m benchmarks.steps WORK {baseline,ours} [FLAGS]`.

It prints the seconds that the work takes. Ours goes through `fit`'s own trainer, and takes `fit`'s flags.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from lightning import Callback
from PIL import Image

from benchmarks import baselines
from fairbench.data.base import FairDataModule, Splits
from fairbench.data.images import ImageDataModule
from fairbench.data.split import Split
from fairbench.execution.parsing import RunCLI
from fairbench.execution.run import Run

ON_GPU = torch.cuda.is_available()


class Photographs(ImageDataModule):
    """Made-up pictures, which spare the benchmark a download. A step's time does not depend on them."""

    name = "photographs"
    fingerprint = "made up"

    def __init__(self, image_size: int = 64, batch_size: int = 100, seed: int = 0) -> None:
        super().__init__("y", "s", image_size, batch_size=batch_size, seed=seed)

    def pictures(self, count: int, size: tuple[int, int]) -> list[Image.Image]:
        noise = np.random.default_rng(0).integers(256, size=(count, 24, 24, 3), dtype=np.uint8)
        return [Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC) for pixels in noise]

    def load(self) -> Splits:
        pixels = np.stack(self.pictures(20_000 if ON_GPU else 2000, (self.image_size,) * 2))
        rows = Split.whole(
            torch.from_numpy(pixels), *np.random.default_rng(0).integers(2, size=(2, len(pixels)))
        )
        return Splits(rows, rows, rows)

    def write_files(self, folder: Path) -> list[str]:
        """JPEG files of CelebA's size."""
        for index, picture in enumerate(self.pictures(500, (178, 218))):
            picture.save(folder / f"{index}.jpg")
        return [str(path) for path in folder.iterdir()]


class Work(NamedTuple):
    flags: tuple[str, ...]
    steps: int
    """Timed, after up to 20 more to warm up."""
    per: str = "step"


def fades(config: str, rows: int, *flags: str) -> tuple[str, ...]:
    """Every row of a batch is paired with every other, as the authors pair them."""
    return (
        f"--config=configs/{config}/fades.yaml",
        *flags,
        f"--data.batch_size={rows}",
        f"--model.pair_rows={rows}",
    )


UNBINNED = "--model.bins=0"
"""As the authors' networks are."""
PHOTOGRAPHS = ("--data=benchmarks.steps.Photographs", f"--data.image_size={128 if ON_GPU else 64}")
WORKS = {
    "fades-step-cmnist": Work(fades("cmnist", 256, "--model.squared_share=0"), 90),
    "fades-step-adult": Work(fades("adult", 256, UNBINNED), 150),
    "fades-step-resnet": Work(fades("celeba/paper", 100, *PHOTOGRAPHS), 150 if ON_GPU else 6),
    "fairdisco-epoch": Work(
        ("--config=configs/adult/fairdisco.yaml", "--data.batch_size=2048", UNBINNED), 9, "epoch"
    ),
    "fades-epoch-cmnist": Work(fades("cmnist", 256), 2 * 214, "epoch"),
    "fades-epoch-adult": Work(fades("adult", 256, UNBINNED), 2 * 94, "epoch"),
}


class Clock(Callback):
    def __init__(self) -> None:
        self.times: list[float] = []

    def on_train_batch_end(self, *_: object) -> None:
        if ON_GPU:
            torch.cuda.synchronize()
        self.times.append(time.perf_counter())


def ours(work: Work, flags: list[str], steps: int, clock: Clock) -> FairDataModule:
    run = Run(
        "fit", [*work.flags, f"--trainer.max_steps={steps}", "--trainer.enable_progress_bar=false", *flags]
    )
    trainer = run.trainer(Path("runs/benchmark"), [clock], enable_checkpointing=False)
    trainer.callbacks.remove(run.probe)
    with run.running(trainer):
        trainer.fit(run.method, datamodule=run.data)
    return run.data


def baseline(work: Work, flags: list[str], steps: int, clock: Clock) -> FairDataModule:
    cli = RunCLI("fit", list(work.flags))
    data, method = cli.datamodule, cli.model.to("cuda" if ON_GPU else "cpu")
    with tempfile.TemporaryDirectory() as folder:
        files = data.write_files(Path(folder)) if hasattr(data, "write_files") else []
        rows = baselines.Rows(data.splits.train, files, getattr(data, "image_size", 0))
        loop = getattr(baselines, f"{method.name}_steps")(method, rows, data.batch_size)
        for _ in zip(range(steps), loop, strict=False):
            clock.on_train_batch_end()
    return data


if __name__ == "__main__":
    work, clock = WORKS[sys.argv[1]], Clock()
    data = {"ours": ours, "baseline": baseline}[sys.argv[2]](
        work, sys.argv[3:], work.steps + min(20, work.steps // 3), clock
    )
    seconds = (clock.times[-1] - clock.times[-1 - work.steps]) / work.steps
    print(seconds * (len(data.splits.train) // data.batch_size if work.per == "epoch" else 1))
