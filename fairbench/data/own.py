"""A user's own table, or their images with a table of labels."""

import json
from dataclasses import asdict
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fairbench.data.base import FairDataModule, Splits
from fairbench.data.images import ImageDataModule, Listing
from fairbench.data.split import TEST, TRAIN, VAL, Split, partition
from fairbench.data.table import TableEncoding
from fairbench.data.task import Request, Task, read_task
from fairbench.errors import FairbenchError


@lru_cache(maxsize=1)
def remembered(request: str, *file_state: int) -> Task:
    """A worker reads the file once for all of its runs."""
    return read_task(Request(**json.loads(request)))


def task_of(request: Request) -> Task:
    path = Path(request.path)
    state = (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else ()
    return remembered(json.dumps(asdict(request)), *state)


def file_layout(request: Request, task: Task) -> dict[str, Any]:
    """What it takes to read new rows as these were read."""
    kinds = {name: read.kind for name, read in task.columns.items()}
    lenient = [name for name, read in task.columns.items() if read.lenient]
    return {"kinds": kinds, "lenient": lenient, "header": request.header, "missing": request.missing}


def sizes_of(task: Task) -> dict[str, int]:
    return {"classes": len(task.labels["y"].cat.categories), "groups": len(task.labels["s"].cat.categories)}


def further_labels(task: Task) -> dict[str, np.ndarray]:
    return {str(name): values.cat.codes.to_numpy(np.int64) for name, values in task.transfer.items()}


class Table(FairDataModule):
    """A table of your own. A fifth of its rows are the test rows.

    Args:
        table: The file, and how to read it.
        split_seed: Draws the test rows. Every run shares them.
    """

    def __init__(self, table: Request, split_seed: int = 0, **shared: Any) -> None:
        super().__init__(**shared)
        self.name = table.name
        self.request, self.task = table, task_of(table)
        if self.task.images:
            raise FairbenchError(f"{table.path} lists images, which take fairbench.data.ImageTable.")
        self.parts = partition(self.task.codes("y"), self.task.codes("s"), split_seed, self.seed)

    @cached_property
    def encoding(self) -> TableEncoding:
        return TableEncoding.fit(self.task.inputs, np.flatnonzero(self.parts == TRAIN))

    @property
    def description(self) -> dict[str, Any]:
        return self.encoding.description | sizes_of(self.task)

    @property
    def fingerprint(self) -> str:
        return self.task.fingerprint

    def load(self) -> Splits:
        rows = Split.whole(self.encoding(self.task.inputs), self.task.codes("y"), self.task.codes("s"))
        return Splits(*(rows.subset(self.parts == part) for part in (TRAIN, VAL, TEST)))

    def further_labels(self) -> dict[str, np.ndarray]:
        return further_labels(self.task)

    def state_dict(self) -> dict[str, Any]:
        return asdict(self.encoding) | file_layout(self.request, self.task)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.encoding = TableEncoding.from_state(state_dict)


class ImageTable(ImageDataModule):
    """Images of your own, resized whole, from a table of their paths and labels. None is flipped.

    Args:
        table: The table, and how to read it.
    """

    def __init__(self, table: Request, **shared: Any) -> None:
        super().__init__("y", "s", **shared)
        self.name = table.name
        self.request, self.task = table, task_of(table)
        if not self.task.images:
            raise FairbenchError(f"{table.path} has no column of image paths.")

    @cached_property
    def listed(self) -> Listing:
        labels = {"y": self.task.codes("y"), "s": self.task.codes("s")}
        return Listing(self.task.inputs.iloc[:, 0].tolist(), labels)

    @property
    def description(self) -> dict[str, Any]:
        return super().description | sizes_of(self.task)

    def further_labels(self) -> dict[str, np.ndarray]:
        return {name: values[self.readable] for name, values in further_labels(self.task).items()}

    @property
    def fingerprint(self) -> str:
        return super().fingerprint + self.task.fingerprint

    @property
    def full_rows(self) -> int:
        return int(self.readable.sum())

    def augment(self, x: Tensor, generator: torch.Generator) -> Tensor:
        return x

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | file_layout(self.request, self.task)
