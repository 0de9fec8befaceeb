"""The recorded searches behind the cells of the papers' tables, and the setting that each chose."""

import csv
import json
from functools import cache

from fairbench.catalog.cards import Settings
from fairbench.catalog.configs import CONFIGS

RECORD = CONFIGS / "cells.csv"


@cache
def chosen_settings() -> dict[tuple[str, str, str], Settings]:
    """By dataset, method and setup."""
    with RECORD.open(encoding="utf-8", newline="") as file:
        chosen = [row for row in csv.DictReader(file) if row["chosen"] == "True"]
    return {(row["dataset"], row["method"], row["setup"]): json.loads(row["trial"]) for row in chosen}
