"""Reads a user's file into a task: its labels first, then its inputs, then its units."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench.data.pretrained.features import Pretrained
from fairbench.data.pretrained.models import LIBRARIES
from fairbench.data.reading.cells import fold
from fairbench.data.reading.columns import IDENTIFIER, LEFT_OUT, Format, Inputs, Read, Reading
from fairbench.data.reading.identifiers import is_named_like_one, is_prose
from fairbench.data.reading.image_paths import holds_image_paths, image_paths
from fairbench.data.reading.label_columns import read_labels, usable
from fairbench.data.reading.labels import (
    resolve,
    threshold_for,
    with_positive_last,
)
from fairbench.data.reading.numbers import Notation
from fairbench.data.reading.sampling_design import ROLES, Design, read_role
from fairbench.data.reading.task import Request, Task
from fairbench.data.reading.units import Units, find_units, keys_of, loosely_read, without_common
from fairbench.data.reading.values import MISSING, SAMPLE_ROWS, Column, most_categories
from fairbench.errors import FairbenchError
from fairbench.machine import release_memory

FEWEST_UNITS = 7
PREVIEW_BYTES = 20 * 2**20
NO_UNIT = "none"


class TaskReader:
    """Reads one file. With an earlier `reading`, its inputs are read as they were then."""

    def __init__(self, request: Request, reading: Reading | None, keeps_constants: bool) -> None:
        self.request, self.earlier = request, reading
        self.cells = cells = request.cells()
        notation = reading.notation(cells, request.decimal) if reading else Notation(cells, request.decimal)
        self.inputs = Inputs(notation, request.tokens, keeps_constants)
        self.skipped = dict(cells.skipped)
        self.labels, self.roles = read_labels(request, cells, self.inputs)
        prefix = "" if request.header else "column "
        target, sensitive = (", ".join(map(str, labels)) for labels in self.roles[:2])
        self.names = target and prefix + target, prefix + sensitive
        self.pretrained = reading.pretrained if reading else None
        self.features: dict[str, pd.DataFrame] = {}
        self.hints: list[str] = []
        self.design: dict[str, pd.Series] = {}
        self.others: dict[str, pd.Series] = {}
        """The columns that are left out, and may yet tell who is who."""

    def named(self, specs: list[str]) -> list[str]:
        return [label.column for label in resolve(specs, self.cells, copies=True)]

    def unit(self) -> str | None:
        unit = self.request.unit
        if unit is None or (unit == NO_UNIT and not self.cells.find(unit)):
            return None
        return self.one_column(unit, "unit")

    def one_column(self, spec: str, option: str) -> str:
        first, *others = resolve([spec], self.cells)
        if others or first.comparison:
            raise FairbenchError(f"--{option} takes one column.")
        return first.column

    def read_design(self) -> None:
        """Rows without a split, a time or a weight leave the labels."""
        if self.request.split and self.request.time:
            raise FairbenchError("--split and --time both say which rows are the test rows. Give one.")
        for role, note in ROLES.items():
            if spec := getattr(self.request, role):
                name = self.one_column(spec, role)
                if name in self.inputs.account:
                    raise FairbenchError(
                        f"'{name}' cannot be --{role} as well as a label or another such column."
                    )
                self.inputs.account[name] = Read(role, f"{note}; never an input")
                self.design[role] = read_role(
                    role, self.inputs.column(self.cells.columns[name]), self.inputs.notation
                )
                has_value = self.design[role].loc[self.labels.index].notna()
                self.skipped[f"no {role} in '{name}'"] = int((~has_value).sum())
                self.labels = self.labels[has_value]

    def read(self) -> Task:
        request, inputs, account = self.request, self.inputs, self.inputs.account
        for role, labels in reversed(list(zip(("target", "sensitive", "transfer"), self.roles, strict=True))):
            account |= {label.column: Read(role, "never an input") for label in labels}
        self.read_design()
        rest = [name for name in self.cells.columns if name not in account]
        given = dict.fromkeys(self.named(request.numeric), Format("numbers", request.tokens, lenient=True))
        given |= dict.fromkeys(self.named(request.categorical), Format("categories", request.tokens))
        left_out = dict.fromkeys(self.named(request.drop), "as asked")
        if (unit := self.unit()) and unit not in given:
            left_out[unit] = "the unit of the split"
        if self.earlier:
            given = self.earlier.formats
            left_out |= {name: "as in training" for name in rest if name not in given}
        wanted = [name for name in rest if name not in left_out]
        if request.text:
            self.read_texts(wanted)
        elif picture := self.picture_column(wanted, given):
            left_out = {name: "the images are the input" for name in rest if name != picture} | left_out
        self.labels = usable(self.labels, self.names, self.skipped)
        self.add_features()
        for name in rest:
            if name not in inputs.values:
                self.add(name, given.get(name), left_out.get(name))
        if request.only_numbers:
            self.drop_rows_without_codes()
        if not inputs.values:
            raise FairbenchError(" ".join([f"{request.path} has no column left to learn from.", *self.hints]))
        if self.earlier and (absent := [name for name in given if name not in inputs.values]):
            raise FairbenchError(
                f"{request.path} no longer gives '{absent[0]}', which the run was trained on."
            )
        return self.task(self.units(unit, given))

    def picture_column(self, names: list[str], given: dict[str, Format]) -> str | None:
        """The column of image paths, if there is one. Rows whose image is absent leave the labels."""
        columns, folder = self.cells.columns, Path(self.request.path).parent
        open_to_it = [name for name in names if name not in given or given[name].kind == "images"]
        pictures = [name for name in open_to_it if holds_image_paths(columns[name])]
        if not pictures or (self.request.only_numbers and not self.request.pretrained):
            return None
        name, *others = pictures
        if others:
            raise FairbenchError(f"'{name}' and '{others[0]}' both hold image paths. --drop one.")
        paths = image_paths(columns[name], folder)
        if paths.isna().all():
            raise FairbenchError(
                f"No path in '{name}', such as '{columns[name].iloc[0]}', leads from {folder} to a file. "
                "Correct them, or --drop the column to use the others."
            )
        self.skipped[f"no image file at the path in '{name}'"] = int(paths.isna().sum())
        self.labels = self.labels[paths.notna()]
        self.inputs.formats[name], self.inputs.values[name] = Format("images"), paths
        self.inputs.account[name] = Read("images", "the only input")
        return name

    def read_texts(self, wanted: list[str]) -> None:
        for name in self.named(self.request.text):
            if name not in wanted:
                raise FairbenchError(
                    f"'{name}' cannot be --text as well as a label, or a column to leave out."
                )
            texts = Column(self.cells.columns[name]).texts()
            if not texts.any():
                raise FairbenchError(f"'{name}', which --text names, is empty.")
            self.inputs.formats[name], self.inputs.values[name] = Format("text"), texts

    def add_features(self) -> None:
        """Of the texts or the images, the only inputs so far. Unreadable images leave the labels."""
        request, inputs = self.request, self.inputs
        if not (request.text or request.pretrained):
            return
        if not inputs.values:
            raise FairbenchError(
                f"--pretrained needs --text COL, or a column of image paths in {request.path}."
            )
        self.pretrained = self.pretrained or Pretrained.named(
            request.pretrained, "text" if request.text else "images", request.pretrained_size
        )
        for name, cells in inputs.values.items():
            found = self.pretrained.features(cells.loc[self.labels.index].rename(name))
            inputs.values[name], self.features[name] = found.hashes.astype("category"), found.values
            note = f"{found.values.shape[1]:,} features of {self.pretrained.name}"
            inputs.account[name] = Read(self.pretrained.kind, note)
            if (unreadable := found.values.iloc[:, 0].isna()).any():
                self.skipped[f"no readable image at the path in '{name}'"] = int(unreadable.sum())
                self.labels = usable(self.labels[~unreadable], self.names, self.skipped)

    def add(self, name: str, given: Format | None, reason: str | None) -> None:
        inputs, cells = self.inputs, self.cells.columns[name]
        column = inputs.column(cells if len(cells) == len(self.labels) else cells.loc[self.labels.index])
        if reason is None:
            self.cells.require_usable(name)
            inputs.add(column, given)
            if inputs.account[name].note == IDENTIFIER and is_prose(cells[:SAMPLE_ROWS]):
                self.hints.append(
                    f"'{name}' looks like free text. To use it, give --text {shlex.quote(name)}."
                )
            if self.request.only_numbers and inputs.account[name].kind in ("categories", "dates"):
                reason = "not numbers"
        if reason:
            inputs.leave_out(name, reason)
        if name not in inputs.values:
            self.others[name] = loosely_read(column)
        self.cells.columns[name] = cells[:SAMPLE_ROWS].copy()  # The text is the larger part of the memory.

    def drop_rows_without_codes(self) -> None:
        """A row whose embedding is null has nothing to audit."""
        values = self.inputs.values
        vectors = [name for name in values if name in self.cells.embedded] or list(values)
        empty = np.all([values[name].isna() for name in vectors], 0)
        if vectors and empty.any():
            self.skipped["no code"] = int(empty.sum())
            self.labels = usable(self.labels[~empty], self.names, {})

    def units(self, unit: str | None, given: dict[str, Format]) -> Units:
        inputs, rows = self.inputs, self.labels.index
        y, s = (self.labels[index].cat.codes.to_numpy(np.int64) for index in (0, 1))
        if self.request.unit and not unit:
            return Units(y, s)
        for columns in (inputs.values, self.others):
            columns.update({name: own.loc[rows] for name, own in columns.items() if len(own) != len(rows)})
        frame = pd.DataFrame(inputs.values, copy=False)
        if unit:
            if unit not in self.others | inputs.values:
                raise FairbenchError(f"'{unit}' cannot be both a label and the unit.")
            units, keys = Units(y, s), keys_of((self.others | inputs.values)[unit])
            if (count := len(np.unique(keys[keys >= 0])) + (keys < 0).sum()) < FEWEST_UNITS:
                raise FairbenchError(f"'{unit}' has {count} values, and a split needs {FEWEST_UNITS} units.")
            units.join(keys, f"'{unit}'", forced=True)
            units.join_repeats(frame)
            return self.with_copies(units)
        declared = {*self.named(self.request.numeric), *self.named(self.request.categorical)}
        tabled = {
            name: values
            for name, values in inputs.values.items()
            if inputs.formats[name].kind not in LIBRARIES
        }
        units, used = find_units(self.others | tabled, frame, y, s, declared)
        for name in used:
            if (
                name in inputs.values
                and name not in given
                and is_named_like_one(name)
                and len(inputs.values) > 1
            ):
                inputs.leave_out(name, IDENTIFIER)
        return self.with_copies(units)

    def with_copies(self, units: Units) -> Units:
        """Rows with the same text or image stay together."""
        for name in self.features:
            units.join(without_common(keys_of(self.inputs.values[name])), f"the content of '{name}'")
        return units

    def task(self, units: Units) -> Task:
        request, inputs, labels, cells = self.request, self.inputs, self.labels, self.cells
        frame = pd.DataFrame(inputs.values, labels.index, copy=False)
        most = most_categories(frame)
        for name, values in inputs.values.items():
            if inputs.formats[name].kind == "categories" and len(values.cat.categories) > most:
                note = f"{inputs.account[name].note}; all but the commonest {most} are pooled"
                inputs.account[name] = Read("categories", note)
        design = Design.of(pd.DataFrame(self.design, labels.index), labels[[0, 1]])
        on_units = units.note() if design.parts is None else design.note(units.keys)
        notes = [*cells.notes, *filter(None, [on_units]), *self.token_notes(), *self.hints]
        y = with_positive_last(labels[0], request.positive)
        return Task(
            frame,
            pd.DataFrame({"y": y, "s": labels[1]}),
            labels.iloc[:, 2:].set_axis(list(map(str, self.roles[2])), axis=1),
            units.keys,
            Reading(
                inputs.settled(),
                list(cells.columns),
                request.header,
                cells.delimiter,
                request.encoding,
                self.pretrained,
            ),
            {name: inputs.account.get(name, Read(LEFT_OUT, "as asked")) for name in cells.columns},
            {reason: count for reason, count in self.skipped.items() if count},
            notes,
            *self.names,
            design,
            threshold_for(y.cat.codes.to_numpy(), design.weights, request.threshold),
            {name: values.loc[labels.index] for name, values in self.features.items()},
        )

    def token_notes(self) -> list[str]:
        if self.request.missing is None:
            return []
        unused = [token for token in self.request.missing if fold(token) not in self.inputs.found]
        notes = [f"No cell holds '{token}', which --missing names." for token in unused]
        for name, (_, values) in zip(self.names, self.labels.items(), strict=False):
            notes += [
                f"'{value}' is a value of '{name}', since --missing replaces the usual tokens. "
                "Add it there if it stands for none."
                for value in values.cat.categories
                if value.casefold() in MISSING
            ]
        return notes


def read_task(request: Request, reading: Reading | None = None, keeps_constants: bool = False) -> Task:
    path = Path(request.path)
    is_large = path.is_file() and path.stat().st_size > PREVIEW_BYTES
    if is_large:  # So that a refusal comes quickly.
        preview = request.cells(most_rows=20_000)
        read_labels(request, preview, Inputs(Notation(preview, request.decimal or "."), request.tokens))
    task = TaskReader(request, reading, keeps_constants).read()
    if is_large:
        release_memory()
    return task
