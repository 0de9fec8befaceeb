"""Sampling, pruning and choosing, on a made-up method whose runs cost nothing."""

import math
from dataclasses import replace

import pandas as pd
import pytest

from fairbench.catalog import entries
from fairbench.catalog.cards import Preset, Range
from fairbench.catalog.datasets import dataset
from fairbench.catalog.recipes import Recipe
from fairbench.execution.parsing import RunCLI
from fairbench.experiments.lineup import lineup
from fairbench.experiments.sampling import Sampler
from fairbench.experiments.search import SHORT, Search
from fairbench.experiments.spaces import space_of
from fairbench.results.fronts import LIMITS, contenders, front
from fairbench.results.ledger import Ledger, rows_in


def outcome(setting, seed):
    """The stronger the fairer and the less accurate, with noise from the seed."""
    strength, noise = math.log1p(setting["gamma"]) / 5, 0.003 * math.sin(7 * seed + setting["gamma"])
    gap = max(0.0, 0.2 * (1 - strength) ** 2 + noise)
    return {"acc": 0.9 - 0.1 * strength + noise, "eod": gap, "dp": gap, "leakage": 0.5 + 2 * gap}


def searched(ledger, trials=16, flags=()):
    """The search, and the runs that it asked for."""
    search, asked = Search("tune", Recipe(dataset("adult"), entries.method("laftr")), trials, 3, flags), []
    for keys in search.rounds(ledger):
        for key in (key for key in keys if ledger.lacks(key, "val")):
            job = search.job(setting := search.settings[key.number], key.seed, key.length)
            facts = {"status": "ok", "split": "val", "majority_acc": 0.75, "weight": setting["gamma"]}
            ledger.add(key, "val", job.place.columns() | facts | outcome(setting, key.seed))
            asked.append(key)
    ledger.save()
    return search, asked


def test_the_weight_goes_from_none_to_the_top_and_only_contenders_get_every_seed(tmp_path):
    search, asked = searched(Ledger(tmp_path))
    weights = [setting["gamma"] for setting in search.settings.values()]
    assert (len(weights), min(weights), max(weights)) == (16, 0, search.space["gamma"].high)
    assert {setting["parity"] for setting in search.settings.values()} == {False, True}
    assert 16 < len(asked) < 48
    assert set(search.chosen()) <= set(asked)
    for point in search.points():
        assert point["val_achieved"] <= point["limit"]
        assert search.settings[point["number"]]["gamma"] > 0


def test_a_search_resumes_and_grows_from_its_text_alone(tmp_path):
    first, _ = searched(Ledger(tmp_path / "a"), 13)
    again, asked = searched(Ledger(tmp_path / "a", rows_in(tmp_path / "a")), 13)
    assert (asked, again.chosen()) == ([], first.chosen())
    grown, asked = searched(Ledger(tmp_path / "a", rows_in(tmp_path / "a")), 22)
    fresh, _ = searched(Ledger(tmp_path / "b"), 22)
    assert (grown.settings, grown.chosen()) == (fresh.settings, fresh.chosen())
    assert {key.number for key in asked if key.seed == 0} == set(range(13, 22))


def test_long_runs_are_first_tried_briefly_and_the_fairest_goes_on(tmp_path):
    search, asked = searched(Ledger(tmp_path), 24, ["--trainer.max_steps=2000"])
    short, full = ({key.number for key in asked if key.length == length} for length in (SHORT, 1))
    assert len(short) == 24
    assert 8 <= len(full) < 18
    assert search.means["dp"].min() < LIMITS["dp"][0]
    assert search.job({}, 0, SHORT).args[-1] == "--trainer.max_steps=500"


def trials_of(*points, **shared):
    frame = pd.DataFrame(points, columns=["acc", "dp"])
    return frame.assign(**{"status": "ok", "majority_acc": 0.5, "weight": 1.0} | shared)


def test_a_front_takes_the_most_accurate_trial_within_each_limit():
    trials = trials_of((0.9, 0.3), (0.8, 0.09), (0.7, 0.1), (0.6, 0.025), (0.5, 0.0))
    assert front(trials, "dp") == {0.05: 3, 0.1: 1, 0.15: 1, 1: 0}
    assert front(trials.assign(weight=[0, 1, 1, 1, 1]), "dp")[1] == 1
    assert front(trials.assign(status="collapsed"), "dp") == {}


def test_pruning_keeps_the_fair_end_however_inaccurate():
    trials = trials_of((0.9, 0.3), (0.89, 0.31), (0.7, 0.04), (0.51, 0.025))
    assert contenders(trials, ["dp"], slack=0.02) == {0, 2, 3}


def test_what_a_method_ignores_is_not_searched():
    for name, is_searched in (("cvae", True), ("inn-pixels", False), ("inn-pixels-adversary", False)):
        recipe = Recipe(dataset("cmnist"), entries.method(name), protocol="null-sampling")
        assert ("latents" in space_of(recipe, wide=True)) == is_searched


def test_a_small_grid_is_tried_once():
    sampler = Sampler({"bound": [1, 2], "sizes": [[8], [8, 8]]}, "bound", ["dp"])
    settings = [sampler.setting(number, {}, pd.DataFrame()) for number in range(5)]
    assert [list(setting.values()) for setting in settings[:3]] == [[1, [8]], [2, [8]], [1, [8, 8]]]
    assert settings[4] is None


def test_a_class_with_only_a_dial_gets_a_space_around_its_default():
    recipe = Recipe(dataset("adult"), entries.method("docs.laftr.LAFTR"))
    assert next(iter(space_of(recipe).items())) == ("gamma", Range(0.01, 100))
    assert set(space_of(recipe, ["model.lr"])) == {"gamma", "weight_decay"}
    gridded = replace(recipe.method, presets={"table": Preset(search={"gamma": [1, 3]})})
    assert space_of(replace(recipe, method=gridded))["gamma"] == [1, 3]


@pytest.mark.parametrize("name", ["compas", "dogs_cats"])
def test_both_ends_of_every_shipped_space_are_valid_settings(name):
    data = dataset(name)
    for card in lineup("tune", data, "quick", None):
        search = Search("tune", Recipe(data, card), 16, 1)
        for end in (0, -1) if search.space else ():
            setting = {
                key: (values.low, values.high)[end] if isinstance(values, Range) else values[end]
                for key, values in search.space.items()
            }
            resolved = RunCLI("fit", list(search.job(setting, 0).args)).resolved()
            assert setting.items() <= resolved["model"]["init_args"].items()


@pytest.mark.parametrize(("method", "length"), [("cvae", SHORT), ("inn-pixels", 1)])
def test_a_method_that_starts_slowly_has_no_short_runs(method, length):
    recipe = Recipe(dataset("cmnist"), entries.method(method), protocol="null-sampling")
    assert Search("tune", recipe, 16, 3).first_length == length
