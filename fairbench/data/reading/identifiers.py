"""Tells a column that names rows or people from one that describes them."""

import re

import numpy as np
import pandas as pd

MANY_VALUES = 20
FEWEST_PEOPLE = 8
ALL_DISTINCT = 0.9
MOST_ROWS_A_VALUE = 5
"""With more, a column such as `ward_id` may sort rows into kinds."""

SOMEONE = (
    "person|patient|subject|subj|participant|respondent|individual|user|customer|cust|client|member|employee|"
    "student|pupil|applicant|candidate|borrower|defendant|speaker|author|player|household|proband"
)
SURE = re.compile(
    rf"(^| )({SOMEONE}|account|case) ?(id|uid|uuid|guid|key|nbr)$|^id ({SOMEONE})$"
    r"|^(id|uuid|guid|pid|uid|mrn|ssn|seqn)$|^(patient|subject|participant|respondent) ?(no|nr|num|number)$"
)
LIKELY = re.compile(
    rf"^({SOMEONE}|family|account|case)( ?(no|nr|num|number|code|ref|name))?$|(^| )(id|uuid|guid|key)$|^id "
    r"|^((full )?name|e ?mail( address)?|index|unnamed \d+|column 1)$"
)
KIND_OF = re.compile(r"(^| )(type|category|class|status|source|level)( |$)")


def words(name: str) -> str:
    """`patient id` for `PatientID` and for `patient_id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def is_named_like_one(name: str) -> bool:
    return bool(LIKELY.search(words(name))) and not KIND_OF.search(words(name))


def is_prose(cells: pd.Series) -> bool:
    return cells[cells != ""].astype(str).str.count(" ").median() >= 3


def is_identifier(name: str, present: pd.Series, distinct: int) -> bool:
    """Of the values that are not missing: floats, or categories."""
    numeric = present.dtype.kind == "f"
    if distinct < FEWEST_PEOPLE or (numeric and (present.to_numpy() != present.to_numpy().round()).any()):
        return False
    if SURE.search(words(name)):
        return True
    if distinct <= MANY_VALUES:
        return False
    if is_named_like_one(name) and MOST_ROWS_A_VALUE * distinct >= len(present):
        return True
    if numeric:  # Row numbers: none repeats, and they leave few gaps.
        return distinct == len(present) and np.ptp(present.to_numpy()) < 2 * distinct
    return distinct > ALL_DISTINCT * len(present)
