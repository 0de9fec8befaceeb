"""Times one side of one row of `make benchmark`: `python -m benchmarks.steps WORK SIDE [FLAGS]`.

It prints the seconds that the work takes. Both sides take `fit`'s flags, and run with its allocator, threads
and precision. `ours` goes through `fit`'s own trainer, and `peak` is the time of the step's matrix products
and convolutions at the rate of a large matrix product.
"""

import sys
import tempfile
import time
import timeit
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from lightning import Callback, Trainer
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import baselines
from benchmarks.measure import usual
from fairbench.data.base import Splits
from fairbench.data.images import ImageDataModule
from fairbench.data.split import Split
from fairbench.execution.jobs import QUIET
from fairbench.execution.run import Run

ON_GPU = torch.cuda.is_available()


class Photographs(ImageDataModule):
    """Made-up pictures, which spare the benchmark a download. A step's time does not depend on them."""

    name = "photographs"
    fingerprint = "made up"

    def __init__(self, image_size: int = 64, rows: int = 2000, batch_size: int = 100, seed: int = 0) -> None:
        super().__init__("y", "s", image_size, batch_size=batch_size, seed=seed)
        self.rows = rows

    def pictures(self, count: int, size: tuple[int, int]) -> list[Image.Image]:
        noise = np.random.default_rng(0).integers(256, size=(count, 24, 24, 3), dtype=np.uint8)
        return [Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC) for pixels in noise]

    def load(self) -> Splits:
        pixels = np.stack(self.pictures(200, (self.image_size,) * 2))[np.arange(self.rows) % 200]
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


def fades(dataset: str, rows: int, *flags: str, profile: str = "quick") -> tuple[str, ...]:
    """Every row of a batch is paired with every other, as the authors pair them."""
    return usual(dataset, "fades", profile), *flags, f"--data.batch_size={rows}", f"--model.pair_rows={rows}"


UNBINNED = "--model.bins=0"
"""As the authors' networks are."""
PHOTOGRAPHS = (
    "--model.backbone=resnet18",
    "--data=benchmarks.steps.Photographs",
    *(("--data.image_size=128", "--data.rows=20000") if ON_GPU else ("--data.image_size=64",)),
)
WORKS = {
    "fades-step-cmnist": Work(fades("cmnist", 256, "--model.squared_share=0"), 90),
    "fades-step-adult": Work(fades("adult", 256, UNBINNED), 150),
    "fades-step-resnet": Work(fades("celeba", 100, *PHOTOGRAPHS, profile="paper"), 150 if ON_GPU else 9),
    "fairdisco-epoch": Work((usual("adult", "fairdisco"), "--data.batch_size=2048", UNBINNED), 9, "epoch"),
    "fades-epoch-cmnist": Work(fades("cmnist", 256), 214, "epoch"),
    "fades-epoch-adult": Work(fades("adult", 256, UNBINNED), 94, "epoch"),
}


class Clock(Callback):
    def __init__(self) -> None:
        self.times: list[float] = []

    def on_train_batch_end(self, *_: object) -> None:
        if ON_GPU:
            torch.cuda.synchronize()
        self.times.append(time.perf_counter())


def ours(run: Run, trainer: Trainer, clock: Clock) -> None:
    trainer.fit(run.method, datamodule=run.data)


def baseline(run: Run, trainer: Trainer, clock: Clock) -> None:
    data, method = run.data, run.method.to(trainer.strategy.root_device)
    baselines.with_plain_layers(method)
    baselines.MIXED = trainer.precision == "bf16-mixed"
    with tempfile.TemporaryDirectory() as folder:
        files = data.write_files(Path(folder)) if hasattr(data, "write_files") else []
        rows = baselines.Rows(data.splits.train, files, getattr(data, "image_size", 0))
        loaders = (baselines.batches(rows, data.batch_size, method.device) for _ in range(2))
        for _ in islice(getattr(baselines, f"{method.name}_steps")(method, *loaders), trainer.max_steps):
            clock.on_train_batch_end()


def at_peak(run: Run, trainer: Trainer) -> float:
    with FlopCounterMode(display=False) as counter:
        sum(run.method.losses(run.data.splits.train.batch(slice(run.data.batch_size))).values()).backward()
    side = 2048
    matrix = torch.randn(side, side).to(
        torch.bfloat16 if trainer.precision == "bf16-mixed" else torch.float32
    )
    # Through both of torch's libraries, since on some CPUs its usual one reaches only half of the peak.
    products = (
        lambda: matrix @ matrix.T,
        lambda: torch.ops.mkldnn._linear_pointwise(matrix, matrix, None, "none", [], ""),
    )
    fastest = min(min(timeit.repeat(product, number=3, repeat=8)) / 3 for product in products)
    return counter.get_total_flops() / (2 * side**3) * fastest


def seconds(name: str, side: str, flags: Sequence[str] = (), steps: int | None = None) -> float:
    work, clock = WORKS[name], Clock()
    steps = steps or work.steps
    length = (f"--trainer.max_steps={steps + min(20, steps // 3 + 1)}", "--trainer.max_epochs=-1")
    run = Run("fit", [*work.flags, *length, QUIET, *flags])
    trainer = run.trainer(Path("runs/benchmark"), [clock], enable_checkpointing=False)
    trainer.callbacks.remove(run.probe)
    with run.running(trainer):
        if side == "peak":
            return at_peak(run, trainer)
        {"ours": ours, "baseline": baseline}[side](run, trainer, clock)
    step = (clock.times[-1] - clock.times[-1 - steps]) / steps
    return step * (len(run.data.splits.train) // run.data.batch_size if work.per == "epoch" else 1)


if __name__ == "__main__":
    print(seconds(sys.argv[1], sys.argv[2], sys.argv[3:]))
