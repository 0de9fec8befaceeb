"""Checks where `transform` or `predict` is to write. Each may replace only what it wrote before."""

import csv
import zipfile
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from fairbench.catalog import configs
from fairbench.deployment.sheets import SUFFIXES, WRITER, delimiter_of
from fairbench.errors import FairbenchError
from fairbench.results import records
from fairbench.results.predictions import PREDICTED

PREPROCESSING = "preprocessing.json"
"""The extra file in an export."""


def headings(path: Path) -> list[str]:
    """Empty unless the file has our mark, which in text is that they are quoted."""
    if path.suffix.lower() == ".parquet":
        from pyarrow import parquet

        schema = parquet.read_schema(path)
        is_ours = schema.names[-2:] != PREDICTED or WRITER.encode() in b"".join(
            schema.metadata.values() if schema.metadata else []
        )
        return schema.names if is_ours else []
    with path.open(encoding="utf-8", newline="") as file:
        line = file.readline()
    return next(csv.reader([line], delimiter=delimiter_of(path))) if line.startswith('"') else []


def kept_in(path: Path) -> list[str] | None:
    """The columns before ours. None unless ours are the last."""
    if (names := headings(path))[-2:] == PREDICTED:
        return names[:-2]
    start = names.index("z_0") if "z_0" in names else len(names)
    codes = names[start:]
    return names[:start] if codes and codes == [f"z_{index}" for index in range(len(codes))] else None


def is_output(command: str, path: Path) -> bool:
    return kept_in(path) is not None and (headings(path)[-2:] == PREDICTED) == (command == "predict")


def require_nothing_added(codes: Path, columns: Collection[str]) -> None:
    """An old output may have gained a column since, which the data's `columns` could not restore."""
    kept = kept_in(codes) if codes.exists() and codes.stat().st_size else None
    for name in kept or ():
        if name not in columns and name.removeprefix("'").removesuffix(" (kept)") not in columns:
            raise FairbenchError(
                f"{codes} has the column '{name}', which would be lost. Choose another name, or delete it."
            )


def is_export(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith(f"extra/{PREPROCESSING}") for name in archive.namelist())


def is_free(path: Path, is_ours: Callable[[Path], bool]) -> bool:
    try:
        return not path.exists() or (path.is_file() and (path.stat().st_size == 0 or is_ours(path)))
    except (ValueError, csv.Error, zipfile.BadZipFile):
        return False


def training_table(run: Path) -> Path | None:
    """None if the run has none. If it cannot be read, loading it will say why."""
    config = run / records.CONFIG
    try:
        return Path(configs.read(config)["data"]["init_args"]["table"]["path"])
    except (OSError, KeyError, TypeError, FairbenchError):
        return None


def require_destinations(
    command: str, run: Path, data: Path | None, codes: Path | None, export: Path | None
) -> None:
    if codes and codes.suffix.lower() not in SUFFIXES:
        raise FairbenchError(f"--out must end in one of {', '.join(SUFFIXES)}.")
    if codes and export and codes.resolve() == export.resolve():
        raise FairbenchError(f"--out and --export are both {codes}. Give each a file of its own.")
    sources = [source for source in (data, training_table(run)) if source and source.exists()]
    for path, is_ours in ((codes, partial(is_output, command)), (export, is_export)):
        if path and path.exists() and any(map(path.samefile, sources)):
            raise FairbenchError(f"{path} is the data, which writing there would destroy.")
        if path and not is_free(path, is_ours):
            raise FairbenchError(
                f"{path} exists, and `{command}` did not write it. Choose another name, or delete it."
            )
