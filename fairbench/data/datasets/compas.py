"""ProPublica's records of defendants in Broward County, Florida (Angwin et al. 2016)."""

from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from fairbench.catalog.cards import DatasetCard, Download, Source
from fairbench.data.fetch import obtain
from fairbench.data.frame import DownloadedTable, read_columns
from fairbench.errors import FairbenchError

NUMBERS = ["age", "juv_fel_count", "juv_misd_count", "juv_other_count", "priors_count"]
CODES = ["sex", "race", "c_charge_degree"]
TARGET = "two_year_recid"
FILTERS = ["days_b_screening_arrest", "is_recid", "score_text"]
RACES = ("African-American", "Caucasian")


@lru_cache(maxsize=1)
def read_compas(path: Path, modified: int) -> pd.DataFrame:
    frame = read_columns(path, [*NUMBERS, *CODES, TARGET, *FILTERS])
    frame = frame[
        pd.to_numeric(frame["days_b_screening_arrest"], errors="coerce").between(-30, 30)
        & (frame["is_recid"] != -1)
        & (frame["c_charge_degree"] != "O")
        & frame["score_text"].notna()
        & frame["race"].isin(RACES)
    ]
    numbers = frame[[*NUMBERS, TARGET]].apply(pd.to_numeric, errors="coerce")
    if frame.empty or numbers.isna().any(axis=None) or frame[CODES].isna().any(axis=None):
        raise FairbenchError(f"{path} lacks rows or values. Delete it and fetch it again.")
    return numbers.astype(int).join(frame[CODES]).astype(dict.fromkeys([*CODES, TARGET], "category"))


class COMPAS(DownloadedTable):
    """Whether a Black or a White defendant was charged again within two years.

    The rows are those of ProPublica's analysis: screened within 30 days of the arrest, for more than a
    traffic offence. The inputs were known at the screening: age, sex, earlier offences and the charge's
    degree. The COMPAS score is none of them.

    Args:
        sensitive: The column that defines the groups.
        root: The folder above `compas/`. By default `$FAIRBENCH_DATA`.
    """

    card = DatasetCard(
        name="compas",
        title="COMPAS",
        version=1,
        position=8,
        source=Source(
            rows=5278,
            terms="Angwin, Larson, Mattu and Kirchner, ProPublica 2016. The file states no licence and names "
            "real people: do not pass it on.",
            home="https://github.com/propublica/compas-analysis",
            downloads=[
                Download(
                    "compas-scores-two-years.csv",
                    "https://raw.githubusercontent.com/propublica/compas-analysis/"
                    "bafff5da3f2e45eca6c2d5055faad269defd135a/compas-scores-two-years.csv",
                    "sha256:c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d",
                )
            ],
            folder="compas",
            files=[["compas-scores-two-years.csv"]],
        ),
    )

    def __init__(
        self, sensitive: Literal["race", "sex"] = "race", root: str | None = None, **shared: Any
    ) -> None:
        (path,) = obtain(self.card, root).files
        super().__init__(read_compas(path, path.stat().st_mtime_ns), TARGET, sensitive, **shared)
