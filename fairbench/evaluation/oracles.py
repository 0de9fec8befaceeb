"""Table 2: whether a decoder gives back the digit and the colour of Colored MNIST."""

import zipfile

import torch
from filelock import FileLock
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from fairbench.data.base import FairDataModule
from fairbench.data.folders import cache_folder
from fairbench.data.split import Split
from fairbench.evaluation.classifier import one_cycle
from fairbench.files import digest, replacing
from fairbench.methods import Autoencoder
from fairbench.nn.convolutional import convolution
from fairbench.nn.heads import mlp

VERSION = 1
"""Raise this when the same data would train other oracles."""
EPOCHS = 3
BATCH_SIZE = 128


class Oracles(nn.Module):
    """Two classifiers trained on unbiased images: one reads the digit, the other the colour."""

    def __init__(self) -> None:
        super().__init__()
        self.digit = nn.Sequential(
            *convolution(3, 16, 4, 2), *convolution(16, 32, 4, 2), *convolution(32, 32, 3, 2),
            nn.Flatten(), nn.Linear(32 * 4 * 4, 10),
        )  # fmt: skip
        self.color = nn.Sequential(
            nn.MaxPool2d(2), *convolution(3, 16, 2, 2, padding=0), nn.AdaptiveMaxPool2d(1),
            nn.Flatten(), *mlp([16, 64, 10], norm=nn.BatchNorm1d),
        )  # fmt: skip

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.digit(x), self.color(x)

    def fit(self, rows: Split) -> None:
        def loss(index: Tensor) -> Tensor:
            x, y, s = rows.batch(index)
            digit, color = self(x)
            return cross_entropy(digit, y) + cross_entropy(color, s)

        batches = [index for _ in range(EPOCHS) for index in torch.randperm(len(rows)).split(BATCH_SIZE)]
        usable = [index for index in batches if len(index) > 1]  # BatchNorm needs two rows.
        one_cycle(self, usable, loss, lr=1e-2, warm_up=0.1)


def oracles_of(data: FairDataModule) -> Oracles:
    """Trained once and cached, so that every method faces the same pair."""
    path = cache_folder() / f"oracles-{digest([VERSION, data.fingerprint])}.pt"
    path.parent.mkdir(parents=True, exist_ok=True)
    with torch.random.fork_rng(devices=[]), torch.enable_grad(), FileLock(path.with_suffix(".lock")):
        torch.default_generator.manual_seed(0)
        oracles = Oracles()
        if zipfile.is_zipfile(path):  # Not if it is absent, or cut off.
            oracles.load_state_dict(torch.load(path, weights_only=True))
        else:
            oracles.fit(data.oracle_rows())
            with replacing(path) as partial:
                torch.save(oracles.state_dict(), partial)
    return oracles.eval()


@torch.no_grad()
def recovery(method: Autoencoder, oracles: Oracles, split: Split) -> dict[str, float | None]:
    """The oracles' accuracy on the images themselves, on their reconstructions, and after a swap.

    In the swap each image takes the sensitive block of the one before it, if the method has such a block.
    """
    parts = [method.means(batch) for batch in split.batches(method.device)]
    codes = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}

    def accuracies(images: list[Tensor], s: Tensor) -> list[float]:
        logits = zip(*(oracles(x.cpu()) for x in images), strict=True)
        pairs = zip(logits, (split.y, s), strict=True)
        return [(torch.cat(scores).argmax(1) == labels).double().mean().item() for scores, labels in pairs]

    def decoded(codes: dict[str, Tensor]) -> list[Tensor]:
        parts = zip(*(z.split(1024) for z in codes.values()), strict=True)
        return [method.decode(dict(zip(codes, part, strict=True))) for part in parts]

    metrics: dict[str, float | None] = {"swap_digit_kept": None, "swap_color_taken": None}
    originals = [batch.x for batch in split.batches()]
    metrics["oracle_digit_acc"], metrics["oracle_color_acc"] = accuracies(originals, split.s)
    digit, color = accuracies(decoded(codes), split.s)
    if method.sensitive:
        swapped = codes | {method.sensitive: codes[method.sensitive].roll(1, 0)}
        metrics["swap_digit_kept"], metrics["swap_color_taken"] = accuracies(
            decoded(swapped), split.s.roll(1)
        )
    return {"digit_acc": digit, "color_acc": color, "recovery": (digit + color) / 2, **metrics}
