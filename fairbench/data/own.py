"""A user's own table, or their images with a table of labels."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fairbench.catalog.cards import DatasetCard
from fairbench.catalog.metrics import EVEN
from fairbench.data.assignment import Assignment
from fairbench.data.base import FairDataModule, Splits
from fairbench.data.description import Description
from fairbench.data.images import ImageDataModule, Listing
from fairbench.data.parts import partition_task
from fairbench.data.reading.columns import Reading
from fairbench.data.reading.request_file import read_request
from fairbench.data.reading.task import Request, Task
from fairbench.data.reading.task_reader import NO_UNIT, read_task
from fairbench.data.reading.units import merged
from fairbench.data.reading.values import category_key
from fairbench.data.split import Split
from fairbench.data.table import TableEncoding
from fairbench.errors import FairbenchError


@lru_cache(maxsize=1)
def remembered(request: str, *file_state: int) -> Task:
    """A worker reads the file once for all of its runs."""
    return read_task(Request(**json.loads(request)))


def task_of(request: Request, state: dict[str, Any] | None) -> Task:
    """With a checkpoint's `state`, the file is read as it was for that run."""
    if state is None:
        return remembered(json.dumps(asdict(request)), *request.file_state())
    if not is_format_1(state):
        return read_task(request, Reading.from_state(state))
    # Format 1 knew no units, and numbered all classes by the alphabet.
    task = read_task(replace(request, unit=NO_UNIT), Reading.from_state(state))
    y = task.labels["y"].cat
    in_order = y.reorder_categories(sorted(y.categories, key=category_key))
    return replace(task, labels=task.labels.assign(y=in_order), threshold=EVEN)


def is_format_1(state: dict[str, Any] | None) -> bool:
    return state is not None and Assignment.from_state(state) is None


def preparation(state: dict[str, Any] | None) -> str:
    """For the fingerprint. Format 1 clipped no number and ignored transparency, so its runs differ."""
    return "" if is_format_1(state) else " of format 2"


def sizes_of(task: Task) -> tuple[int, int]:
    """The numbers of classes and of groups."""
    return len(task.labels["y"].cat.categories), len(task.labels["s"].cat.categories)


def described(description: Description, task: Task) -> Description:
    return replace(description, threshold=task.threshold)


def further_labels(task: Task) -> dict[str, np.ndarray]:
    return {str(name): values.cat.codes.to_numpy(np.int64) for name, values in task.transfer.items()}


class Table(FairDataModule):
    """A table of your own. A fifth of its rows are the test rows.

    Args:
        table: The file, and how to read it.
        split_seed: Draws the test rows. Every run shares them.
        certify: The share of the rows to set aside for a certificate, at most 0.4.
    """

    card = DatasetCard(name="table", version=1)
    draws_test_rows = True

    def __init__(self, table: Request, split_seed: int = 0, certify: float = 0.0, **shared: Any) -> None:
        super().__init__(**shared)
        self.name, self.request, self.split_seed = table.name, table, split_seed
        self.certify = certify
        if certify:
            table.require_certifiable()
        self.stored: dict[str, Any] | None = None

    @staticmethod
    def outline(file: Path, others: Sequence[str]) -> tuple[dict[str, Any], bool, int]:
        """What a dataset's YAML file gives as `table`, whether that lists images, and its number of rows."""
        request = read_request(file, others)
        task = task_of(request, None)
        return asdict(request.pinned_as(task)), task.images, len(task.labels)

    @cached_property
    def task(self) -> Task:
        task = task_of(self.request, self.stored)
        if task.images:
            raise FairbenchError(f"{self.request.path} lists images, which take fairbench.data.ImageTable.")
        return task

    @property
    def units(self) -> np.ndarray | None:
        return self.task.units

    @cached_property
    def assignment(self) -> Assignment:
        labels, seeds = (self.task.codes("y"), self.task.codes("s")), (self.split_seed, self.seed)
        parts = partition_task(*labels, *seeds, self.units, self.task.design.parts, self.certify)
        return Assignment.of(self.task.row_hashes, parts)

    @cached_property
    def places(self) -> list[np.ndarray]:
        return self.assignment.find(self.task.row_hashes, f"The rows of {self.request.path}")

    @cached_property
    def encoding(self) -> TableEncoding:
        return TableEncoding.fit(self.task.table, self.places[0])

    @property
    def description(self) -> Description:
        return described(self.encoding.describe(*sizes_of(self.task)), self.task)

    @property
    def class_names(self) -> list[str]:
        return self.task.class_names

    @property
    def fingerprint(self) -> str:
        return self.task.fingerprint + preparation(self.stored)

    def load(self) -> Splits:
        rows = Split.whole(
            self.encoding(self.task.table),
            self.task.codes("y"),
            self.task.codes("s"),
            self.task.design.weights,
        )
        return Splits.of(rows, self.places)

    def further_labels(self) -> dict[str, np.ndarray]:
        return further_labels(self.task)

    def provenance(self) -> dict[str, float | str]:
        model = self.task.reading.pretrained
        return super().provenance() | ({"pretrained": model.name} if model else {})

    def state_dict(self) -> dict[str, Any]:
        return asdict(self.encoding) | self.task.reading.state() | self.assignment.state()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.stored, self.encoding = state_dict, TableEncoding.from_state(state_dict)
        if assignment := Assignment.from_state(state_dict):
            self.assignment = assignment


class ImageTable(ImageDataModule):
    """Images of your own, resized whole, from a table of their paths and labels. None is flipped.

    Args:
        table: The table, and how to read it.
    """

    card = DatasetCard(name="image-table", version=1)

    def __init__(self, table: Request, **shared: Any) -> None:
        super().__init__("y", "s", **shared)
        self.name, self.request = table.name, table
        self.stored: dict[str, Any] | None = None

    @cached_property
    def task(self) -> Task:
        task = task_of(self.request, self.stored)
        if not task.images:
            raise FairbenchError(f"{self.request.path} has no column of image paths.")
        return task

    @cached_property
    def units(self) -> np.ndarray | None:
        if self.task.units is None:
            return None
        return merged(self.task.units[self.readable], np.unique(self.hashes, return_inverse=True)[1])

    def partition(self) -> np.ndarray:
        given = self.of_readable(self.task.design.parts)
        if self.units is None and given is None:
            return super().partition()
        return partition_task(*self.labels, self.split_seed, self.seed, self.units, given)

    def of_readable(self, values: np.ndarray | None) -> np.ndarray | None:
        return None if values is None else values[self.readable]

    @property
    def weights(self) -> np.ndarray | None:
        return self.of_readable(self.task.design.weights)

    @property
    def class_names(self) -> list[str]:
        return self.task.class_names

    @cached_property
    def listed(self) -> Listing:
        labels = {"y": self.task.codes("y"), "s": self.task.codes("s")}
        return Listing(self.task.inputs.iloc[:, 0].tolist(), labels)

    @property
    def description(self) -> Description:
        return described(Description(*sizes_of(self.task), super().description.shape), self.task)

    def further_labels(self) -> dict[str, np.ndarray]:
        return {name: values[self.readable] for name, values in further_labels(self.task).items()}

    @property
    def fingerprint(self) -> str:
        return super().fingerprint + self.task.fingerprint + preparation(self.stored)

    def augment(self, x: Tensor, generator: torch.Generator) -> Tensor:
        return x

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | self.task.reading.state()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self.stored = state_dict
