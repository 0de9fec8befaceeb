"""What a reviewer asks of one classifier: how it treats each group, and what the data say of the groups."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench.catalog.entries import method_title
from fairbench.evaluation.counts import ratio
from fairbench.report.layout import Cell, Table
from fairbench.report.tables import short
from fairbench.results.account import Account
from fairbench.results.certification import Candidate
from fairbench.results.intervals import wilson
from fairbench.results.predictions import read_predictions
from fairbench.results.records import PREDICTIONS

MOST_CLASSES = 4
"""Of many classes, the page has room for the commonest."""


def test_rows(run: pd.Series, folder: Path) -> pd.DataFrame:
    """With a `weight` and a `unit`. Without the predictions, they are made from the counts."""
    counts = np.array(json.loads(run["counts"]))
    if (path := folder / run["run"] / PREDICTIONS).exists():
        rows = read_predictions(path, round(counts.sum()))
    else:
        cells = np.argwhere(counts >= 0).repeat(counts.round().astype(int).ravel(), 0)
        rows = pd.DataFrame(cells, columns=["s", "y", "prediction"])
    return rows.assign(weight=rows.get("weight", 1.0), unit=rows.get("unit", rows.index))


def mean_of(rows: pd.DataFrame, values: pd.Series) -> tuple[float, float]:
    """The weighted mean, and the number of equal, independent rows that would be as sure."""
    weights = rows.groupby("unit")["weight"].sum()
    total = np.array(weights.sum())
    return float(ratio((rows["weight"] * values.loc[rows.index]).sum(), total)), float(
        ratio(total**2, (weights**2).sum())
    )


def rate_cell(rows: pd.DataFrame, holds: pd.Series) -> Cell:
    share, size = mean_of(rows, holds)
    return Cell(
        "undefined" if rows.empty else "{} ({} to {})".format(*map(short, (share, *wilson(share, size))))
    )


def calibration_cell(rows: pd.DataFrame) -> Cell:
    errors = rows["score_1"] - rows["y"]
    mean, size = mean_of(rows, errors)
    margin = 1.96 * (mean_of(rows, (errors - mean) ** 2)[0] / size) ** 0.5
    return Cell("undefined" if rows.empty else f"{mean:+.3f} ±{margin:.3f}".replace("0.", "."))


def ratio_note(rows: pd.DataFrame, groups: list[str]) -> str:
    """The interval is Katz's, on the logarithm."""
    rates = {group: mean_of(own, own["prediction"] == 1) for group, own in rows.groupby("s")}
    lowest, highest = (pick(rates, key=rates.__getitem__) for pick in (min, max))
    if not rates[highest][0]:
        return "No group is ever selected, so the ratio of selection rates is undefined."
    value = rates[lowest][0] / rates[highest][0]
    text = f"The ratio of selection rates, {groups[lowest]} to {groups[highest]}, is {value:.2f}"
    if not value:
        return f"{text}."
    margin = (
        1.96 * sum((1 - share) / (share * size) for share, size in (rates[lowest], rates[highest])) ** 0.5
    )
    return f"{text} ({value * np.exp(-margin):.2f} to {value * np.exp(margin):.2f})."


def by_group(run: pd.Series, account: Account, folder: Path) -> Table:
    rows, groups, classes = test_rows(run, folder), list(account.groups), list(account.classes)
    labels = [1] if account.positive else list(rows["y"].value_counts().index[:MOST_CLASSES])
    is_scored = bool(account.positive) and "score_1" in rows and not rows["score_1"].isin([0, 1]).all()
    heading, cells = ["Group", "Rows", "Acc"], []
    for label in labels:
        names = ["Base rate", "Selection rate", "TPR", "FPR"]
        heading += names if account.positive else [f"{name}: {classes[label]}" for name in names]
    for group, name in enumerate(groups):
        own = rows[rows["s"] == group]
        line = [Cell(name), Cell(f"{len(own):,}"), rate_cell(own, own["y"] == own["prediction"])]
        for label in labels:
            parts = (own, own[own["y"] == label], own[own["y"] != label])
            line.append(rate_cell(own, own["y"] == label))
            line += [rate_cell(part, own["prediction"] == label) for part in parts]
        cells.append([*line, calibration_cell(own)] if is_scored else line)
    notes = ["In brackets is Wilson's 95% interval. A person with several rows counts once towards it."]
    if account.positive:
        notes = [ratio_note(rows, groups), f"To be selected is to be predicted {account.positive}.", *notes]
    if is_scored:
        heading.append("Calibration")
        notes.append(
            "Calibration is the mean score less the share of positives: above 0, scores are too high."
        )
    return Table(
        f"{method_title(run['method'])}, by {account.sensitive}, on the test rows", heading, [cells], notes
    )


def proxy_table(account: Account) -> Table:
    return Table(
        f"The inputs that best predict {account.sensitive}, each on its own",
        ["Column", "AUC"],
        [[[Cell(name), Cell(short(auc))] for name, auc in account.proxies.items()]],
        ["On held-out rows. 0.5 is nothing, and 1 everything. Several together may say more."],
    )


def certificate_table(account: Account) -> Table:
    count, rows = account.certificate["passed"], []
    for place, one in enumerate(Candidate(**stored) for stored in account.certificate["candidates"]):
        outcome = (
            "picked"
            if place == count - 1
            else "passed"
            if place < count
            else "failed"
            if place == count
            else "not tried"
        )
        bound = "" if one.certified_dp is None else short(one.certified_dp)
        texts = (
            method_title(one.method),
            one.trial,
            short(one.val_acc),
            short(one.expected_dp),
            bound,
            outcome,
        )
        rows.append([Cell(text, text == "picked") for text in texts])
    return Table(
        f"The candidates for a certified DP of {account.certificate['limit']:g}, in their order",
        ["Method", "Setting", "Validation acc", "Expected", "Certified", ""],
        [rows],
        ["The order comes from validation rows. The guarantee is the limit, and not the pick's own figure."],
    )


def provenance_table(account: Account) -> Table:
    facts = {"Command": account.command, f"SHA-256 of {account.file}": account.file_hash, **account.versions}
    return Table(
        "How to repeat this",
        ["", "Value"],
        [[[Cell(name), Cell(text)] for name, text in facts.items()]],
        prose=True,
    )
