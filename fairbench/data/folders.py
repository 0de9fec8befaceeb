"""Where datasets, and what is derived from them, are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from fairbench.catalog.cards import DatasetCard


def data_folder(card: DatasetCard, root: str | None = None) -> Path:
    """Under `root`, or `$FAIRBENCH_DATA`, or the user's cache folder."""
    chosen = root or os.environ.get("FAIRBENCH_DATA") or user_cache_path("fairbench")
    return Path(chosen).expanduser() / card.source.folder


def cache_folder() -> Path:
    """For what can be made again. It is apart from the data, which may be read-only."""
    return Path(os.environ.get("FAIRBENCH_CACHE") or user_cache_path("fairbench") / "derived").expanduser()
