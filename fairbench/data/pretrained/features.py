"""Each text's or image's features, computed once and kept under a hash of its content."""

import hashlib
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench.data.folders import cache_folder
from fairbench.data.pretrained import models
from fairbench.errors import FairbenchError
from fairbench.files import digest

VERSION = 1
"""Raise this when the same content and model would give other features."""
BATCH = 32


@dataclass(frozen=True)
class Features:
    hashes: pd.Series
    """Of each row's content."""
    values: pd.DataFrame
    """A row is empty if its image is absent or unreadable."""


def content_hash(cell: str | None, kind: str) -> str:
    content = cell and (cell.encode(errors="replace") if kind == "text" else Path(cell).read_bytes())
    return hashlib.blake2b(content, digest_size=16).hexdigest() if content else ""


def compute(store: sqlite3.Connection, embed: models.Embed, cells: dict[str, str]) -> None:
    """Each batch is kept as it ends, so a command that is stopped goes on from there."""
    from rich.console import Console
    from rich.progress import track

    keys = sorted(cells, key=lambda key: -len(cells[key]))  # Texts of one length need no padding.
    starts = range(0, len(keys), BATCH)
    for start in track(starts, f"Pretrained features of {len(keys):,} row(s)", console=Console(stderr=True)):
        batch = keys[start : start + BATCH]
        values = (b"" if own is None else own.tobytes() for own in embed([cells[key] for key in batch]))
        with store:
            store.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", zip(batch, values, strict=True))


@dataclass(frozen=True)
class Pretrained:
    name: str
    """With its revision."""
    kind: str
    """Of the columns that it reads: `text` or `images`."""
    size: int | None = None
    """The side of an image, if it is not the usual one."""

    @classmethod
    def named(cls, name: str | None, kind: str, size: int | None = None) -> "Pretrained":
        if size is not None and (kind != "images" or not 16 <= size <= 1024):
            raise FairbenchError("--pretrained-size is the side of an image, from 16 to 1024 pixels.")
        return cls(models.pinned(name or models.TEXT_MODEL, kind), kind, size)

    @property
    def identity(self) -> str:
        """The same wherever the model's folder is."""
        return digest([VERSION, self.name.rpartition("@")[2], self.kind, self.size])

    def load(self) -> models.Embed:
        name = models.pinned(self.name, self.kind)  # A folder may have changed.
        return models.text_model(name) if self.kind == "text" else models.image_model(name, self.size)

    def vectors(self, cells: dict[str, str]) -> dict[str, bytes]:
        """By the hash of each cell's content. That of a file which is no image is empty."""
        from filelock import FileLock

        path = cache_folder() / f"features-{self.identity}.sqlite"
        path.parent.mkdir(parents=True, exist_ok=True)
        query = "SELECT vector FROM features WHERE hash = ?"
        try:
            with FileLock(path.with_suffix(".lock")), closing(sqlite3.connect(path)) as store:
                store.execute("PRAGMA synchronous = OFF")  # It can be made again.
                store.execute("CREATE TABLE IF NOT EXISTS features (hash TEXT PRIMARY KEY, vector BLOB)")
                lacking = {
                    key: cell for key, cell in cells.items() if not store.execute(query, [key]).fetchone()
                }
                if lacking:
                    compute(store, self.load(), lacking)
                return {key: store.execute(query, [key]).fetchone()[0] for key in cells}
        except sqlite3.DatabaseError as error:
            raise FairbenchError(
                f"The cache {path} cannot be used ({error}). It is safe to delete."
            ) from error

    def features(self, cells: pd.Series) -> Features:
        """Of texts, or of the paths of images.

        Their last bits depend on the batch. It is the cache that gives a row the same features every time.
        """
        rows = cells.astype(object).to_numpy(na_value=None).tolist()
        hashes = [content_hash(cell, self.kind) for cell in rows]
        known = self.vectors({key: cell for key, cell in zip(hashes, rows, strict=True) if cell is not None})
        if not (width := max(map(len, known.values()), default=0) // 4):
            raise FairbenchError(f"None of the {len(rows):,} files is a readable image.")
        empty = np.full(width, np.nan, np.float32).tobytes()
        values = np.frombuffer(bytearray().join(known.get(key) or empty for key in hashes), np.float32)
        names = [f"{cells.name}[{place}]" for place in range(width)]
        frame = pd.DataFrame(values.reshape(-1, width), cells.index, names, copy=False)
        return Features(pd.Series(hashes, cells.index), frame)
