"""Where each dataset comes from, on what terms, and where it is kept."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path


@dataclass(frozen=True)
class Download:
    name: str
    url: str
    checksum: str | None = None
    """As `algorithm:hex`."""
    size: int | None = None
    """In bytes, for a file with no published checksum."""


@dataclass(frozen=True)
class Source:
    folder: str
    """Under the data root."""
    rows: int
    """Usable rows in a full copy."""
    terms: str
    home: str
    downloads: tuple[Download, ...] = ()
    elsewhere: str = ""
    """What to do when a download fails, if trying again will not help."""


DRIVE = "https://drive.google.com/uc?id="
MNIST = "https://ossci-datasets.s3.amazonaws.com/mnist/"
FUR = (
    "https://raw.githubusercontent.com/feidfoe/learning-not-to-learn/"
    "fad2ec8faab52c2191d82e15164ab7b968009682/dataset/dogs_and_cats/"
)
PETS = "https://download.microsoft.com/download/3/E/1/3E1C3F21-ECDB-4869-8368-6DEBA77B919F/"

SOURCES = {
    "adult": Source("", 45_222, "Becker and Kohavi 1996. CC BY 4.0.", "https://doi.org/10.24432/C5XW20"),
    "celeba": Source(
        "celeba",
        202_599,
        "Liu, Luo, Wang and Tang 2015. For non-commercial research only; do not redistribute.",
        "https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html",
        tuple(
            Download(name, DRIVE + file_id, f"md5:{md5}")
            for name, file_id, md5 in (
                ("list_attr_celeba.txt", "0B7EVK8r0v71pblRyaVFSWGxPY0U", "75e246fa4810816ffd6ee81facbd244c"),
                (
                    "list_eval_partition.txt",
                    "0B7EVK8r0v71pY0NSMzRuSXJEVkk",
                    "d32c9cbf5e040fd4025c592c306e6668",
                ),
                ("img_align_celeba.zip", "0B7EVK8r0v71pZjFTYXZWM3FlRnM", "00d2c5bc6d35e252742224ab0c1e8fcb"),
            )
        ),
    ),
    "utkface": Source(
        "utkface",
        23_705,
        "Zhang, Song and Qi 2017. For non-commercial research only; do not redistribute.",
        "https://susanqq.github.io/UTKFace/",
        (
            Download(
                "UTKFace.tar.gz",
                DRIVE + "0BxYys69jI14kYVM3aVhKS1VhRUk",
                "md5:ae1a16905fbd795db921ff1d940df9cc",
            ),
        ),
        "The authors' Drive folder has been reported closed since 2024. People use the copy at "
        "https://www.kaggle.com/datasets/jangedoo/utkface-new: unzip it in {folder}.",
    ),
    "dogs_cats": Source(
        "dogs_cats",
        16_785,
        "Images: Elson et al. 2007, on Microsoft's terms. Fur colours: labelled by Kim et al. 2019, "
        "with no licence stated; do not redistribute.",
        "https://github.com/feidfoe/learning-not-to-learn (lists) and Kaggle's Dogs vs. Cats (images)",
        (
            Download(
                "list_bright.txt",
                FUR + "list_bright.txt",
                "sha256:f7c4bf01ccab5bda3cd0631b453bbb9812bbe60b4428c1c13f95218ab32bd4d6",
            ),
            Download(
                "list_dark.txt",
                FUR + "list_dark.txt",
                "sha256:c08c590ebb0e96513026ded2a8202667634ab9dc5fa4450296c5fcc83fd1b53c",
            ),
            Download("kagglecatsanddogs_5340.zip", PETS + "kagglecatsanddogs_5340.zip", size=824_887_076),
        ),
    ),
    "cmnist": Source(
        "mnist",
        70_000,
        "MNIST: LeCun et al. 1998.",
        MNIST,
        tuple(
            Download(name, MNIST + name, f"md5:{md5}")
            for name, md5 in (
                ("train-images-idx3-ubyte.gz", "f68b3c2dcbeaaa9fbdd348bbdeb94873"),
                ("train-labels-idx1-ubyte.gz", "d53e105ee54ea40749a09fcbcd1e9432"),
                ("t10k-images-idx3-ubyte.gz", "9fb629c4189551a2d022fa330f9573f3"),
                ("t10k-labels-idx1-ubyte.gz", "ec29112dd5afa0611ce80d1b7f02629c"),
            )
        ),
    ),
}


def data_folder(dataset: str, root: str | None = None) -> Path:
    """Under `root`, or `$FAIRBENCH_DATA`, or the user's cache folder."""
    chosen = root or os.environ.get("FAIRBENCH_DATA") or user_cache_path("fairbench")
    return Path(chosen).expanduser() / SOURCES[dataset].folder


def cache_folder() -> Path:
    """For what can be made again. It is apart from the data, which may be read-only."""
    return Path(os.environ.get("FAIRBENCH_CACHE") or user_cache_path("fairbench") / "derived").expanduser()
