"""Names for files, and writes that a crash, a full disk or a second process cannot leave half done."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

MARK = "# Written by fairbench, which replaces this file while this line is here."


def digest(value: object, length: int = 12) -> str:
    """A short, stable hash of plain values."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def file_hash(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Beside its target, since a rename is atomic only within one file system.
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path, say: Callable[[str], None]) -> Iterator[None]:
    """For a command that must have its output folder to itself."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".comparison.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say(f"Waiting for the other command that is writing to {folder}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def remove_partials(folder: Path, name: str = "*") -> None:
    """Clear away what killed writers left of these files. The caller must hold their lock."""
    for partial in folder.glob(f".[0-9]*.{name}"):
        partial.unlink()


def write_marked(path: Path, text: str | None) -> None:
    """Write a YAML file under the `MARK`, or with None remove it. A file without that line is left alone."""
    if path.exists() and not path.read_bytes().startswith(MARK.encode()):
        return
    if text is None:
        path.unlink(missing_ok=True)
    else:
        write_text(path, f"{MARK}\n{text}")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")
