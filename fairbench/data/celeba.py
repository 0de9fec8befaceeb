"""CelebA (Liu, Luo, Wang and Tang 2015)."""

from collections.abc import Container
from pathlib import Path
from typing import Any

import numpy as np

from fairbench.data.images import ImageDataModule, Listing
from fairbench.data.layouts import Located, read_list
from fairbench.errors import FairbenchError, require_known


def by_image(
    path: Path, lines: list[list[str]], width: int, values: set[str], wanted: Container[str]
) -> dict:
    """The fields after each wanted file name. Headings name no file, and so drop out."""
    rows = {name: fields for name, *fields in lines if name in wanted}
    for name, fields in rows.items():
        if len(fields) != width or not values.issuperset(fields):
            raise FairbenchError(
                f"In {path}, the line of {name} should have {width} value(s), each one of {sorted(values)}."
            )
    return rows


class CelebA(ImageDataModule):
    """The centre squares of the aligned faces, in the official partition.

    Args:
        target: Any of the 40 attributes.
        sensitive: Any other.
    """

    name = "celeba"
    crop = True

    def __init__(self, target: str = "Smiling", sensitive: str = "Male", **shared: Any) -> None:
        super().__init__(target, sensitive, **shared)

    def listing(self, located: Located) -> Listing:
        attribute_list, partition_list = located.files
        lines = read_list(attribute_list)
        # The official list has a count above its heading; Kaggle's heads the file column too.
        heading = next((fields for fields in lines if "Smiling" in fields), None)
        if heading is None:
            raise FairbenchError(f"{attribute_list} has no line with the names of CelebA's attributes.")
        names = [name for name in heading if name != "image_id"]
        values = by_image(attribute_list, lines, len(names), {"-1", "0", "1"}, located.images)
        parts = by_image(partition_list, read_list(partition_list), 1, {"0", "1", "2"}, located.images)
        files = [name for name in located.images if name in values and name in parts]
        columns = {
            name: names.index(require_known(name, names, "CelebA attribute"))
            for name in (self.target, self.sensitive)
        }
        return Listing(
            [located.images[name] for name in files],
            {
                name: np.array([values[file][column] == "1" for file in files])
                for name, column in columns.items()
            },
            {"not in the lists": len(located.images) - len(files)},
            np.array([int(parts[name][0]) for name in files]),
        )
