"""Opens a user's table in whichever format its name gives."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path, PurePath
from typing import IO, Any

import numpy as np
import pandas as pd

from fairbench.data.reading.cells import (
    TEXT,
    TOP_ROWS,
    Cells,
    FileOptions,
    header_of,
    named,
    require_size,
    tidy,
)
from fairbench.data.reading.delimited import read_delimited
from fairbench.data.reading.frames import as_cells, cell_text, frame_cells
from fairbench.errors import FairbenchError, require_known

MAX_BYTES = 4 * 2**30
COMPRESSED: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
UNREAD = {
    "an R data file": (".rds", ".rda", ".rdata"),
    "a pickle, which could run any code": (".pkl", ".pickle", ".joblib", ".pt", ".pth"),
    "an HDF5 file": (".h5", ".hdf5", ".hdf"),
    "a MATLAB file": (".mat",),
    "a set of several arrays": (".npz", ".safetensors"),
    "a database": (".db", ".sqlite", ".sqlite3", ".duckdb", ".mdb", ".accdb", ".dbf"),
    "an archive": (".tar", ".tgz", ".7z", ".rar", ".zst"),
    "a document": (".pdf", ".doc", ".docx", ".html", ".htm", ".xml", ".numbers"),
}


def read_parquet(file: IO[bytes]) -> pd.DataFrame:
    from pyarrow import parquet

    facts = parquet.read_metadata(file)
    require_size("The file", facts.num_rows, facts.num_columns)
    # Nullable, since whole numbers with a gap would otherwise become floats, and lose digits.
    frame = pd.read_parquet(file, dtype_backend="numpy_nullable")
    frame = frame.reset_index(drop=not any(frame.index.names))
    # Parquet keeps categories only if they are text. Of the others, pandas leaves a note.
    noted = (facts.schema.to_arrow_schema().pandas_metadata or {}).get("columns", [])
    categorical = {column["name"] for column in noted if column["pandas_type"] == "categorical"}
    return frame.astype(dict.fromkeys(categorical.intersection(frame), "category"))


def read_arff(file: IO[bytes]) -> pd.DataFrame:
    from scipy.io.arff import loadarff

    rows, about = loadarff(io.TextIOWrapper(file, "utf-8"))
    frame = pd.DataFrame(rows)
    nominal = [name for name, kind in zip(about.names(), about.types(), strict=True) if kind == "nominal"]
    return frame.assign(**{name: frame[name].map(cell_text).astype("category") for name in nominal})


def read_json(file: IO[bytes], lines: bool = False) -> pd.DataFrame:
    return pd.read_json(file, lines=lines, dtype=False, precise_float=True)


TYPED: dict[str, Callable[[Any], pd.DataFrame]] = {
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys(
        (".feather", ".arrow"), lambda file: pd.read_feather(file, dtype_backend="numpy_nullable")
    ),
    **dict.fromkeys((".sav", ".zsav"), lambda file: pd.read_spss(file.name)),
    **dict.fromkeys((".jsonl", ".ndjson"), lambda file: read_json(file, lines=True)),
    ".json": read_json,
    ".dta": pd.read_stata,
    ".sas7bdat": lambda file: pd.read_sas(file, format="sas7bdat"),
    ".xpt": lambda file: pd.read_sas(file, format="xport"),
    ".arff": read_arff,
    ".npy": lambda file: pd.DataFrame(np.load(file, allow_pickle=False)),
}


def read_spreadsheet(path: Path, file: IO[bytes], wanted: Collection[str], options: FileOptions) -> Cells:
    book = pd.ExcelFile(file, engine="calamine")
    names = [require_known(options.sheet, book.sheet_names, "sheet")] if options.sheet else book.sheet_names
    sheets = {name: pd.read_excel(book, name, header=None, dtype=object, na_filter=False) for name in names}
    headers = {
        name: header_of(sheet[:TOP_ROWS].map(str).to_numpy().tolist(), wanted)
        for name, sheet in sheets.items()
        if len(sheet)
    }
    if not headers:
        raise FairbenchError(f"{path} is empty.")
    most = max(found for _, found in headers.values())
    name, *others = (name for name, (_, found) in headers.items() if found == most)
    if others:
        raise FairbenchError(
            f"{path} has several sheets that could be meant: {name}, {others[0]}. Give --sheet."
        )
    start = headers[name][0]
    body = sheets[name][start + options.header :]
    body.index += 1
    header = map(str, sheets[name].iloc[start]) if options.header else None
    # A cell has a type and a column has none, so all become text.
    return named(path, header, [as_cells(column.map(cell_text)) for _, column in body.items()])


def opened(path: Path) -> tuple[IO[bytes], str]:
    """The file's content, unpacked if it is compressed, and the suffix that gives its format."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not PurePath(name).name.startswith(".")]
            if len(names := [name for name in names if not name.endswith("/")]) != 1:
                raise FairbenchError(f"{path} holds {len(names)} files. Unpack it, and name the table.")
            file, inner = archive.open(names[0]), names[0]
    elif suffix in COMPRESSED:
        file, inner = COMPRESSED[suffix](path), path.stem
    else:
        return path.open("rb"), suffix
    with file:
        content = file.read(MAX_BYTES + 1)
    return io.BytesIO(content), PurePath(inner).suffix.lower()


