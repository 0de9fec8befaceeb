"""Decodes image files once, into a memory-mapped cache of uint8 pixels."""

import hashlib
import io
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from filelock import FileLock
from PIL import Image, ImageOps

from fairbench.data.folders import cache_folder
from fairbench.errors import FairbenchError
from fairbench.files import remove_partials, replacing, write_text
from fairbench.machine import cores

VERSION = 2
"""Raise this when the same files would decode to other pixels."""

CHUNK = 512
"""Files in flight, which bounds the memory that decoding takes."""


@dataclass(frozen=True)
class Decoded:
    pixels: np.ndarray
    """(readable files, size, size, 3), on disk."""
    hashes: list[str | None]
    """Of each file's bytes, or None for a file that is not a readable image."""
    source_size: int
    """The median of the files' shorter sides."""


def as_shown(image: Image.Image) -> Image.Image:
    """In RGB, as a viewer shows it. Pillow's own conversion clips deep greys and ignores transparency."""
    if image.mode.startswith(("I", "F")):
        grey = np.asarray(image, np.float32)
        white = 1 if image.mode == "F" and grey.max() <= 1 else 255 if image.mode == "F" else 2**16 - 1
        image = Image.fromarray((grey * (255 / white)).clip(0, 255).round().astype(np.uint8))
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def decode_file(path: str, size: int, crop: bool) -> tuple[bytes, str | None, int]:
    """A file's pixels, hash and shorter side."""
    content = Path(path).read_bytes()
    try:
        with Image.open(io.BytesIO(content)) as file:
            side = min(file.size)
            file.draft("RGB", (size, size))  # JPEG can scale down while it decodes, which is faster.
            ImageOps.exif_transpose(file, in_place=True)
            image = as_shown(file)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return b"", None, 0
    resize = ImageOps.fit if crop else Image.Image.resize
    pixels = resize(image, (size, size), Image.Resampling.BICUBIC).tobytes()
    return pixels, hashlib.blake2b(content, digest_size=8).hexdigest(), side


def decode(paths: Sequence[str], size: int, crop: bool = False) -> Decoded:
    """The images at `size` by `size`: their centre squares if `crop`, and otherwise whole."""
    key = hashlib.sha256(f"{VERSION} {size} {crop}".encode())
    for path in paths:
        stat = os.stat(path)  # noqa: PTH116 - a Path for each of 200,000 files would take seconds
        key.update(os.fsencode(f"\0{path} {stat.st_size} {stat.st_mtime_ns}"))
    store = cache_folder() / f"images-{size}px-{key.hexdigest()[:16]}.u8"
    index = store.with_suffix(".json")
    store.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(store.with_suffix(".lock")):
        if not is_whole(store, index, size):
            remove_partials(store.parent, store.name)
            write_text(index, json.dumps(fill(store, paths, size, crop)))
    # Copy-on-write, because torch wants a writable array. Nothing writes to it.
    pixels = np.memmap(store, np.uint8, mode="c").reshape(-1, size, size, 3)
    return Decoded(pixels, **json.loads(index.read_bytes()))


def is_whole(store: Path, index: Path, size: int) -> bool:
    try:
        images = sum(map(bool, json.loads(index.read_bytes())["hashes"]))
        return store.stat().st_size == images * size * size * 3
    except (FileNotFoundError, ValueError):
        return False


def fill(store: Path, paths: Sequence[str], size: int, crop: bool) -> dict[str, object]:
    hashes, sides = [], []
    # Pillow releases the interpreter's lock while it decodes and resizes, so threads use every core.
    with replacing(store) as target, target.open("wb") as file, ThreadPoolExecutor(cores()) as pool:
        for start in range(0, len(paths), CHUNK):
            results = pool.map(partial(decode_file, size=size, crop=crop), paths[start : start + CHUNK])
            for pixels, content_hash, side in results:
                file.write(pixels)
                hashes.append(content_hash)
                sides.append(side)
        if not any(hashes):
            raise FairbenchError(f"None of the {len(paths)} files beside {paths[0]} is a readable image.")
    return {"hashes": hashes, "source_size": int(np.median([side for side in sides if side]))}
