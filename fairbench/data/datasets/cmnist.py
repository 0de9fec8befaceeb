"""Colored MNIST, as in the FADES paper's Table 2 or as in the null-sampling paper."""

import gzip
import hashlib
import zlib
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fairbench.catalog.cards import DatasetCard, Download, Source
from fairbench.data.base import FairDataModule, Splits
from fairbench.data.description import Description
from fairbench.data.fetch import obtain
from fairbench.data.split import Split
from fairbench.data.three_way import unlabelled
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
DISPERSED = np.array(  # Kehrenberg et al. 2020
    [
        *([0, 255, 255], [0, 0, 255], [255, 0, 255], [0, 128, 0], [0, 255, 0]),
        *([128, 0, 0], [0, 0, 128], [128, 0, 128], [255, 0, 0], [255, 255, 0]),
    ]
)
BIAS = 0.7
UNBIASED = 0.1
META_SHARE = 0.4
VAL_SHARE = 1 / 12


def read_idx(path: Path) -> np.ndarray:
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        axes = content[3]
        return np.frombuffer(content, np.uint8, offset=4 + 4 * axes).reshape(
            np.frombuffer(content, ">u4", axes, 4).tolist()
        )
    except (gzip.BadGzipFile, zlib.error, EOFError, IndexError, ValueError) as error:
        raise FairbenchError(
            f"{path} is not a whole MNIST file. Delete it, and it is fetched again."
        ) from error


class ColoredMNIST(FairDataModule):
    """y is the digit and s its colour. Colours follow digits in the training rows, and nowhere else.

    Biased rows cannot choose settings, since the shortcut would win. So a twelfth of MNIST's training
    images are set aside before biasing, as validation rows. MNIST is downloaded if it is missing.

    Args:
        bias: The share of each digit's training rows that have its own colour.
        root: The folder above `mnist`. By default `$FAIRBENCH_DATA`, or the user's cache folder.
        split_seed: Draws the colours of the test rows. Every run shares them.
        sigma: Turns on the three-way protocol, with black-and-white digits padded to 32 px. 40% of the
            training rows become the meta set, and in the rest every digit has its own colour. sigma is the
            variance of a colour about its mean.
    """

    card = DatasetCard(
        name="cmnist",
        title="Colored MNIST",
        version=1,
        position=5,
        shows_people=False,
        source=Source(
            rows=70_000,
            terms="MNIST: LeCun et al. 1998.",
            home="https://ossci-datasets.s3.amazonaws.com/mnist/",
            downloads=(
                Download(
                    "train-images-idx3-ubyte.gz",
                    "https://ossci-datasets.s3.amazonaws.com/mnist/train-images-idx3-ubyte.gz",
                    "md5:f68b3c2dcbeaaa9fbdd348bbdeb94873",
                ),
                Download(
                    "train-labels-idx1-ubyte.gz",
                    "https://ossci-datasets.s3.amazonaws.com/mnist/train-labels-idx1-ubyte.gz",
                    "md5:d53e105ee54ea40749a09fcbcd1e9432",
                ),
                Download(
                    "t10k-images-idx3-ubyte.gz",
                    "https://ossci-datasets.s3.amazonaws.com/mnist/t10k-images-idx3-ubyte.gz",
                    "md5:9fb629c4189551a2d022fa330f9573f3",
                ),
                Download(
                    "t10k-labels-idx1-ubyte.gz",
                    "https://ossci-datasets.s3.amazonaws.com/mnist/t10k-labels-idx1-ubyte.gz",
                    "md5:ec29112dd5afa0611ce80d1b7f02629c",
                ),
            ),
            automatic=True,
            folder="mnist",
            files=(
                ("train-images-idx3-ubyte.gz", "train-images-idx3-ubyte", "train-images.idx3-ubyte"),
                ("train-labels-idx1-ubyte.gz", "train-labels-idx1-ubyte", "train-labels.idx1-ubyte"),
                ("t10k-images-idx3-ubyte.gz", "t10k-images-idx3-ubyte", "t10k-images.idx3-ubyte"),
                ("t10k-labels-idx1-ubyte.gz", "t10k-labels-idx1-ubyte", "t10k-labels.idx1-ubyte"),
            ),
            file_folders=("", "raw", "MNIST/raw", "../MNIST/raw"),
        ),
    )

    def __init__(
        self,
        bias: float = BIAS,
        root: str | None = None,
        split_seed: int = 0,
        sigma: float | None = None,
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        if not 0 <= bias <= 1:
            raise FairbenchError(f"bias is a share, from 0 to 1, not {bias}.")
        if self.eta is not None:
            raise FairbenchError("Colored MNIST takes sigma, not eta.")
        if sigma is not None and not (sigma >= 0 and bias == BIAS):
            raise FairbenchError("sigma must be 0 or more, and cannot be given with bias: it implies bias 1.")
        self.biased = True
        self.sigma = sigma
        self.side = 28 if sigma is None else 32
        self.bias = bias if sigma is None else 1.0
        self.root = root
        self.split_seed = split_seed

    @cached_property
    def mnist(self) -> list[np.ndarray]:
        """Training images and digits, then test images and digits."""
        return [read_idx(path) for path in obtain(self.card, self.root).files]

    @property
    def description(self) -> Description:
        return Description(10, 10, (3, self.side, self.side))

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(array.tobytes() for array in self.mnist)).hexdigest()

    def colour(self, grey: np.ndarray, digits: np.ndarray, own_share: float, seed: tuple[int, ...]) -> Split:
        """Give each digit its own colour with probability `own_share`, or else one of the other nine."""
        palette, deviation = PALETTE, COLOUR_DEVIATION
        if self.sigma is not None:
            palette, deviation = DISPERSED / 255, self.sigma**0.5
            grey = np.pad((grey > 127) * np.uint8(255), [(0, 0), (2, 2), (2, 2)])
        generator = np.random.default_rng(seed)
        others = (digits + generator.integers(1, 10, len(digits))) % 10
        s = np.where(generator.random(len(digits)) < own_share, digits, others)
        tints = (palette[s] + generator.normal(0, deviation, (len(s), 3))).clip(0, 1).astype(np.float32)
        pixels = np.empty((*grey.shape, 3), np.uint8)
        for channel in range(3):
            pixels[..., channel] = np.rint(grey * tints[:, channel, None, None])
        return Split.whole(torch.from_numpy(pixels), digits, s)

    def load(self) -> Splits:
        grey, digits, test_grey, test_digits = self.mnist
        order = np.random.default_rng(self.seed).permutation(len(grey))
        val, train = np.split(order, [int(len(grey) * VAL_SHARE)])
        meta = None
        if self.sigma is not None:
            rows, train = np.split(train, [int(len(train) * META_SHARE)])
            meta = unlabelled(self.colour(grey[rows], digits[rows], UNBIASED, (self.seed, 5)))
        return Splits(
            self.colour(grey[train], digits[train], self.bias, (self.seed, 1)),
            self.colour(grey[val], digits[val], UNBIASED, (self.seed, 2)),
            self.colour(test_grey, test_digits, UNBIASED, (self.split_seed, 3)),
            meta,
        )

    @property
    def has_oracles(self) -> bool:
        return self.sigma is None

    def oracle_rows(self) -> Split:
        """MNIST's training images in unbiased colours, the same for every run."""
        return self.colour(self.mnist[0], self.mnist[1], UNBIASED, (0, 4))

    def provenance(self) -> dict[str, float | str]:
        facts = super().provenance() | {"full_rows": self.card.source.rows, "image_size": self.side}
        return facts if self.sigma is None else facts | {"sigma": self.sigma}
