"""A dataset and a method in a user's own folder."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from fairbench.catalog.datasets import dataset
from fairbench.errors import FairbenchError
from fairbench.execution.identity import Identity, source_files
from fairbench.execution.run import Run
from fairbench.methods import ERM
from tests.planted import Planted, fit_args

DOCS = Path(__file__).parents[2] / "docs"
METHOD = """
from fairbench.methods import ERM, MethodCard, Preset
from own_helpers import scale

class Scaled(ERM):
    card = MethodCard(name="scaled", presets={"table": Preset({"weight": 2}, {"weight": [1, 3]})})
    dial = "weight"

    def __init__(self, weight: float = 1.0, **shared):
        super().__init__(**shared)
        self.weight = weight

    def losses(self, batch):
        return {"target": scale(self.weight) * super().losses(batch)["target"]}

class Namesake(ERM):
    card = MethodCard(name="fades")
"""
BRIEF = ("--set", "trainer.max_steps=30")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, in_process):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("fairbench.report.page.column_pictures", lambda _: [])
    shutil.copy(DOCS / "moons.py", "own_data.py")
    Path("own_method.py").write_text(METHOD)
    Path("own_helpers.py").write_text("import numpy\nscale = float\n")
    yield
    for name in ("own_data", "own_method", "own_helpers"):
        sys.modules.pop(name, None)


@pytest.mark.usefixtures("short_probe", "no_plots")
def test_fit_reproduce_and_sweep_take_them(fairbench):
    printed = fairbench("fit", "--model=own_method.Scaled", "--data=own_data.Moons", "--trainer.max_steps=3")
    assert "scaled on moons" in printed

    Path("noisy.yaml").write_text("{class_path: own_data.Moons, data: {noise: 0.4}}")
    both = ("--datasets=own_data.Moons,noisy.yaml", "--methods=own_method.Scaled,own_method.Namesake,fades")
    printed = fairbench("reproduce", "table1", *both, "--seeds=1", *BRIEF, "--set=figures=false")
    results = pd.read_csv("runs/table1/results.csv").set_index(["dataset", "method"])
    assert set(results.index) == {
        (d, m) for d in ("moons", "noisy") for m in ("scaled", "own_method-fades", "fades")
    }
    assert results.weight["moons", "scaled"] == 2
    assert results.acc["moons", "scaled"] > results.acc["noisy", "scaled"] > 0.7
    assert "noisy, quick profile" in printed

    fairbench("write-sweep", "noisy.yaml", "own_method.Scaled")
    fairbench("sweep", "noisy-scaled.yaml", *BRIEF)
    trials = pd.read_csv("runs/sweeps/noisy-scaled/trials.csv")
    assert trials[["dataset", "weight", "seeds"]].to_numpy().tolist() == [["noisy", 1, 3], ["noisy", 3, 3]]
    again = (
        "--config=runs/sweeps/noisy-scaled/best.yaml",
        "--trainer.default_root_dir=runs/sweeps/noisy-scaled",
    )
    assert "Already finished" in fairbench("fit", *again, "--score_test=false")


def test_a_dataset_with_required_arguments_runs_as_its_error_advises(fairbench):
    source = Path("own_data.py")
    source.write_text(source.read_text().replace("noise: float = 0.1", "noise: float"))
    config = Path("needy.yaml")
    config.write_text("{class_path: own_data.Moons, data: {noise: 0.4}}")
    with pytest.raises(FairbenchError, match=r"its `input`: one of .*table"):
        dataset("needy.yaml")

    config.write_text("{class_path: own_data.Moons, input: table, data: {noise: 0.4}}")
    fairbench("reproduce", "table1", "--datasets=needy.yaml", "--methods=erm", "--seeds=1", *BRIEF)
    assert pd.read_csv("runs/table1/results.csv").status.tolist() == ["ok"]


def test_a_users_run_follows_its_source_and_the_local_modules_that_it_imports():
    def setting():
        return Run("fit", fit_args("runs", "own_method.Scaled")).setting

    first = setting()
    Path("unrelated.py").write_text("")
    assert setting() == first
    Path("own_helpers.py").write_text("scale = abs\n")
    assert setting() != first
    assert {path.name for path in source_files(sys.modules["own_method"].Scaled)} == {
        "own_method.py",
        "own_helpers.py",
    }


def test_a_later_argument_at_its_default_changes_no_identity():
    run = Run("fit", fit_args("runs", "ERM"))
    older = run.config | {"model": {"init_args": {"latents": 32}}}
    other = run.config | {"model": {"init_args": {"latents": 16}}}
    identity = Identity(ERM, Planted, "planted")
    assert identity.hash(older) == run.setting != identity.hash(other)
    assert identity.hash(run.config | {"model": {"dict_kwargs": {"warmth": 1}}}) != run.setting


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("mine.yaml", "data: {}", "needs a `class_path`"),
        ("mine.yaml", "{class_path: own_data.Moons, dat: {}}", "Did you mean 'data'"),
        ("mine.yaml", "{class_path: own_data.Moons, input: image}", "Did you mean 'images'"),
        ("adult.yaml", "class_path: own_data.Moons", "as a built-in dataset is"),
    ],
)
def test_a_faulty_dataset_file_is_explained(name, text, cause, fairbench):
    Path(name).write_text(text)
    assert cause in fairbench("reproduce", "table1", f"--datasets={name}", status=1)
