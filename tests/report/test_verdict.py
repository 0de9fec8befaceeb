import json

import numpy as np
import pandas as pd

from fairbench.evaluation.counts import count_metrics
from fairbench.report import decision
from fairbench.results.account import Account
from fairbench.results.summary import columns_of

ACCOUNT = Account("t.csv", "", "y", "sex", {"no": 1, "yes": 1}, {}, {}, {}, [], "eod", 0.02)


def row(method, recalls, val_acc, val_eod, val_balanced_acc=0.8):
    """`recalls` are those of class 1 in each group. Class 0's is always 0.9."""
    counts = (
        np.array([[[1800, 200], [2000 * (1 - recall), 2000 * recall]] for recall in recalls])
        .round()
        .astype(int)
    )
    return {name: float(value) for name, value in count_metrics(counts).items()} | {
        **{"method": method, "run": method, "counts": json.dumps(counts.tolist()), "test_rows": 8000},
        **{
            "val_status": "ok",
            "val_acc": val_acc,
            "val_eod": val_eod,
            "val_balanced_acc": val_balanced_acc,
            "val_majority_acc": 0.5,
            "leakage": 0.8,
            "noise_floor_95": 0.03,
        },
        **{
            "table": "compare",
            "dataset": "t",
            "profile": "quick",
            "split": "test",
            "status": "ok",
            "release": "mean",
        },
    }


def said(tmp_path, *rows, plain=(0.7, 0.9)):
    trials = pd.DataFrame(columns=["dataset", "method", "profile"])
    (column,) = columns_of(pd.DataFrame([row("erm", plain, 0.85, 0.2), *rows]), trials, tmp_path)
    return " ".join(decision.comparison(column, ACCOUNT, tmp_path))


def test_the_pick_goes_by_validation_rows_and_its_cost_by_test_rows(tmp_path):
    text = said(
        tmp_path,
        row("fades", (0.76, 0.8), 0.84, 0.05),
        row("gvae", (0.8, 0.8), 0.85, 0.1),
        row("ffvae", (0.6, 0.6), 0.82, 0.0),
    )
    assert text.startswith("Pick: FADES")
    assert "It costs 1.0 points of accuracy" in text
    assert "gives away much of sex" in text
    assert "beaten by: FADES, GVAE." in text


def test_it_says_so_when_a_control_is_as_good(tmp_path):
    text = said(tmp_path, row("fades", (0.8, 0.8), 0.85, 0.05), row("reweighting", (0.8, 0.8), 0.85, 0.04))
    assert text.startswith("Pick: reweighting")
    assert "No method beats the controls (erm, reweighting)" in text


def test_an_encoder_that_neglects_a_rare_class_is_not_picked_for_its_small_gap(tmp_path):
    rows = row("fades", (0.8, 0.8), 0.85, 0.05), row("ffvae", (0.8, 0.8), 0.85, 0.0, val_balanced_acc=0.55)
    assert said(tmp_path, *rows).startswith("Pick: FADES")


def test_it_says_when_the_plain_model_is_fair_already_and_when_the_rows_cannot_tell(tmp_path, monkeypatch):
    fair = row("fades", (0.8, 0.8), 0.85, 0.05)
    assert "already meets the goal" not in said(tmp_path, fair)
    assert "already meets the goal" in said(tmp_path, fair, plain=(0.8, 0.81))
    monkeypatch.setattr(decision, "WIDEST", 0.001)
    text = said(tmp_path, fair, plain=(0.8, 0.81))
    assert "too few to tell" in text
    assert "already meets the goal" not in text


def test_boosted_trees_can_be_the_pick_and_a_rule_that_needs_s_cannot(tmp_path):
    trees = row("boosting", (0.8, 0.8), 0.86, 0.02) | {"release": None, "leakage": None}
    needing = trees | {"method": "boosting-thresholded", "val_eod": 0.0, "needs_s": True}
    text = said(tmp_path, row("fades", (0.8, 0.8), 0.85, 0.05), trees, needing)
    assert text.startswith("Pick: boosting, in")
    assert "Of those that have, the pick is FADES" in text
