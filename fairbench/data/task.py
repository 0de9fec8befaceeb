"""A user's file as a task: inputs, classes and groups, with an account of how they were read."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from fairbench.data.cells import Cells, FileOptions, category_key, read_cells
from fairbench.data.columns import Read, gives_away, holds_image_paths, most_categories, read_input
from fairbench.data.labels import MAX_COUNTS, Label, intersection, mentioned, require_few, resolve
from fairbench.data.values import Notation
from fairbench.errors import FairbenchError

FEWEST_ROWS = 10
"""A class or group with fewer cannot be shared between the training, validation and test rows."""
SMALL_GROUP = 100
PREVIEW_BYTES = 20 * 2**20


@dataclass(frozen=True)
class Request:
    """A table, and how to read it.

    Args:
        path: A CSV, TSV, Parquet or Excel file. It may have a column of image paths, which is then the input.
        target: The column to predict, or a cut of one, such as `income>50000`.
        sensitive: The columns or cuts whose combinations are the groups.
        transfer: Further labels, which the encoder never sees. The probe also predicts each of them.
        drop: Columns to leave out.
        numeric: Columns to read as numbers. Whatever else they hold counts as missing.
        categorical: Columns to read as categories.
        missing: The marks for a missing value, beside an empty cell, in place of NA, ? and the like.
        decimal: The decimal mark, if the file does not show it.
        header: Without one, the columns are named 0, 1, 2 and so on.
        sheet: The sheet of a workbook, if several hold the named columns.
        encoding: That of a text file, if it is not UTF-8, UTF-16 or Windows-1252.
        only_numbers: Leave out every column that does not hold numbers, as for a file of embeddings.
    """

    path: str
    target: str
    sensitive: list[str]
    transfer: list[str] = field(default_factory=list)
    drop: list[str] = field(default_factory=list)
    numeric: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    missing: list[str] | None = None
    decimal: Literal[".", ","] | None = None
    header: bool = True
    sheet: str | None = None
    encoding: str | None = None
    only_numbers: bool = False

    def cells(self, rows: int | None = None) -> Cells:
        options = FileOptions(self.header, self.sheet, self.encoding)
        return read_cells(Path(self.path), mentioned([self.target, *self.sensitive]), options, rows)

    @property
    def name(self) -> str:
        """The dataset's name, which is also a folder's."""
        return re.sub(r"\W+", "-", Path(self.path).stem).strip("-")[:60] or "table"


@dataclass(frozen=True)
class Task:
    inputs: pd.DataFrame
    """Floats and categories, or one column of the paths of images."""
    labels: pd.DataFrame
    """The categories `y` and `s`."""
    transfer: pd.DataFrame
    columns: dict[str, Read]
    """How each of the file's columns was read."""
    skipped: dict[str, int]
    """Rows, by reason."""
    target: str
    sensitive: str

    @property
    def images(self) -> bool:
        return any(read.kind == "images" for read in self.columns.values())

    def codes(self, label: Literal["y", "s"]) -> np.ndarray:
        return self.labels[label].cat.codes.to_numpy(np.int64)

    @cached_property
    def fingerprint(self) -> str:
        """The same for every way of saving one table."""
        content = hashlib.sha256()
        inputs = self.inputs.iloc[:, :0] if self.images else self.inputs  # Decoding hashes images.
        for _, column in (*self.labels.items(), *self.transfer.items(), *inputs.items()):
            if isinstance(column.dtype, pd.CategoricalDtype):
                content.update(str([category_key(name) for name in column.cat.categories]).encode())
                column = column.cat.codes
            content.update(pd.util.hash_pandas_object(column, index=False).to_numpy().tobytes())
        content.update(str([*self.transfer, *self.inputs]).encode())
        return content.hexdigest()

    def warnings(self) -> list[str]:
        found = []
        counts = pd.crosstab(self.labels["s"], self.labels["y"], dropna=False)
        if len(small := counts.sum(axis=1).loc[lambda rows: rows < SMALL_GROUP]):
            found.append(f"Tiny groups, whose figures are mostly noise: {listed(small)}.")
        if len(rare := counts.stack().loc[lambda rows: rows < FEWEST_ROWS]):
            rare.index = [f"{group} with {label}" for group, label in rare.index]
            found.append(f"EOD may be undefined, since some groups hardly have a class: {listed(rare)}.")
        for name, values in {} if self.images else self.inputs.items():
            if gives_away(values, self.codes("y")):
                found.append(
                    f"'{name}' alone gives the target away. If it is known only afterwards, --drop it."
                )
            if gives_away(values, self.codes("s")):
                found.append(f"'{name}' alone gives the group away.")
        return found


def listed(rows: pd.Series, most: int = 8) -> str:
    names = [f"{name} ({count:,} rows)" for name, count in rows[:most].items()]
    return "; ".join(names + [f"and {len(rows) - most} more"] * (len(rows) > most))


