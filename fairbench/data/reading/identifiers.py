"""Tells a column that names rows or people from one that describes them."""

import re

import numpy as np
import pandas as pd

MANY_VALUES = 20
FEWEST_PEOPLE = 8
ALL_DISTINCT = 0.9
MOST_ROWS_A_VALUE = 5
"""With more, a column such as `ward_id` sorts rows into kinds."""

SOMEONE = (
    "person|patient|subject|subj|participant|respondent|individual|user|customer|cust|client|member|employee|"
    "student|pupil|applicant|candidate|borrower|defendant|speaker|author|player|household|family"
)
NUMBER = "id|uid|uuid|guid|key|nbr|nr|no|num|number|code|ref|name"
PERSON_ID = re.compile(rf"(^| )({SOMEONE}|account|case) ?({NUMBER})$|^id ({SOMEONE})$|^(pid|uid|mrn|ssn)$")
PERSON = re.compile(rf"^({SOMEONE}|id|uuid|guid|e ?mail( address)?|index|unnamed \d+|column 1)$")
ANY_ID = re.compile(r"(^| )(id|uuid|guid|key)$|^id |^(full )?name$")
KIND_OF = re.compile(r"(^| )(type|category|class|status|source|level)( |$)")


def words(name: str) -> str:
    """`patient id` for `PatientID` and for `patient_id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def is_named_id(name: str) -> bool:
    return bool(ANY_ID.search(words(name))) and not KIND_OF.search(words(name))


def is_identifier(name: str, present: pd.Series, distinct: int) -> bool:
    """Of the values that are not missing: floats, or categories."""
    numeric = present.dtype.kind == "f"
    if distinct < FEWEST_PEOPLE or (numeric and (present.to_numpy() % 1).any()):
        return False
    if PERSON_ID.search(words(name)):
        return True
    if distinct <= MANY_VALUES:
        return False
    if PERSON.search(words(name)) or (is_named_id(name) and MOST_ROWS_A_VALUE * distinct >= len(present)):
        return True
    if numeric:  # Row numbers: none repeats, and they leave few gaps.
        return distinct == len(present) and np.ptp(present.to_numpy()) < 2 * distinct
    return distinct > ALL_DISTINCT * len(present)
