"""Reads a user's table as it was saved: its delimiter, its header, and its cells, still as text."""

import csv
import io
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd
from charset_normalizer import from_path

from fairbench.errors import FairbenchError, require_known

MAX_BYTES = 4 * 2**30
MAX_COLUMNS = 5000
MAX_CELLS = 250_000_000

DELIMITERS = ("\t", ";", "|", ",", " ")
"""In order of preference: a file of semicolons may hold as many commas, in its numbers."""
TOP_ROWS = 50
SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXT = "string[pyarrow]"
FULL_WIDTH = {0xFEE0 + code: code for code in range(0x21, 0x7F)}
BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u200b\ufeff]+")


@dataclass(frozen=True)
class FileOptions:
    header: bool = True
    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Cells:
    frame: pd.DataFrame
    """Indexed by the row's number in the file. A Parquet file's numbers stay numbers."""
    skipped: dict[str, int]
    """Lines that are not rows, by reason."""
    delimiter: str | None = None


def tidy(text: str) -> str:
    """Without stray spaces, and without control characters, which a terminal would obey."""
    return BLANKS.sub(" ", unicodedata.normalize("NFC", text).translate(FULL_WIDTH)).strip()


def fold(text: str) -> str:
    return tidy(text).casefold()


def category_key(label: str) -> str:
    """What two spellings of one category share."""
    return label.casefold().removesuffix(".")


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """The column of this name, whatever its case, unless that is all that tells two apart."""
    near = [column for column in columns if fold(column) == fold(name)]
    return tidy(name) if tidy(name) in near else near[0] if len(near) == 1 else None


def header_of(rows: list[list[str]], wanted: Collection[str]) -> tuple[int, int]:
    """The first of the full rows that hold the most of the wanted names, and how many it holds."""
    names = set(map(fold, wanted))
    keys = [(len(names & set(map(fold, row))), sum(map(bool, map(tidy, row)))) for row in rows[:TOP_ROWS]]
    most, fullest = max(keys, default=(0, 0))
    # A header may lack the name of an index column, and a title has few cells.
    return next(
        (i for i, (found, cells) in enumerate(keys) if found == most and cells > fullest / 2), 0
    ), most


