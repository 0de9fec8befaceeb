"""The bound, the rows that it comes from, and the choice among encoders."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import soundness
from fairbench import methods
from fairbench.data.parts import CERTIFY, TEST, TRAIN, VAL, partition_task
from fairbench.errors import FairbenchError
from fairbench.evaluation.certificates import certified_dp, distances, level_counts
from fairbench.results.certification import in_order, passed
from tests.people import people
from tests.planted import Planted, train

pytestmark = pytest.mark.usefixtures("short_probe")


@given(st.lists(st.lists(st.integers(1, 50), min_size=4, max_size=4), min_size=2, max_size=3))
def test_the_distance_is_the_largest_dp_of_any_classifier(counts):
    shares = np.array(counts) / np.sum(counts, 1, keepdims=True)
    gaps = [np.ptp(shares @ rule) for rule in itertools.product([0, 1], repeat=4)]
    assert distances(np.array(counts)).max() == pytest.approx(max(gaps))


def test_an_empty_group_certifies_nothing_and_undeclared_levels_are_refused():
    assert certified_dp(np.array([[500, 500], [500, 500], [0, 0]]), 2) == 1
    with pytest.raises(FairbenchError, match="takes 3 values"):
        certified_dp(np.ones((2, 3)), 2)


@pytest.mark.parametrize(("levels", "sizes"), [(2, [400, 400]), (8, [3000, 300]), (3, [500, 900, 200])])
def test_the_chosen_encoder_breaks_its_bound_in_at_most_5_percent_of_trials(levels, sizes):
    """A hundred encoders lie just over the limit, so that any pick is wrong."""
    generator, limit, wrong, greedy = np.random.default_rng(0), 0.45, 0, 0
    shares = np.tile(np.r_[0.25, np.full(levels - 1, 0.75 / (levels - 1))], (len(sizes), 1))
    shares[0] = np.r_[0.701, np.full(levels - 1, 0.299 / (levels - 1))]
    for _ in range(200):
        bounds = [
            certified_dp(counts, levels) for counts in generator.multinomial(sizes, shares, (100, len(sizes)))
        ]
        wrong, greedy = wrong + (passed(bounds, limit) > 0), greedy + (min(bounds) <= limit)
    assert wrong <= 10
    assert greedy > 10 or levels > 2  # Taking any that passes would spend the confidence many times.


def test_candidates_go_fairest_first_and_each_gains_accuracy():
    trials = pd.DataFrame(
        {"expected_dp": [0.1, 0.03, 0.05, 0.07, np.nan], "acc": [0.9, 0.7, 0.8, 0.75, 0.95]}
    )
    assert in_order(trials.assign(status="ok", majority_acc=0.5)) == [1, 2, 0]
    assert passed([0.03, 0.06, 0.04], 0.05) == 1


def test_the_certifying_rows_are_one_for_each_unit_whatever_the_labels_and_the_seed():
    generator = np.random.default_rng(0)
    units, (y, s, other) = generator.integers(600, size=2000), generator.integers(2, size=(3, 2000))
    parts = partition_task(y, s, 0, 0, units, certify=0.4)
    aside = units[parts == CERTIFY]
    assert len(set(aside)) == len(aside) == pytest.approx(0.4 * len(set(units)), rel=0.15)
    assert not np.isin(units[np.isin(parts, [TRAIN, VAL, TEST])], aside).any()
    np.testing.assert_array_equal(
        partition_task(other, y, 0, 5, units, certify=0.4) == CERTIFY, parts == CERTIFY
    )
    given = np.where(units < 100, TEST, TRAIN)
    np.testing.assert_array_equal(partition_task(y, s, 0, 0, units, given, 0.4) == TEST, given == TEST)


@pytest.mark.parametrize("groups", [2, 3])
@pytest.mark.parametrize(
    ("kind", "strong", "kept"), [(methods.FairScore, 300, 0.68), (methods.FARE, 20, 0.5)]
)
def test_the_fairness_weight_brings_the_groups_levels_together(kind, strong, kept, groups):
    data = Planted(8000, groups=groups)
    rows, found = data.splits.val, []
    for strength in (0, strong):
        method = train(kind, data, strength=strength)
        z = method.encode(rows)
        counts = level_counts(z.numpy(), rows.s.numpy(), groups)
        assert counts.shape[1] <= method.levels
        found.append(distances(counts).max())
    assert found[1] < 0.2 < 0.5 < found[0]
    assert ((z[:, 0] > 0.5) == rows.y).float().mean() > kept
    if kind is methods.FairScore:
        assert counts.sum(0).min() > 0.02 * len(rows)
        assert (torch.diff(method.values) > 0).all()


def test_compare_certifies_within_the_true_distance(tmp_path, in_process, no_plots):
    outcome = soundness.trial(0, tmp_path)
    assert outcome["true_distance"] <= outcome["certified_dp"] <= soundness.LIMIT
    certificate = json.loads((tmp_path / "out" / "comparison.json").read_text())["certificate"]
    assert 0 < certificate["passed"] < len(certificate["candidates"])
    assert "With 95% confidence" in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_too_few_rows_get_an_estimate_and_no_pick(fairbench, in_process, no_plots, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people(1500).to_csv("t.csv", index=False)
    command = ("compare", "t.csv", "--target=hired", "--sensitive=sex", "--certify=0.05", "--out=out")
    for option in ("--weight=age", "--time=joined"):
        assert "A certificate cannot go with" in fairbench(*command, option, status=1)
    assert not Path("out").exists()
    printed = fairbench(*command, "--methods=fair-score", "--trials=2", "--set=trainer.max_steps=20")
    assert "It would take about" in " ".join(printed.split())
    assert "picked no classifier" in fairbench("predict", "out", "t.csv", "--out=p.csv", status=1)
