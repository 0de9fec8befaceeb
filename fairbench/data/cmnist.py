"""Colored MNIST, as in the FADES paper's Table 2."""

import gzip
import hashlib
import zlib
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fairbench.data.base import FairDataModule, Splits
from fairbench.data.fetch import fetch
from fairbench.data.layouts import locate
from fairbench.data.sources import SOURCES
from fairbench.data.split import Split
from fairbench.errors import FairbenchError

PALETTE = np.array(  # Nam et al. 2020
    [
        *([0.9837, 0.3125, 0.1686], [0.9905, 0.9156, 0.3515], [0.6730, 0.4611, 0.5798]),
        *([0.7833, 0.8316, 0.6013], [0.0880, 0.7780, 0.9818], [0.3214, 0.9611, 0.4464]),
        *([0.0246, 0.2357, 0.7587], [0.5552, 0.1016, 0.7618], [0.2077, 0.3929, 0.0187]),
        [0.8337, 0.2024, 0.2669],
    ]
)
COLOUR_DEVIATION = 0.05
UNBIASED = 0.1
VAL_SHARE = 1 / 12


def read_idx(path: Path) -> np.ndarray:
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        axes = content[3]
        return np.frombuffer(content, np.uint8, offset=4 + 4 * axes).reshape(
            np.frombuffer(content, ">u4", axes, 4)
        )
    except (gzip.BadGzipFile, zlib.error, EOFError, IndexError, ValueError) as error:
        raise FairbenchError(
            f"{path} is not a whole MNIST file. Delete it, and it is fetched again."
        ) from error


def colour(grey: np.ndarray, digits: np.ndarray, own_share: float, seed: tuple[int, ...]) -> Split:
    """Give each digit its own colour with probability `own_share`, and otherwise one of the other nine."""
    generator = np.random.default_rng(seed)
    others = (digits + generator.integers(1, 10, len(digits))) % 10
    s = np.where(generator.random(len(digits)) < own_share, digits, others)
    tints = (PALETTE[s] + generator.normal(0, COLOUR_DEVIATION, (len(s), 3))).clip(0, 1).astype(np.float32)
    pixels = np.empty((*grey.shape, 3), np.uint8)
    for channel in range(3):
        pixels[..., channel] = np.rint(grey * tints[:, channel, None, None])
    return Split.whole(torch.from_numpy(pixels), digits, s)


class ColoredMNIST(FairDataModule):
    """y is the digit and s its colour. Colours follow digits in the training rows, and nowhere else.

    Biased rows cannot choose settings, since the shortcut would win. So a twelfth of MNIST's training
    images are set aside before biasing, as validation rows. MNIST is downloaded if it is missing.

    Args:
        bias: The share of each digit's training rows that have its own colour.
        root: The folder above `mnist`. By default `$FAIRBENCH_DATA`, or the user's cache folder.
        split_seed: Draws the colours of the test rows. Every run shares them.
    """

    name = "cmnist"
    biased = True

    def __init__(
        self, bias: float = 0.7, root: str | None = None, split_seed: int = 0, **shared: Any
    ) -> None:
        super().__init__(**shared)
        if not 0 <= bias <= 1:
            raise FairbenchError(f"bias is a share, from 0 to 1, not {bias}.")
        self.bias = bias
        self.root = root
        self.split_seed = split_seed

    @cached_property
    def mnist(self) -> list[np.ndarray]:
        """Training images and digits, then test images and digits."""
        fetch(self.name, self.root)
        return [read_idx(path) for path in locate(self.name, self.root).files]

    @property
    def description(self) -> dict[str, Any]:
        return {"shape": [3, 28, 28], "classes": 10, "groups": 10}

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(array.tobytes() for array in self.mnist)).hexdigest()

    def load(self) -> Splits:
        grey, digits, test_grey, test_digits = self.mnist
        val, train = np.split(
            np.random.default_rng(self.seed).permutation(len(grey)), [int(len(grey) * VAL_SHARE)]
        )
        return Splits(
            colour(grey[train], digits[train], self.bias, (self.seed, 1)),
            colour(grey[val], digits[val], UNBIASED, (self.seed, 2)),
            colour(test_grey, test_digits, UNBIASED, (self.split_seed, 3)),
        )

    def oracle_rows(self) -> Split:
        """MNIST's training images in unbiased colours, the same for every run."""
        return colour(self.mnist[0], self.mnist[1], UNBIASED, (0, 4))

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | {"full_rows": SOURCES[self.name].rows, "image_size": 28}
