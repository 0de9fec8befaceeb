"""UCI Adult (Becker and Kohavi 1996), which ships inside the package."""

import hashlib
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from fairbench.catalog.cards import DatasetCard, Source
from fairbench.data.frame import FrameDataModule
from fairbench.data.parts import hold_out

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


class Adult(FrameDataModule):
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
        frame, self.is_test = read_adult()
        super().__init__(frame, target, sensitive, transfer, **shared)

    @cached_property
    def places(self) -> list[np.ndarray]:
        rest = np.flatnonzero(~self.is_test)
        is_val = hold_out(self.y[rest], self.s[rest], self.seed)
        return [rest[~is_val], rest[is_val], np.flatnonzero(self.is_test)]

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(path.read_bytes() for path in FILES)).hexdigest()
