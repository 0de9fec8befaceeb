"""Finds a dataset's files in each of the layouts in which it is distributed."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fairbench.catalog.cards import DatasetCard
from fairbench.data.folders import data_folder
from fairbench.errors import FairbenchError

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp")


class MissingDataError(FairbenchError):
    def __init__(self, dataset: str, what: str, folder: Path) -> None:
        super().__init__(
            f"{dataset} is missing {what} in {folder}. "
            f"Run `fairbench data fetch {dataset}`, or set FAIRBENCH_DATA to the folder above your copy."
        )


@dataclass(frozen=True)
class Located:
    images: dict[str, str]
    """Each image's path, by the name that label lists use for it, in order of name."""
    files: list[Path]


def images_in(folder: Path) -> dict[str, str]:
    """Not recursive, since some copies hold the same images several times. Hidden files are not images."""
    if not folder.is_dir():
        return {}
    with os.scandir(folder) as entries:
        return {
            entry.name: entry.path
            for entry in entries
            if entry.name.lower().endswith(IMAGE_SUFFIXES) and not entry.name.startswith(".")
        }


def first_images(dataset: str, folder: Path, places: Sequence[str]) -> dict[str, str]:
    for place in places:
        images = images_in(folder / place)
        if place.endswith("/*"):
            images = {
                f"{part.name.lower()}.{name}": path
                for part in folder.glob(place)
                for name, path in images_in(part).items()
            }
        if images:
            return dict(sorted(images.items()))
    raise MissingDataError(dataset, f"its images ({places[0]}/)", folder)


def first_file(dataset: str, folder: Path, places: Sequence[str], names: Sequence[str]) -> Path:
    for path in (folder / place / name for place in places for name in names):
        if path.is_file():
            return path
    raise MissingDataError(dataset, names[0], folder)


def locate(card: DatasetCard, root: str | None = None) -> Located:
    """Raises MissingDataError, naming the first thing that is not there."""
    folder, source = data_folder(card, root), card.source
    return Located(
        first_images(card.name, folder, source.image_folders) if source.image_folders else {},
        [first_file(card.name, folder, source.file_folders, names) for names in source.files],
    )


def read_list(path: Path) -> list[list[str]]:
    """The fields of each line of a label list, whether spaces, commas or semicolons part them."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if text.lstrip().startswith("<"):
        raise FairbenchError(
            f"{path} is a web page, left by a failed download. Delete it and fetch it again."
        )
    lines = text.translate(str.maketrans(',;"', "   ")).splitlines()
    return [fields for line in lines if (fields := line.split())]
