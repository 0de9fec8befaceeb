"""The rule for a published cell, its search, and the layer that the search chooses."""

import json
from pathlib import Path

import pandas as pd
import pytest

from fairbench.catalog import cells as recorded
from fairbench.catalog import recipes
from fairbench.catalog.cards import Range
from fairbench.experiments.cell_search import CellSampler
from fairbench.experiments.sampling import OPENING, WAVE
from fairbench.experiments.spaces import space_of
from fairbench.report.cells import count
from fairbench.results.cells import merits, standings, thresholds
from tests.shipped import RECIPES


def trials(*rows):
    frame = pd.DataFrame(rows, columns=["acc", "eod", "weight"])
    return frame.assign(status="ok", majority_acc=0.75)


def test_the_thresholds_are_a_point_of_accuracy_and_two_of_eod_from_the_paper():
    assert thresholds("adult", "fades") == pytest.approx({"acc": 0.835, "eod": 0.116})
    assert thresholds("cmnist", "odvae") == pytest.approx({"digit_acc": 0.7645, "color_acc": 0.8226})
    assert thresholds("adult", "fades-plus") == {"acc": 0.86, "eod": 0.048}
    assert thresholds("adult", "inn") == {}


def test_the_trial_with_the_largest_worse_margin_wins_and_a_weight_of_0_never_does():
    found = trials((0.87, 0.12, 1), (0.845, 0.076, 1), (0.84, 0.01, 1), (0.9, 0.0, 0), (0.75, 0.0, 1))
    assert merits(found, "adult", "fades").to_dict() == pytest.approx({1: 1, 2: 0.5, 0: -0.2})
    assert list(merits(found, "adult", "fades").index) == [1, 2, 0]


def test_under_null_sampling_the_most_accurate_wins_even_below_the_majority():
    assert merits(trials((0.70, 0.0, 1), (0.72, 0.5, 1)), "adult", "lntl", "null-sampling").index[0] == 1


def test_after_the_opening_trials_lie_around_the_best_one():
    space = {"weight": Range(1, 1e6), "lr": Range(1e-4, 1), "release": ["mean", "sample"]}
    sampler = CellSampler(space, "weight", (), cell=("adult", "fades", None))
    settings = {}
    for number in range(OPENING):
        settings[number] = sampler.setting(number, settings, pd.DataFrame())
    results = trials(*[(0.8, 0.1, 1)] * OPENING)
    results.loc[[8, 5], "acc"] = 0.83, 0.82
    for number in range(OPENING, OPENING + WAVE):
        settings[number] = sampler.setting(number, settings, results)
    best, second = settings[8], settings[5]
    higher, lower, crossed = (settings[OPENING + turn] for turn in range(3))
    assert [higher["weight"], lower["weight"]] == pytest.approx(
        [10 * best["weight"], best["weight"] / 10], 0.01
    )
    assert higher | {"weight": best["weight"]} == best
    assert crossed["lr"] == pytest.approx((best["lr"] * second["lr"]) ** 0.5, 0.01)
    assert len({json.dumps(one, sort_keys=True) for one in settings.values()}) == OPENING + WAVE


def test_with_no_eligible_trial_the_search_goes_on_at_random():
    sampler = CellSampler({"weight": Range(1, 100)}, "weight", (), cell=("adult", "fades", None))
    assert 1 <= sampler.setting(OPENING, {0: {"weight": 3}}, trials((0.5, 0.0, 3)))["weight"] <= 100


def runs(profile, val, test, seeds=3):
    row = {"dataset": "celeba", "method": "fades", "profile": profile, "acc": test, "val_acc": val}
    backbone = "timm/resnet18.a1_in1k" if profile == "paper" else "pooled"
    return pd.DataFrame([row | {"eod": 0.04, "val_eod": 0.0, "backbone": backbone}] * seeds)


@pytest.mark.parametrize(
    ("quick", "paper", "profile", "said"),
    [
        ((0.90, 0.90), (0.92, 0.92), "paper", "1 of 1 published cells reproduce: 0 from scratch, and 1"),
        ((0.91, 0.91), (0.92, 0.92), "paper", "1 of 1 published cells reproduce."),
        ((0.92, 0.90), (0.91, 0.99), "quick", "0 of 1"),
        ((0.90, 0.90), (0.99, 0.99, 1), "quick", "0 of 1"),
    ],
)
def test_validation_rows_choose_the_profile_and_test_rows_judge_it(quick, paper, profile, said):
    found = standings(pd.concat([runs("quick", *quick), runs("paper", *paper)]))
    assert list(found.profile) == [profile]
    assert count(found).startswith(said)


def test_a_search_scores_no_test_row_and_its_record_becomes_a_layer(
    fairbench, in_process, short_probe, tmp_path, monkeypatch, request
):
    monkeypatch.chdir(tmp_path)
    command = ("--datasets=utkface", "--methods=fades-plus", "--trials=5", "--seeds=2")
    command += ("--set=trainer.max_steps=25", "--set=data.batch_size=8")
    assert "The trial chosen for each cell" in fairbench("tune", "--published", *command)
    assert "more run(s)" not in fairbench("tune", "--published", *command)
    records = [json.loads(path.read_text()) for path in Path("runs/cells").rglob("metrics.json")]
    assert len(records) >= 6
    assert not any("test" in record or "leakage" in record["val"] for record in records)
    (chosen,) = pd.read_csv("runs/cells/trials.csv").query("chosen").itertuples()
    assert chosen.seeds == 2

    monkeypatch.setattr(recorded, "RECORD", Path("runs/cells/trials.csv"))
    request.addfinalizer(recorded.chosen_settings.cache_clear)
    recorded.chosen_settings.cache_clear()
    named = {"dataset": "utkface", "method": "fades-plus"}
    on, off = (
        recipes.load(json.dumps(named | {"cell": cell}))["model"]["init_args"] for cell in (True, False)
    )
    assert (on["strength"], off["strength"]) == (chosen.weight, 10)


def test_a_brief_run_is_scored_in_full_when_that_is_asked_for(fairbench, short_probe, tmp_path):
    fit = ("fit", "--config=configs/utkface/erm.yaml", "--trainer.max_steps=2")
    fit += (f"--trainer.default_root_dir={tmp_path}",)
    assert "leakage" not in fairbench(*fit, "--brief=true")
    assert "val/leakage" in fairbench(*fit)
    (record,) = (json.loads(path.read_text()) for path in tmp_path.rglob("metrics.json"))
    assert "leakage" in record["test"] and not record.get("brief")


def test_each_recorded_search_chose_by_the_rule_from_its_own_space():
    setups = {(one.dataset.name, one.method.name, one.setup): one for one in RECIPES.values()}
    record = pd.read_csv(recorded.RECORD)
    assert len(record)
    for key, own in record.groupby(["dataset", "method", "setup"]):
        recipe, whole = setups[key], own[own.length == 1]
        ranked = merits(whole.assign(majority_acc=(~whole.eligible).astype(float)), *key[:2], recipe.protocol)
        assert list(own.index[own.chosen]) == list(ranked.index[:1])
        assert {name for trial in own.trial for name in json.loads(trial)} <= set(space_of(recipe, wide=True))
