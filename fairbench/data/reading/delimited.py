"""Reads delimited text: its encoding, its delimiter, its header, and its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from fairbench.data.reading.cells import TEXT, TOP_ROWS, Cells, FileOptions, header_of, named, require_size
from fairbench.errors import FairbenchError

DELIMITERS = ("\t", ";", "|", ",", " ")
"""In order of preference: a file of semicolons may hold as many commas, in its numbers."""
CHUNK_CELLS = 200_000
LONGEST_CELL = 2**31 - 1


def as_utf8(content: bytes, options: FileOptions) -> tuple[bytes, str | None]:
    """The text in UTF-8, and the encoding that it had."""
    if options.encoding:
        return content.decode(options.encoding).encode(), options.encoding
    if content.isascii():  # This spares a large file two copies.
        return content, "utf-8"
    from bs4 import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", options.legacy_encoding])
    return (text.unicode_markup or "").encode(), text.original_encoding


def records(lines: Iterable[str], delimiter: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each row's cells, and the lines that they came from."""
    taken: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines:
            taken.append(line.strip().replace("\t", " ") if delimiter == " " else line)
            yield taken[-1]

    for row in csv.reader(noted(), delimiter=delimiter, skipinitialspace=True):
        yield row, taken
        taken = []


def delimiter_of(lines: list[str], wanted: Collection[str]) -> str:
    """The one that finds the named columns and gives most rows the same width."""

    def merit(delimiter: str) -> tuple[bool, int, float]:
        rows = [row for row, _ in records(lines, delimiter)]
        widths = Counter(len(row) for row in rows if any(row))
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        index, found = header_of(rows, wanted)
        return width <= len(rows[index]) + 1, found, count / widths.total() if width > 1 else 0

    return max(DELIMITERS, key=merit)


def has_row_names(heading: str, rows: list[list[str]], width: int, delimiter: str) -> bool:
    """R's `write.table` gives its first column no heading. Unquoted decimal commas could look the same."""
    rows = [row for row in rows if any(row)]
    return (
        (heading.startswith('"') or delimiter != ",")
        and all(len(row) == width + 1 for row in rows)
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )


def kind_of(cell: str) -> str:
    """All numbers and dates are of one kind, and each other text is its own."""
    text = cell.strip().strip('"')
    return "0" if re.fullmatch(r"[-+$€£]?\d[\d.,:/%-]*", text) else text