def read_format(path: Path, wanted: Collection[str], options: FileOptions, most_rows: int | None) -> Cells:
    file, suffix = opened(path)
    with file:
        if file.seek(0, io.SEEK_END) > MAX_BYTES:
            raise FairbenchError(f"{path} is over the limit of {MAX_BYTES // 2**30} GB.")
        file.seek(0)
        for kind, suffixes in UNREAD.items():
            if suffix in suffixes:
                raise FairbenchError(f"{path} is {kind}. Save the table as CSV or Parquet.")
        if suffix in TYPED:
            return frame_cells(path, TYPED[suffix](file))
        if suffix in SPREADSHEETS:
            cells = read_spreadsheet(path, file, wanted, options)
        else:
            cells = read_delimited(path, file.read(), wanted, options, most_rows)
    if options.header and wanted and all(map(str.isdecimal, wanted)):
        numbers = [int(name) for name in cells.headings.values() if name.isdecimal()]
        if numbers != sorted(set(numbers)) or not set(wanted) <= set(cells.columns):
            raise FairbenchError(
                f"{path} has no header with these numbers. To count columns from 0, give --no-header."
            )
    return without_repeated_header(cells) if options.header else cells


def without_repeated_header(cells: Cells) -> Cells:
    """As in files that were joined. Column by column, so that a large table is not read past its first."""
    rows = None
    for name, column in cells.columns.items():
        texts = (column if rows is None else column.loc[rows]).astype(TEXT).str.strip(" \ufeff")
        heading = "" if name.startswith("column ") else cells.headings[name]
        rows = texts.index[texts == heading if rows is None else texts.map(tidy) == heading]
        if rows.empty:
            return cells
    assert rows is not None
    columns = {name: column.drop(rows) for name, column in cells.columns.items()}
    return replace(cells, columns=columns, skipped=cells.skipped | {"a repeat of the header": len(rows)})


def read_cells(
    path: Path, wanted: Collection[str], options: FileOptions, most_rows: int | None = None
) -> Cells:
    """The header is the row that holds the `wanted` names. `most_rows` lets the reader of text stop early."""
    if not path.is_file():
        raise FairbenchError(
            f"There is no file at {path}. For images, give a table with a column of their paths."
        )
    try:
        cells = read_format(path, wanted if options.header else (), options, most_rows)
    except (FairbenchError, PermissionError, MemoryError):
        raise
    except Exception as error:  # Each format's library has errors of its own.
        raise FairbenchError(f"{path} cannot be read as a {path.suffix} file: {error}") from error
    rows = max(map(len, cells.columns.values()), default=0)
    if not rows:
        raise FairbenchError(f"{path} has no rows.")
    require_size(path, rows, len(cells.columns))
    return cells
