"""UCI Adult (Becker and Kohavi 1996), which ships inside the package."""

import hashlib
from dataclasses import asdict
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from fairbench.catalog.cards import DatasetCard, Source
from fairbench.data.base import FairDataModule, Splits
from fairbench.data.description import Description
from fairbench.data.split import Split, hold_out
from fairbench.data.table import TableEncoding
from fairbench.errors import FairbenchError

FILES = [Path(__file__).parents[1] / "files" / name for name in ("adult.data.xz", "adult.test.xz")]
COLUMNS = [
    *("age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation"),
    *("relationship", "race", "sex", "capital-gain", "capital-loss", "hours-per-week", "native-country"),
    "income",
]

Label = Literal["income", "sex", "race", "marital-status", "relationship", "workclass", "occupation"]


@cache
def read_adult() -> tuple[pd.DataFrame, np.ndarray]:
    """The complete rows of both files, and a mask of those from the test file."""
    frames = [
        pd.read_csv(path, names=COLUMNS, skipinitialspace=True, na_values="?", comment="|").dropna()
        for path in FILES
    ]
    frame = pd.concat(frames, ignore_index=True).drop(columns="fnlwgt")
    frame["income"] = frame["income"].str.rstrip(".")
    text = frame.columns.difference(frame.select_dtypes("number").columns)
    return frame.astype(dict.fromkeys(text, "category")), np.arange(len(frame)) >= len(frames[0])


class Adult(FairDataModule):
    """Census rows without missing values. The test rows are UCI's test file.

    The target, the sensitive column and the sampling weight `fnlwgt` are never inputs.

    Args:
        target: The column to predict. Classes are numbered in alphabetical order, so income over 50K is 1.
        sensitive: The column that defines the groups, numbered likewise.
        transfer: Further columns that are never inputs. The probe predicts each of them too.
    """

    card = DatasetCard(
        name="adult",
        title="Adult",
        version=1,
        position=4,
        source=Source(
            rows=45_222, terms="Becker and Kohavi 1996. CC BY 4.0.", home="https://doi.org/10.24432/C5XW20"
        ),
    )

    def __init__(
        self,
        target: Label = "income",
        sensitive: Label = "sex",
        transfer: list[Label] | None = None,
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        if target == sensitive:
            raise FairbenchError(f"The target and the sensitive attribute are both '{target}'.")
        frame, self.is_test = read_adult()
        self.transfer = frame[transfer or []]
        self.inputs = frame.drop(columns=[target, sensitive, *self.transfer])
        self.y, self.s = (frame[name].cat.codes.to_numpy(np.int64) for name in (target, sensitive))
        rest = np.flatnonzero(~self.is_test)
        is_val = hold_out(self.y[rest], self.s[rest], self.seed)
        self.train_rows, self.val_rows = rest[~is_val], rest[is_val]

    @cached_property
    def encoding(self) -> TableEncoding:
        return TableEncoding.fit(self.inputs, self.train_rows)

    @property
    def description(self) -> Description:
        return self.encoding.describe(int(self.y.max()) + 1, int(self.s.max()) + 1)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(path.read_bytes() for path in FILES)).hexdigest()

    def load(self) -> Splits:
        rows = Split.whole(self.encoding(self.inputs), self.y, self.s)
        return Splits(rows.subset(self.train_rows), rows.subset(self.val_rows), rows.subset(self.is_test))

    def further_labels(self) -> dict[str, np.ndarray]:
        return {name: values.cat.codes.to_numpy() for name, values in self.transfer.items()}

    def state_dict(self) -> dict[str, Any]:
        """The checkpoint keeps the preprocessing that its encoder expects."""
        return asdict(self.encoding)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.encoding = TableEncoding.from_state(state_dict)