def read_labels(request: Request, cells: Cells, notation: Notation) -> tuple[pd.DataFrame, list[list[Label]]]:
    """`y`, `s` and then the labels for transfer; and the columns behind each of these three."""
    frame = cells.frame
    roles = [
        resolve(specs, frame.columns) for specs in ([request.target], request.sensitive, request.transfer)
    ]
    target, sensitive, transfer = roles
    if len(target) != 1 or not sensitive:
        raise FairbenchError("Name one target, and one or more sensitive columns.")
    if target[0].column in {label.column for label in sensitive}:
        raise FairbenchError(f"The target and the sensitive attribute are both '{target[0].column}'.")
    categorical = {label.column for label in resolve(request.categorical, frame.columns)}
    values = {}
    for labels, kind in zip(roles, ("classes", "groups", "classes"), strict=True):
        for label in labels:
            values[label] = label.values(frame, notation, label.column in categorical)
            require_few(values[label], str(label), kind)
    y, s = values[target[0]], intersection({label: values[label] for label in sensitive})
    require_few(s, ", ".join(map(str, sensitive)), "groups")
    if s.nunique() * y.nunique() ** 2 > MAX_COUNTS:
        raise FairbenchError(
            f"{y.nunique()} classes and {s.nunique()} groups are too many together: "
            f"the limit of groups times classes squared is {MAX_COUNTS:,}."
        )
    return pd.concat([y, s, *(values[label] for label in transfer)], axis=1, ignore_index=True), roles


def usable(labels: pd.DataFrame, names: tuple[str, str], skipped: dict[str, int]) -> pd.DataFrame:
    """The rows with a class and a group of some size. `skipped` gains the count of the others."""
    for index, name in enumerate(names):
        skipped[f"no value for '{name}'"] = int(labels[index].isna().sum())
        labels = labels[labels[index].notna()]
    before = None
    while before != len(labels):
        before = len(labels)
        for index, name in enumerate(names):
            sizes = labels[index].value_counts()
            if len(tiny := sizes[(sizes > 0) & (sizes < FEWEST_ROWS)]):
                skipped[f"'{name}' has under {FEWEST_ROWS} rows of {listed(tiny)}"] = int(tiny.sum())
                labels = labels[~labels[index].isin(tiny.index)]
    for index, name in enumerate(names):
        if labels[index].nunique() < 2:
            raise FairbenchError(f"'{name}' needs two values with at least {FEWEST_ROWS} rows each.")
    return labels.apply(lambda column: column.cat.remove_unused_categories())


def read_task(request: Request) -> Task:
    path = Path(request.path)
    if path.is_file() and path.stat().st_size > PREVIEW_BYTES:  # So that a refusal comes quickly.
        preview = request.cells(rows=20_000)
        read_labels(request, preview, Notation.of(preview, request.decimal or ".", request.missing))
    cells = request.cells()
    frame, order, skipped = cells.frame, list(cells.frame), dict(cells.skipped)
    notation = Notation.of(cells, request.decimal, request.missing)
    labels, roles = read_labels(request, cells, notation)
    prefix = "" if request.header else "column "
    names = prefix + str(roles[0][0]), prefix + ", ".join(map(str, roles[1]))

    columns = {
        label.column: Read(role, "never an input")
        for role, own in reversed(list(zip(("target", "sensitive", "transfer"), roles, strict=True)))
        for label in own
    }
    given = {"numbers": request.numeric, "categories": request.categorical, "left out": request.drop}
    kinds = {label.column: kind for kind, specs in given.items() for label in resolve(specs, frame.columns)}
    rest = [name for name in frame if name not in columns and kinds.get(name) != "left out"]
    pictures = [name for name in rest if name not in kinds and holds_image_paths(frame[name])]
    inputs = {}
    if pictures and not request.only_numbers:
        if len(pictures) > 1:
            raise FairbenchError(f"'{pictures[0]}' and '{pictures[1]}' both hold image paths. --drop one.")
        paths = image_paths(frame[pictures[0]], path.parent)
        skipped[f"no image file at the path in '{pictures[0]}'"] = int(paths.isna().sum())
        if paths.isna().all():
            raise FairbenchError(
                f"No path in '{pictures[0]}', such as '{frame[pictures[0]].iloc[0]}', leads from "
                f"{path.parent} to a file. Correct them, or --drop the column to use the others."
            )
        labels = usable(labels[paths.notna()], names, skipped)
        columns |= {name: Read("left out", "the images are the input") for name in rest}
        columns[pictures[0]], inputs[pictures[0]] = Read("images", "the only input"), paths[labels.index]
    else:
        labels = usable(labels, names, skipped)
        for name in rest:
            column = frame.pop(name)  # The text is the larger part of the memory.
            read = read_input(
                column if len(column) == len(labels) else column[labels.index], notation, kinds.get(name)
            )
            if request.only_numbers and read.kind in ("categories", "dates"):
                read = Read("left out", "not numbers")
            if read.values is not None:
                inputs[name] = read.values
            columns[name] = read._replace(values=None)
        note_pooling(columns, inputs)
    if not inputs:
        raise FairbenchError(f"{path} has no column left to learn from.")
    return Task(
        pd.DataFrame(inputs, copy=False),
        labels[[0, 1]].set_axis(["y", "s"], axis=1),
        labels.iloc[:, 2:].set_axis(list(map(str, roles[2])), axis=1),
        {name: columns.get(name, Read("left out", "as asked")) for name in order},
        {reason: count for reason, count in skipped.items() if count},
        *names,
    )


def note_pooling(columns: dict[str, Read], inputs: dict[str, pd.Series]) -> None:
    most = most_categories(pd.DataFrame(inputs, copy=False))
    for name, values in inputs.items():
        if columns[name].kind == "categories" and len(values.cat.categories) > most:
            note = f"{columns[name].note}; all but the commonest {most} are pooled"
            columns[name] = columns[name]._replace(note=note)


def image_paths(cells: pd.Series, folder: Path) -> pd.Series:
    """From the table's own folder, with Windows' separators too. None where there is no such file."""
    paths = (folder.absolute() / str(cell).strip().replace("\\", "/") for cell in cells)
    return pd.Series([str(path) if path.is_file() else None for path in paths], cells.index, object)
