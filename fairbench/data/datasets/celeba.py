"""CelebA (Liu, Luo, Wang and Tang 2015)."""

from collections.abc import Container
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from fairbench.catalog.cards import DatasetCard, Download, Source
from fairbench.data.images import ImageDataModule, Listing
from fairbench.data.layouts import Located, read_list
from fairbench.errors import FairbenchError, require_known

FILE = "image_id"


def read_column(
    path: Path, lines: list[list[str]], heading: list[str], column: str, wanted: Container[str]
) -> dict[str, int]:
    """A list's value for each wanted image. Titles and headings name no image, and so drop out."""
    key, index = heading.index(FILE), heading.index(column)
    allowed = ("0", "1", "2") if column == "partition" else ("-1", "0", "1")
    rows = {fields[key]: fields for fields in lines if len(fields) > key and fields[key] in wanted}
    for name, fields in rows.items():
        if len(fields) != len(heading) or fields[index] not in allowed:
            raise FairbenchError(
                f"In {path}, the line of {name} should have {len(heading) - 1} value(s), "
                f"and one of {', '.join(allowed)} for {column}."
            )
    return {name: int(fields[index]) for name, fields in rows.items()}


@lru_cache(maxsize=1)
def listing_of(
    lists: tuple[tuple[Path, int, int], ...], found: tuple[tuple[str, str], ...], labels: tuple[str, ...]
) -> Listing:
    """The lists take seconds to read, so a worker's runs share them while their times and sizes hold."""
    (attribute_list, *_), (partition_list, *_) = lists
    lines, images = read_list(attribute_list), dict(found)
    heading = next((fields for fields in lines if "Smiling" in fields), None)
    if heading is None:
        raise FairbenchError(f"{attribute_list} has no line with the names of CelebA's attributes.")
    attributes = [name for name in heading if name != FILE]
    # Kaggle's list heads the column of file names, and the official one does not.
    heading = heading if FILE in heading else [FILE, *heading]
    values = {
        name: read_column(
            attribute_list, lines, heading, require_known(name, attributes, "attribute"), images
        )
        for name in labels
    }
    parts = read_column(partition_list, read_list(partition_list), [FILE, "partition"], "partition", images)
    files = [name for name in images if name in values[labels[0]] and name in parts]
    return Listing(
        [images[name] for name in files],
        {name: np.array([column[file] == 1 for file in files]) for name, column in values.items()},
        {"not in the lists": len(images) - len(files)},
        np.array([parts[name] for name in files]),
    )


class CelebA(ImageDataModule):
    """The centre squares of the aligned faces, in the official partition.

    Args:
        target: Any of the 40 attributes.
        sensitive: Any other.
    """

    card = DatasetCard(
        name="celeba",
        title="CelebA",
        version=1,
        position=1,
        source=Source(
            rows=202_599,
            terms="Liu, Luo, Wang and Tang 2015. For non-commercial research only; do not redistribute.",
            home="https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html",
            downloads=(
                Download(
                    "list_attr_celeba.txt",
                    "https://drive.google.com/uc?id=0B7EVK8r0v71pblRyaVFSWGxPY0U",
                    "md5:75e246fa4810816ffd6ee81facbd244c",
                ),
                Download(
                    "list_eval_partition.txt",
                    "https://drive.google.com/uc?id=0B7EVK8r0v71pY0NSMzRuSXJEVkk",
                    "md5:d32c9cbf5e040fd4025c592c306e6668",
                ),
                Download(
                    "img_align_celeba.zip",
                    "https://drive.google.com/uc?id=0B7EVK8r0v71pZjFTYXZWM3FlRnM",
                    "md5:00d2c5bc6d35e252742224ab0c1e8fcb",
                ),
            ),
            folder="celeba",
            image_folders=(
                "img_align_celeba",
                "img_align_celeba/img_align_celeba",
                "Img/img_align_celeba",
                "celeba/img_align_celeba",
            ),
            files=(
                ("list_attr_celeba.txt", "list_attr_celeba.csv"),
                ("list_eval_partition.txt", "list_eval_partition.csv"),
            ),
            file_folders=("", "Anno", "Eval", "celeba"),
        ),
    )
    crop = True
    draws_test_rows = False

    def __init__(self, target: str = "Smiling", sensitive: str = "Male", **shared: Any) -> None:
        super().__init__(target, sensitive, **shared)

    def listing(self, located: Located) -> Listing:
        files = tuple((path, path.stat().st_mtime_ns, path.stat().st_size) for path in located.files)
        return listing_of(files, tuple(located.images.items()), (self.target, self.sensitive, *self.transfer))
