"""A user's file as a task: inputs, classes and groups, with an account of how they were read."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from fairbench.catalog.metrics import EVEN
from fairbench.data.reading.cells import Cells, FileOptions, fold
from fairbench.data.reading.columns import Read, Reading
from fairbench.data.reading.files import read_cells
from fairbench.data.reading.giveaways import giveaways
from fairbench.data.reading.labels import mentioned
from fairbench.data.reading.limits import count_outside, limits_of
from fairbench.data.reading.sampling_design import Design
from fairbench.data.reading.values import MISSING, category_key
from fairbench.errors import FairbenchError

FEWEST_ROWS = 10
"""A class or group with fewer cannot be shared between the training, validation and test rows."""
SMALL_GROUP = 100


@dataclass(frozen=True)
class Request:
    """A table, and how to read it.

    Args:
        path: A table's file. It may have a column of image paths, which is then the input.
        target: The column to predict, or a cut of one, such as `income>50000`. An eraser needs none.
        sensitive: The columns or cuts whose combinations are the groups.
        transfer: Further labels, which the encoder never sees. The probe also predicts each of them.
        drop: Columns to leave out.
        numeric: Columns to read as numbers. Whatever else they hold counts as missing.
        categorical: Columns to read as categories.
        missing: The tokens for a missing value, beside an empty cell, in place of NA, ? and the like.
        decimal: The decimal mark, if the file does not show it.
        header: Without one, the columns are named 0, 1, 2 and so on.
        sheet: The sheet of a workbook, if several hold the named columns.
        encoding: That of a text file, if it is not UTF-8, UTF-16 or Windows-1252.
        only_numbers: Leave out every column that does not hold numbers, as for a file of embeddings.
        unit: The column whose equal values stay in one split, or `none`. By default it is found.
        positive: The positive one of two classes. By default the last in the alphabet.
        threshold: The probability above which that is predicted. By default 0.5, unless a class is rare.
        split: The column that says which rows are for training, validation and the test.
        time: The column of dates or numbers whose latest fifth are the test rows.
        weight: The column of survey weights.
        text: Columns of free text, whose inputs are their pretrained features.
        pretrained: The model that gives the features of the text or of the images, or its folder.
        pretrained_size: The side in pixels at which it sees images. By default its own, up to 224.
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
    unit: str | None = None
    positive: str | None = None
    threshold: float | None = None
    split: str | None = None
    time: str | None = None
    weight: str | None = None
    text: list[str] = field(default_factory=list)
    pretrained: str | None = None
    pretrained_size: int | None = None

    def require_certifiable(self) -> None:
        if self.weight or self.time:
            raise FairbenchError(
                f"A certificate cannot go with --{'weight' if self.weight else 'time'}: it needs rows that "
                "are an equal, random sample of those to come."
            )

    def pinned_as(self, task: "Task") -> "Request":
        """With an absolute path, and the revision of the model that read it, for other processes."""
        model = task.reading.pretrained
        return replace(self, path=str(Path(self.path).absolute()), pretrained=model.name if model else None)

    def cells(self, most_rows: int | None = None) -> Cells:
        options = FileOptions(self.header, self.sheet, self.encoding)
        return read_cells(Path(self.path), mentioned([self.target, *self.sensitive]), options, most_rows)

    def file_state(self) -> tuple[int, ...]:
        """Changes when the file is written to."""
        path = Path(self.path)
        return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else ()

    @property
    def name(self) -> str:
        """The dataset's name, which is also a folder's."""
        return re.sub(r"\W+", "-", Path(self.path).stem).strip("-")[:60] or "table"

    @property
    def tokens(self) -> tuple[str, ...]:
        return MISSING if self.missing is None else tuple(map(fold, self.missing))


@dataclass(frozen=True)
class Task:
    inputs: pd.DataFrame
    """Floats and categories, or one column of the paths of images. One with `features` holds hashes."""
    labels: pd.DataFrame
    """The categories `y` and `s`."""
    transfer: pd.DataFrame
    units: np.ndarray | None
    """A number that the rows of one unit share, unless every row is its own."""
    reading: Reading
    columns: dict[str, Read]
    """How each of the file's columns was read."""
    skipped: dict[str, int]
    """Rows, by reason."""
    notes: list[str]
    target: str
    sensitive: str
    design: Design
    threshold: float
    features: dict[str, pd.DataFrame]
    """Of each column that a pretrained model reads."""

    @property
    def plain_inputs(self) -> pd.DataFrame:
        return self.inputs.iloc[:, :0] if self.images else self.inputs.drop(columns=list(self.features))

    @cached_property
    def table(self) -> pd.DataFrame:
        """The inputs, with each text or image as its features."""
        return pd.concat([self.plain_inputs, *self.features.values()], axis=1)

    @property
    def class_names(self) -> list[str]:
        return list(self.labels["y"].cat.categories)

    @property
    def images(self) -> bool:
        """Whether methods read pixels."""
        return self.reading.reads_images and not self.features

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
            content.update(pd.util.hash_array(column.to_numpy()).tobytes())
        content.update(str([*self.transfer, *self.inputs]).encode())
        content.update(self.reading.pretrained.identity.encode() if self.reading.pretrained else b"")
        content.update(b"" if self.units is None else self.units.astype(np.int64).tobytes())
        content.update(
            self.design.content() + (b"" if self.threshold == EVEN else repr(self.threshold).encode())
        )
        return content.hexdigest()

    @cached_property
    def row_hashes(self) -> np.ndarray:
        """Of each row's labels and inputs, whatever the order of the rows and of the columns."""
        hashes = np.zeros(len(self.labels), np.uint64)
        for column in (
            self.labels["y"],
            self.labels["s"],
            *(self.inputs[name] for name in sorted(self.inputs)),
        ):
            if isinstance(column.dtype, pd.CategoricalDtype):
                column = column.cat.rename_categories(category_key)
            hashes = pd.util.hash_array(hashes) + pd.util.hash_pandas_object(column, index=False).to_numpy()
        for part in (self.design.parts, self.design.weights):
            if part is not None:
                hashes = pd.util.hash_array(hashes) + pd.util.hash_array(part)
        return hashes

    def warnings(self) -> list[str]:
        found = list(self.notes)
        counts = pd.crosstab(self.labels["s"], self.labels["y"], dropna=False)
        if len(small := counts.sum(axis=1).loc[lambda rows: rows < SMALL_GROUP]):
            found.append(f"Tiny groups, whose metrics are mostly noise: {listed(small)}.")
        if self.target and len(rare := counts.stack().loc[lambda rows: rows < FEWEST_ROWS]):
            rare.index = [f"{group} with {label}" for group, label in rare.index]
            found.append(f"EOD may be undefined, since some groups hardly have a class: {listed(rare)}.")
        for name, values in self.inputs.select_dtypes(float).items():
            if wild := count_outside(values.to_numpy(), limits_of(values.to_numpy())):
                found.append(
                    f"{wild:,} value(s) of '{name}' lie far from the others, and are clipped. "
                    "If they stand for none, name them in --missing."
                )
        if self.target and len(self.plain_inputs.columns):
            found += giveaways(self.plain_inputs, self.codes("y"), self.codes("s"), self.units)
        return found


def listed(rows: pd.Series, most: int = 8) -> str:
    names = [f"{name} ({count:,} rows)" for name, count in rows[:most].items()]
    return "; ".join([*names, f"and {len(rows) - most} more"] if len(rows) > most else names)
