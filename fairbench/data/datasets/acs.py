"""ACSIncome 2018 (Ding, Hardt, Miller and Schmidt 2021), from the US Census Bureau's survey."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from fairbench.catalog.cards import DatasetCard, Download, Source
from fairbench.data.fetch import obtain
from fairbench.data.frame import DownloadedTable, read_columns
from fairbench.errors import FairbenchError

NUMBERS = ["AGEP", "SCHL", "WKHP"]
CODES = ["COW", "MAR", "OCCP", "POBP", "RELP", "SEX", "RAC1P"]
INCOME, THRESHOLD = "PINCP", 50_000
CALIFORNIA = {"ST": 6, "STATE": "CA"}
"""OpenML's copy numbers the states, and others name them."""


@lru_cache(maxsize=1)
def read_acs(path: Path, modified: int, only_california: bool) -> pd.DataFrame:
    frame = read_columns(path, [*NUMBERS, *CODES, INCOME], tuple(CALIFORNIA))
    if only_california:
        if not (state := next((name for name in CALIFORNIA if name in frame), None)):
            raise FairbenchError(f"{path} has no column ST or STATE, which says who lives in California.")
        frame = frame[frame[state] == CALIFORNIA[state]]
    frame = frame[[*NUMBERS, *CODES, INCOME]].apply(pd.to_numeric, errors="coerce")
    if frame.empty or frame.isna().any(axis=None):
        raise FairbenchError(f"{path} lacks rows or values. Delete it and fetch it again.")
    frame = frame.astype(int)
    if frame[INCOME].max() > 1:  # The income itself, and not yet its class.
        frame[INCOME] = (frame[INCOME] > THRESHOLD).astype(int)
    labels = {name: frame[name].astype("category").cat.rename_categories(str) for name in (*CODES, INCOME)}
    return frame.assign(**labels)


class ACSIncome(DownloadedTable):
    """Whether a person earns over $50,000, in all states. The state is no input.

    Args:
        sensitive: The column that defines the groups: sex (1 male, 2 female) or race.
        rarest: The least share of the training rows for which a category has an input of its own. The rarer
            occupations and birthplaces are pooled. 0 keeps all, which takes over twice as many inputs.
        root: The folder above `acs/`. By default `$FAIRBENCH_DATA`.
    """

    card = DatasetCard(
        name="acs-us",
        title="ACS US",
        version=1,
        position=7,
        source=Source(
            rows=1_664_500,
            terms="Ding, Hardt, Miller and Schmidt 2021. The US Census Bureau's terms of service apply: "
            "do not use these data to identify anyone.",
            home="https://www.openml.org/d/43141",
            downloads=[Download("acsincome_2018.csv", "openml:43141")],
            elsewhere="Try again, or save OpenML's dataset 43141 as {folder}/acsincome_2018.csv.",
            folder="acs",
            files=[["acsincome_2018.csv"]],
        ),
    )
    only_california = False

    def __init__(
        self,
        sensitive: Literal["SEX", "RAC1P"] = "SEX",
        rarest: float = 0.001,
        root: str | None = None,
        **shared: Any,
    ) -> None:
        (path,) = obtain(self.card, root).files
        frame = read_acs(path, path.stat().st_mtime_ns, self.only_california)
        super().__init__(frame, INCOME, sensitive, **shared)
        self.rarest = rarest


class ACSIncomeCA(ACSIncome):
    """The same, in California alone."""

    card = DatasetCard(
        name="acs-ca",
        title="ACS California",
        version=1,
        position=6,
        source=replace(ACSIncome.card.source, rows=195_665),
    )
    only_california = True