def split_lines(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The rows of some lines, and the number of lines that have been read at the end of each."""
    source = (line.strip() for line in lines) if delimiter == " " else lines
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    try:
        pairs = [(row, reader.line_num) for row in reader]
    except csv.Error:
        pairs = []
    return [row for row, _ in pairs], [end for _, end in pairs]


def delimiter_of(lines: list[str], wanted: Collection[str]) -> str:
    """The one that finds the named columns and gives most rows the same width."""

    def merit(delimiter: str) -> tuple[bool, int, float]:
        rows, _ = split_lines(lines, delimiter)
        widths = Counter(len(row) for row in rows if any(row))
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        index, found = header_of(rows, wanted)
        return (
            bool(rows) and width <= len(rows[index]) + 1,
            found,
            (width > 1) * count / max(1, widths.total()),
        )

    return max(DELIMITERS, key=merit)


def read_delimited(
    path: Path, wanted: Collection[str], options: FileOptions, rows: int | None
) -> tuple[list[str] | None, pd.DataFrame, str]:
    encodings = [options.encoding] if options.encoding else ["utf_8", "utf_16", "cp1252"]
    decoded = from_path(path, cp_isolation=encodings, threshold=2, preemptive_behaviour=False).best()
    if decoded is None or "\0" in str(decoded)[:4096]:
        raise FairbenchError(
            f"{path} is not text in {', '.join(encodings)}. Give its --encoding, or save it as a UTF-8 CSV."
        )
    stream = io.TextIOWrapper(io.BytesIO(str(decoded).encode()), "utf-8-sig")
    del decoded
    lines = list(islice(stream, 4 * TOP_ROWS))
    delimiter = delimiter_of(lines, wanted if options.header else ())
    top, ends = split_lines(lines, delimiter)
    if not any(map(any, top)):
        raise FairbenchError(f"{path} is empty.")
    start, _ = header_of(top, wanted if options.header else ())
    width = len(top[start])
    require_size(path, 0, width)
    before = start + options.header
    stream.seek(0)
    for _ in range(ends[before - 1] if before else 0):
        stream.readline()

    chunks = []
    # One column more than the header has, for a delimiter at the end of each row.
    layout = {"sep": r"\s+" if delimiter == " " else delimiter, "names": range(width + 1), "index_col": False}
    raw = {"dtype": object, "na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            for chunk in pd.read_csv(stream, nrows=rows, chunksize=1 + 10**6 // width, **layout, **raw):
                chunks.append(chunk.astype(TEXT))
                require_size(path, len(chunks[0]) * (len(chunks) - 1), width)
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        cause = re.sub(
            r"(line|row) (\d+)", lambda m: f"row {int(m[2]) + before + (m[1] == 'row')}", str(error)
        )
        raise FairbenchError(
            f"{path} has a row that does not fit its {width} columns: is a quote or a '{delimiter}' out of "
            f"place? ({cause.split('error:')[-1].strip()})"
        ) from error
    frame = pd.concat(chunks).fillna("")
    frame.index += before + 1
    if (extra := frame.pop(width).str.strip() != "").any():
        raise FairbenchError(
            f"Row {extra.idxmax()} of {path} has more than the {width} cells of the "
            f"{'header' if options.header else 'first row'}. Does a value hold an unquoted '{delimiter}'?"
        )
    return top[start] if options.header else None, frame, delimiter


def read_spreadsheet(
    path: Path, wanted: Collection[str], options: FileOptions
) -> tuple[list[str] | None, pd.DataFrame]:
    book = pd.ExcelFile(path, engine="calamine")
    names = [require_known(options.sheet, book.sheet_names, "sheet")] if options.sheet else book.sheet_names
    sheets = {name: book.parse(name, header=None, dtype=object, na_filter=False).map(str) for name in names}
    headers = {
        name: header_of(sheet[:TOP_ROWS].to_numpy().tolist(), wanted if options.header else ())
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
    frame = sheets[name][start + options.header :].astype(TEXT)
    frame.index += 1
    return list(sheets[name].iloc[start]) if options.header else None, frame


def read_parquet(path: Path) -> tuple[list[str], pd.DataFrame]:
    from pyarrow import parquet

    facts = parquet.read_metadata(path)
    require_size(path, facts.num_rows, facts.num_columns)
    stored = pd.read_parquet(path)
    columns = {}
    for name, column in stored.reset_index(drop=not any(stored.index.names)).items():
        if column.dtype == object and len(column) and pd.api.types.is_list_like(column.iloc[0]):
            columns.update(pd.DataFrame(column.tolist()).add_prefix(f"{name}_").items())  # An embedding.
        else:
            columns[str(name)] = column
    frame = pd.DataFrame({name: as_cells(column) for name, column in columns.items()})
    frame.index += 1
    return list(frame), frame


def as_cells(column: pd.Series) -> pd.Series:
    """A typed column as numbers or as text."""
    return column if column.dtype.kind in "iuf" else column.astype(TEXT).fillna("")


def require_size(path: Path, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise FairbenchError(
            f"{path} has {columns:,} columns{f' and over {rows:,} rows' * bool(rows)}. "
            f"The limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells."
        )


def read_cells(path: Path, wanted: Collection[str], options: FileOptions, rows: int | None = None) -> Cells:
    """The header is the row that holds the `wanted` names. Without one, columns are named 0, 1, 2 and so on.

    `rows` lets the reader of a text file stop early.
    """
    if not path.is_file():
        raise FairbenchError(
            f"There is no file at {path}. For images, give a table with a column of their paths."
        )
    if path.stat().st_size > MAX_BYTES:
        raise FairbenchError(f"{path} is over the limit of {MAX_BYTES // 2**30} GB.")
    header: list[str] | None
    delimiter = None
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            header, frame = read_parquet(path)
        elif path.suffix.lower() in SPREADSHEETS:
            header, frame = read_spreadsheet(path, wanted, options)
        else:
            header, frame, delimiter = read_delimited(path, wanted, options, rows)
    except (FairbenchError, OSError, MemoryError):
        raise
    except Exception as error:  # Each format's library has errors of its own.
        raise FairbenchError(f"{path} cannot be read as a {path.suffix} file: {error}") from error
    require_size(path, *frame.shape)
    return named(path, header, frame, wanted, delimiter)


def rows_equal_to(frame: pd.DataFrame, texts: Iterable[str]) -> pd.Index:
    """Column by column, so that a large table is not read past its first column."""
    rows = frame.index
    for (_, column), text in zip(frame.items(), texts, strict=True):
        column = column if len(rows) == len(frame) else column.loc[rows]
        rows = rows[column.str.strip() == text.strip()] if column.dtype == TEXT else rows[:0]
    return rows


def named(
    path: Path, header: list[str] | None, frame: pd.DataFrame, wanted: Collection[str], delimiter: str | None
) -> Cells:
    blank = rows_equal_to(frame, [""] * frame.shape[1])
    repeated = rows_equal_to(frame, header) if header else blank[:0]
    names = list(map(tidy, header)) if header else list(map(str, range(frame.shape[1])))
    if header and wanted and all(map(str.isdecimal, wanted)):
        numbers = [int(name) for name in names if name.isdecimal()]
        if numbers != sorted(set(numbers)) or not set(wanted) <= set(names):
            raise FairbenchError(
                f"{path} has no header with these numbers. To count columns from 0, give --no-header."
            )
    seen: Counter[str] = Counter()
    for index, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1 and name in wanted:
            raise FairbenchError(f"{path} has more than one column named '{name}'. Rename one.")
        names[index] = f"column {index + 1}" if not name else name + f" ({seen[name]})" * (seen[name] > 1)
    frame = frame.set_axis(names, axis=1)
    frame = frame.drop(index=blank.union(repeated)) if len(blank) + len(repeated) else frame
    if frame.empty:
        raise FairbenchError(f"{path} has no rows.")
    return Cells(frame, {"blank": len(blank), "a repeat of the header": len(repeated)}, delimiter)
