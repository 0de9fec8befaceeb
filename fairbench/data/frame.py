"""What the built-in tables share: a data frame, two of whose columns are the labels."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairbench.data.assignment import Assignment
from fairbench.data.base import FairDataModule, Splits
from fairbench.data.description import Description
from fairbench.data.parts import partition_task
from fairbench.data.split import Split
from fairbench.data.table import TableEncoding
from fairbench.errors import FairbenchError


def read_columns(path: Path, needed: list[str], optional: tuple[str, ...] = ()) -> pd.DataFrame:
    """These columns of a dataset's own CSV file."""
    try:
        frame = pd.read_csv(path, usecols=lambda name: name in (*needed, *optional))
    except ValueError as error:
        raise FairbenchError(f"{path} cannot be read ({error}). Delete it and fetch it again.") from error
    if missing := [name for name in needed if name not in frame]:
        raise FairbenchError(f"{path} lacks the columns {', '.join(missing)}. Delete it and fetch it again.")
    return frame


class FrameDataModule(FairDataModule):
    """A subclass gives `fingerprint` and `places`. The labels' columns are categories, and no inputs."""

    rarest: float | None = None
    """If given, every category with this share of the training rows has an input, however many they are."""

    def __init__(
        self,
        frame: pd.DataFrame,
        target: str,
        sensitive: str,
        transfer: Sequence[str] | None = None,
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        if target == sensitive:
            raise FairbenchError(f"The target and the sensitive attribute are both '{target}'.")
        self.transfer = frame[list(transfer or [])]
        self.inputs = frame.drop(columns=[target, sensitive, *self.transfer])
        self.names = list(map(str, frame[target].cat.categories))
        self.y, self.s = (frame[name].cat.codes.to_numpy(np.int64) for name in (target, sensitive))

    @cached_property
    def places(self) -> list[np.ndarray]:
        """Of the training, the validation and the test rows."""
        raise NotImplementedError

    @cached_property
    def encoding(self) -> TableEncoding:
        return TableEncoding.fit(self.inputs, self.places[0], self.rarest)

    @property
    def description(self) -> Description:
        return self.encoding.describe(int(self.y.max()) + 1, int(self.s.max()) + 1)

    def load(self) -> Splits:
        return Splits.of(Split.whole(self.encoding(self.inputs), self.y, self.s), self.places)

    @property
    def class_names(self) -> list[str]:
        return self.names

    def further_labels(self) -> dict[str, np.ndarray]:
        return {name: values.cat.codes.to_numpy() for name, values in self.transfer.items()}

    def state_dict(self) -> dict[str, Any]:
        """The checkpoint keeps the preprocessing that its encoder expects."""
        return asdict(self.encoding)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.encoding = TableEncoding.from_state(state_dict)


class DownloadedTable(FrameDataModule):
    """A table with no official split. A fifth of its rows are the test rows.

    Args:
        split_seed: Draws the test rows. Every run shares them.
        certify: The share of the rows to set aside for a certificate, at most 0.4.
    """

    draws_test_rows = True

    def __init__(
        self,
        frame: pd.DataFrame,
        target: str,
        sensitive: str,
        split_seed: int = 0,
        certify: float = 0.0,
        **shared: Any,
    ) -> None:
        super().__init__(frame, target, sensitive, **shared)
        self.split_seed, self.certify = split_seed, certify
        self.hashes = pd.util.hash_pandas_object(frame, index=False).to_numpy()

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.hashes.tobytes()).hexdigest()

    @cached_property
    def assignment(self) -> Assignment:
        return Assignment.of(
            self.hashes, partition_task(self.y, self.s, self.split_seed, self.seed, certify=self.certify)
        )

    @cached_property
    def places(self) -> list[np.ndarray]:
        return self.assignment.find(self.hashes, f"The rows of {self.name}")

    def provenance(self) -> dict[str, float | str]:
        return super().provenance() | {"full_rows": self.card.source.rows}

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | self.assignment.state()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self.assignment = Assignment.from_state(state_dict) or self.assignment
