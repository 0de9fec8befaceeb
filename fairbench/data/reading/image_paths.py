"""A table's column of image paths."""

from itertools import islice
from pathlib import Path

import pandas as pd

from fairbench.data.layouts import IMAGE_SUFFIXES
from fairbench.data.reading.values import SAMPLE_ROWS


def holds_image_paths(cells: pd.Series) -> bool:
    if cells.dtype.kind in "iuf":
        return False
    sample = cells[:SAMPLE_ROWS].astype(object).to_numpy(na_value="").tolist()
    texts = list(islice(filter(None, map(str.strip, map(str, sample))), 50))
    return sum(text.lower().endswith(IMAGE_SUFFIXES) for text in texts) > len(texts) / 2


def image_paths(cells: pd.Series, folder: Path) -> pd.Series:
    """From the table's own folder, with Windows' separators too. None where there is no such file."""
    paths = (folder.absolute() / str(cell).strip().replace("\\", "/") for cell in cells)
    return pd.Series([str(path) if path.is_file() else None for path in paths], cells.index, object)
