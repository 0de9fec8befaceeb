"""The files of `fairbench erase`."""

from pathlib import Path

from fairbench.results.records import read_versioned

ERASER, ERASURE = "eraser.pt", "erasure.json"


def is_eraser(folder: Path) -> bool:
    return folder.is_dir() and read_versioned(folder / ERASURE) is not None
