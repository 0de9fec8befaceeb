import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml

from fairbench.catalog.configs import CONFIGS, overridden
from fairbench.catalog.entries import import_class
from fairbench.errors import FairbenchError
from fairbench.execution.identity import defaults_of
from fairbench.execution.parsing import RunCLI
from fairbench.experiments import search_space
from fairbench.experiments.sweep import Sweep
from fairbench.experiments.sweep_file import sweep_of, write_sweep
from fairbench.results.selection import Rule, choose
from fairbench.results.store import read_csv
from tests.shipped import RECIPES


def runs(*settings):
    shared = {
        "dataset": "d",
        "method": "m",
        "profile": "quick",
        "majority_acc": 0.75,
        "status": "ok",
        "weight": 1,
    }
    return pd.DataFrame(
        shared | {"trial": str(index), "seed": seed} | setting
        for index, setting in enumerate(settings)
        for seed in (0, 1)
    )


def winner(frame, objective="val/score"):
    trials = choose(frame, Rule(), objective)
    return trials.loc[trials.chosen, "trial"].tolist()


def test_the_rule_takes_the_lowest_eod_within_a_point_of_the_best_accuracy():
    frame = runs({"acc": 0.85, "eod": 0.2}, {"acc": 0.842, "eod": 0.1}, {"acc": 0.838, "eod": 0.01})
    assert winner(frame) == ["1"]
    assert winner(frame, "val/acc") == ["0"]


@pytest.mark.parametrize(
    "flaw", [{"weight": 0}, {"status": "collapsed"}, {"majority_acc": 0.9}, {"status": "failed: x"}]
)
def test_what_is_never_chosen(flaw):
    flawed = {"acc": 0.9, "eod": 0.0} | flaw
    assert winner(runs(flawed, {"acc": 0.8, "eod": 0.3})) == ["1"]
    assert winner(runs(flawed)) == []


def test_random_search_follows_wandbs_distributions_and_repeats_itself():
    parameters = yaml.safe_load("""
        lr: {distribution: log_uniform_values, min: 1e-4, max: 1e-2}
        size: {min: 1, max: 3}
        share: {min: 0.0, max: 1.0}
        steps: {distribution: q_uniform, min: 0, max: 100, q: 25}
        kind: {values: [a, b], probabilities: [0.9, 0.1]}
    """)
    draws = pd.DataFrame(search_space.sample(parameters, 2000))
    assert np.log10(draws.lr).describe()[["min", "50%", "max"]].tolist() == pytest.approx(
        [-4, -3, -2], abs=0.1
    )
    assert (set(draws["size"]), set(draws.steps)) == ({1, 2, 3}, {0, 25, 50, 75, 100})
    assert (draws.share.mean(), (draws.kind == "a").mean()) == pytest.approx((0.5, 0.9), abs=0.03)
    assert search_space.sample(parameters, 5) == draws[:5].to_dict("records")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"method": "bayes"}, "Choose from: grid, random"),
        ({"method": "random"}, "needs `run_cap`"),
        ({"metric": {"name": "test/acc"}}, "must choose on a validation metric"),
        ({"metric": "val/acc"}, "must choose on a validation metric"),
        ({"command": ["python", "train.py"]}, "The `command` of"),
        ({"parameters": {"model.lr": {"min": 0.1, "max": 0.2}}}, "A grid needs `values` for 'model.lr'"),
        ({"parameters": {"model": {"parameters": {}}}}, "flat dotted key"),
        ({"parameters": {"a": {"min": 0, "max": 999}, "b": {"min": 0, "max": 999}}}, "1,000,000 settings"),
    ],
)
def test_a_faulty_sweep_file_is_explained(change, cause, tmp_path):
    spec = yaml.safe_load((CONFIGS / "sweeps" / "adult-fades.yaml").read_text()) | change
    (tmp_path / "sweep.yaml").write_text(yaml.safe_dump(spec))
    with pytest.raises(FairbenchError, match=cause):
        Sweep.read(tmp_path / "sweep.yaml")


@pytest.mark.parametrize(
    "path",
    {
        (one.key(one.setup), one.method.name): path
        for path, one in RECIPES.items()
        if one.method.trains and one.setup != "null-sampling/paper"
    }.values(),
)
def test_a_written_sweep_names_real_options(path, tmp_path):
    sweep = Sweep.read(write_sweep(RECIPES[path], tmp_path / "sweep.yaml"))
    assert len(sweep.settings) > 1
    arguments = RunCLI("fit", list(sweep.jobs()[-1].args)).resolved()["model"]["init_args"]
    assert {f"model.{key}": value for key, value in arguments.items()}.items() >= sweep.settings[-1].items()


def test_the_shipped_sweep_is_the_written_one():
    shipped = yaml.safe_load((CONFIGS / "sweeps" / "adult-fades.yaml").read_text())
    assert shipped == sweep_of(RECIPES["configs/adult/fades.yaml"])


def test_write_sweep_replaces_no_other_file(fairbench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        assert "Wrote celeba-paper-gvae.yaml" in fairbench("write-sweep", "celeba", "gvae", "--profile=paper")
    assert "holds something else" in fairbench(
        "write-sweep", "adult", "gvae", "--out=celeba-paper-gvae.yaml", status=1
    )
    assert "no settings to search" in fairbench("write-sweep", "adult", "majority", status=1)
    assert "write-sweep" in fairbench("sweep", "configs/sweeps/adult-gvae.yaml", status=1)


@pytest.mark.parametrize("path", sorted((CONFIGS / "trials").glob("*.csv")), ids=lambda path: path.stem)
def test_shipped_settings_are_the_winners_of_their_recorded_searches(path, tmp_path):
    for (dataset, method), trials in read_csv(path).groupby(["dataset", "method"]):
        recipe = RECIPES[
            f"configs/{dataset}/{'null-sampling/' if '-null-' in path.name else ''}{method}.yaml"
        ]
        assert (
            trials.trial.map(json.loads).tolist()
            == Sweep.read(write_sweep(recipe, tmp_path / method)).settings
        )
        # Where no setting beats the majority class, the most accurate one ships.
        (chosen,) = (
            trials.trial[trials.chosen] if trials.eligible.any() else [trials.trial[trials.acc.idxmax()]]
        )
        config = replace(recipe, on_cell=False).config()
        config["model"]["init_args"] = (
            defaults_of(import_class(recipe.method.class_path, "Method")) | config["model"]["init_args"]
        )
        assert overridden(config, json.loads(chosen)) == config


def test_a_setting_that_neglects_a_rare_class_does_not_win_a_comparisons_search():
    frame = runs(
        {"acc": 0.9, "eod": 0.2, "balanced_acc": 0.7}, {"acc": 0.895, "eod": 0, "balanced_acc": 0.52}
    )
    assert winner(frame) == ["1"]
    assert choose(frame, Rule(classes=2)).chosen.tolist() == [True, False]