@dataclass
class Body:
    """Fits the rows under a header to its width, and refuses those that cannot be told what they mean."""

    path: Path
    delimiter: str
    width: int
    line: int
    """The lines read so far."""
    numbers: list[int] = field(default_factory=list)
    """The line on which each row starts."""
    blank: int = 0
    short: list[int] = field(default_factory=list)
    wrapped: dict[int, list[str]] = field(default_factory=dict)
    """The lines of each row that spans several, if they have delimiters enough to be rows themselves."""

    def rows(self, source: Iterable[tuple[list[str], list[str]]]) -> Iterator[list[str]]:
        for row, lines in source:
            number, self.line = self.line + 1, self.line + len(lines)
            if len(lines) > 1:
                self.check_quotes(lines, number)
            if len(row) != self.width:
                if len(row) < self.width and not "".join(row).strip():
                    self.blank += 1
                    continue
                row = self.fitted(row, number)
            self.numbers.append(number)
            yield row

    def fitted(self, row: list[str], number: int) -> list[str]:
        if "".join(row[self.width :]).strip():
            raise FairbenchError(
                f"Line {number} of {self.path} has more than the {self.width} cells of its first row. "
                f"Does a value hold an unquoted '{self.delimiter}'?"
            )
        if len(row) < self.width:
            if self.delimiter == " ":  # An empty cell leaves no trace there, so it could be any.
                raise FairbenchError(
                    f"Line {number} of {self.path} has {len(row)} of its {self.width} cells. Between "
                    "spaces, a missing value needs a token such as NA."
                )
            self.short.append(number)
        return (row + [""] * self.width)[: self.width]

    def check_quotes(self, lines: list[str], number: int) -> None:
        """A stray quote, as in `"5 ft`, swallows every line up to the next one."""
        try:
            next(csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise self.stray_quote(number) from error
        if sum(line.count(self.delimiter) >= self.width - 2 for line in lines) >= max(2, len(lines) / 2):
            self.wrapped[number] = lines

    def check_wrapped(self, sample: list[list[str]]) -> None:
        """Two stray quotes can make a well-formed cell, whose lines then look like the `sample` of rows."""
        kinds = {place: set(map(kind_of, cells)) for place, cells in enumerate(zip(*sample, strict=True))}
        kinds = {place: own for place, own in kinds.items() if len(own) <= max(2, len(sample) / 4)}

        def is_row(line: str) -> bool:
            cells = line.split(self.delimiter)
            fits = sum(place < len(cells) and kind_of(cells[place]) in own for place, own in kinds.items())
            return len(cells) >= self.width - 1 and fits >= max(1, 0.7 * len(kinds))

        for number, (first, *others) in self.wrapped.items():
            if is_row(first) and sum(map(is_row, others)) >= len(others) / 2:
                raise self.stray_quote(number)

    def stray_quote(self, number: int) -> FairbenchError:
        return FairbenchError(
            f"A quote on line {number} of {self.path} is not closed on that line, so it would swallow the "
            'rows after it. Remove it, or write the cell as "5"" tall" for 5" tall.'
        )

    def columns(self, source: Iterable[tuple[list[str], list[str]]]) -> list[pd.Series]:
        rows, chunks = self.rows(source), []
        sample: list[list[str]] = []
        while chunk := list(islice(rows, 1 + CHUNK_CELLS // self.width)):
            require_size(self.path, len(self.numbers) - len(chunk), self.width)
            sample = sample or chunk[:500]
            cells = pa.array(list(chain.from_iterable(chunk)), pa.large_string())
            by_column = np.arange(len(cells)).reshape(-1, self.width).T
            # Copies, so that each column's text can be freed once it is read.
            chunks.append([cells.take(places) for places in by_column])
        if self.wrapped:
            self.check_wrapped(sample)
        joined = (
            pa.chunked_array([chunk[i] for chunk in chunks], pa.large_string()) for i in range(self.width)
        )
        return as_series(joined, np.array(self.numbers))

    def regular_columns(self, content: bytes) -> list[pd.Series] | None:
        """The same, several times as fast, if each line is a whole row and no cell starts with a space."""
        spaced = (f"{self.delimiter} ".encode(), b"\n ")
        if self.delimiter == " " or not self.line or any(start in content for start in spaced):
            return None
        lines = content.count(b"\n") + (not content.endswith(b"\n")) - self.line
        names = list(map(str, range(self.width)))
        require_size(self.path, lines, self.width)
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(content),
                arrow_csv.ReadOptions(skip_rows=self.line, column_names=names, block_size=2**23),
                arrow_csv.ParseOptions(delimiter=self.delimiter),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid:
            return None
        is_regular = len(table) == lines > 0 and content.count(b"\r") == content.count(b"\r\n")
        return as_series(table.columns, self.line + 1 + np.arange(lines)) if is_regular else None


def as_series(columns: Iterable[pa.ChunkedArray], line_numbers: np.ndarray) -> list[pd.Series]:
    index = pd.Index(line_numbers)
    return [pd.Series(pd.array(column, TEXT), index, copy=False) for column in columns]


def read_delimited(
    path: Path, content: bytes, wanted: Collection[str], options: FileOptions, most_rows: int | None
) -> Cells:
    csv.field_size_limit(LONGEST_CELL)
    content, encoding = as_utf8(content, options)
    if 100 * content[:4096].count(0) > len(content[:4096]):
        raise FairbenchError(f"{path} is not text. If it is UTF-16, give --encoding utf-16-le.")
    stream = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig")
    first_lines = list(islice(stream, 4 * TOP_ROWS))
    if not "".join(first_lines).strip():
        raise FairbenchError(f"{path} is empty.")
    delimiter = delimiter_of(first_lines, wanted)
    source = records(chain(first_lines, stream), delimiter)
    top = list(islice(source, 4 * TOP_ROWS))
    rows = [row for row, _ in top]
    start, _ = header_of(rows, wanted)
    header, before = rows[start], start + options.header
    if options.header and has_row_names(top[start][1][0], rows[before:], len(header), delimiter):
        header = ["", *header]
    require_size(path, 0, len(header))
    body = Body(path, delimiter, len(header), sum(len(lines) for _, lines in top[:before]))
    columns = (most_rows is None and body.regular_columns(content)) or body.columns(
        islice(chain(top[before:], source), most_rows)
    )
    notes = [
        f"{len(body.short):,} row(s) have too few cells, the first on line {number}. "
        "The last cells count as empty."
        for number in body.short[:1]
    ]
    if not options.encoding and not str(encoding).startswith("utf"):
        notes.append(
            f"The text is not UTF-8, and was read as {encoding}. If it looks garbled, give --encoding."
        )
    cells = named(path, header if options.header else None, columns)
    return replace(cells, delimiter=delimiter, skipped={"blank": body.blank}, notes=notes)
