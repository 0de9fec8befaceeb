"""`fairbench tune`, and a user's files wherever a method or a dataset is named."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml

from fairbench.data.own import Table
from fairbench.execution.pool import Pool
from fairbench.experiments.sweep import Sweep
from tests.people import people

DOCS = Path(__file__).parents[2] / "docs"
BRIEF = "--set=trainer.max_steps=25"
SMALL = ("--datasets=staff.yaml", "--trials=3", "--seeds=2", BRIEF)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, in_process, short_probe, no_plots):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("PYTHONPATH", os.environ["PYTHONPATH"])
    people(500).to_csv("people.csv", index=False)
    Path("staff.yaml").write_text("path: people.csv\ntarget: hired\nsensitive: sex\npositive: no\n")
    yield
    sys.modules.pop("mine", None)


def test_it_writes_fronts_and_configs_and_resumes_from_its_records_alone(fairbench, monkeypatch):
    command = ("tune", *SMALL, "--methods=hsic,boosting")
    assert "accuracy within each limit on DP" in fairbench(*command)
    runs, fronts = pd.read_csv("runs/tune/results.csv"), pd.read_csv("runs/tune/fronts.csv")
    assert list(fronts)[:7] == ["dataset", "method", "gap", "limit", "trials", "acc", "achieved"]
    assert fronts.groupby("method").trials.first().to_dict() == {"boosting": 1, "hsic": 3}
    assert not runs.duplicated(["method", "trial", "seed"]).any()
    for point in fronts.dropna(subset="number").itertuples():
        own = runs[(runs.method == point.method) & (runs.number == point.number)]
        assert (list(own.seed), set(own.split)) == ([0, 1], {"test"})
        assert (point.acc, point.achieved) == pytest.approx((own.acc.mean(), own[point.gap].mean()))
        assert own[f"val_{point.gap}"].mean() <= point.limit
    for run in runs[runs.split == "val"].run:
        assert "test" not in json.loads(Path("runs/tune", run, "metrics.json").read_text())

    config = "runs/tune/configs/staff/hsic-dp-any.yaml"
    assert "Already finished" in fairbench("fit", "--config", config, "--trainer.default_root_dir=runs/tune")
    fairbench("reproduce", "table1", f"--methods={config}", "--seeds=2")
    row = pd.read_csv("runs/table1/results.csv")
    assert (set(row.dataset), set(row.method)) == ({"staff"}, {"hsic-dp-any"})
    assert row.acc.mean() == pytest.approx(fronts.query("method == 'hsic' and limit == 1").acc.iloc[0])
    assert len(Sweep.read("runs/tune/sweeps/staff-hsic.yaml").jobs()) == 3

    Path("elsewhere").mkdir()
    for name in ("people.csv", "staff.yaml", "runs/tune/results.csv"):
        shutil.copy(name, "elsewhere")
    monkeypatch.chdir("elsewhere")
    monkeypatch.setattr(Pool, "run", None)
    fairbench(*command, "--out=.")
    pd.testing.assert_frame_equal(pd.read_csv("fronts.csv").iloc[:, :7], fronts.iloc[:, :7])
    assert not pd.read_csv("differences.csv").paired.any()

    shutil.copy("../runs/tune/differences.csv", ".")
    fairbench(*command, "--out=.")
    kept, first = (pd.read_csv(f"{out}/differences.csv") for out in (".", "../runs/tune"))
    assert kept.paired.all()
    pd.testing.assert_frame_equal(kept, first)


def test_shuffling_the_test_labels_changes_no_choice(fairbench, monkeypatch):
    def shuffled(self, load=Table.load):
        splits = load(self)
        order = torch.randperm(len(splits.test), generator=torch.Generator().manual_seed(0))
        test = replace(splits.test, y=splits.test.y[order], s=splits.test.s[order.flip(0)])
        return replace(splits, test=test)

    command = ("tune", *SMALL, "--methods=laftr", "--trials=12")
    fairbench(*command, "--out=true")
    monkeypatch.setattr(Table, "load", shuffled)
    fairbench(*command, "--out=shuffled")
    (runs, fronts), (other_runs, other_fronts) = (
        [pd.read_csv(f"{out}/{name}.csv") for name in ("results", "fronts")] for out in ("true", "shuffled")
    )
    assert other_fronts.acc.max() < fronts.acc.max() - 0.15
    for columns, one, other in (
        (["method", "trial", "seed", "split"], runs, other_runs),
        (["method", "gap", "limit", "trial"], fronts, other_fronts),
    ):
        pd.testing.assert_frame_equal(one[columns], other[columns])


def test_a_changed_search_starts_again_and_other_methods_stay(fairbench):
    command = ("tune", "--datasets=staff.yaml", "--trials=1", "--seeds=1", BRIEF)
    fairbench(*command, "--methods=erm,hsic")
    kept = Path("runs/tune/configs/staff/hsic-dp-any.yaml")
    kept.write_text("method: hsic\n")
    assert "starts again" in fairbench(*command, "--methods=hsic", "--set=model.latents=3")
    assert pd.read_csv("runs/tune/results.csv").set_index("method").latents.to_dict() == {
        "erm": 32,
        "hsic": 3,
    }
    assert set(pd.read_csv("runs/tune/fronts.csv").dropna(subset="acc").method) == {"erm", "hsic"}
    (earlier,) = pd.read_csv("runs/tune/earlier/results.csv").run
    assert Path("runs/tune/earlier", earlier, "last.ckpt").exists()
    assert kept.read_text() == "method: hsic\n"


def test_a_users_files_are_rows_of_their_own(fairbench, tmp_path):
    Path("code").mkdir()
    shutil.copy(DOCS / "laftr.py", "code/mine.py")
    Path("code/wide.yaml").write_text(
        "method: mine.py\nmodel: {latents: 6}\nspace: {gamma: {min: 2, max: 4}}"
    )
    Path("laftr.yaml").write_text("method: laftr\nmodel: {gamma: 5}")
    methods = "--methods=laftr,code/mine.py,code/wide.yaml,laftr.yaml"
    fairbench("compare", "staff.yaml", methods, BRIEF, "--out=out")
    rows = pd.read_csv("out/results.csv").set_index("method")
    assert set(rows.index) == {"laftr", "mine-laftr", "wide", "own-laftr", "erm"}
    assert (rows.latents["wide"], rows.weight["own-laftr"]) == (6, 5)
    assert 2 < rows.weight["wide"] < 4
    assert json.loads(Path("out/comparison.json").read_text())["classes"].popitem()[0] == "no"
    assert set(pd.read_csv("out/search/fronts.csv").dropna(subset="acc").method) == set(rows.index)


def test_workers_import_a_file_from_outside_the_working_folder(tmp_path_factory):
    file = shutil.copy(DOCS / "laftr.py", tmp_path_factory.mktemp("code") / "mine.py")
    command = ["tune", "--datasets=staff.yaml", f"--methods={file}", "--trials=1", "--seeds=1", BRIEF]
    subprocess.run([sys.executable, "-m", "fairbench", *command, "--jobs=1"], check=True)
    config = yaml.safe_load(Path("runs/tune/configs/staff/mine-laftr-eod-any.yaml").read_text())
    assert config["method"] == f"{file}:LAFTR"


@pytest.mark.parametrize(
    ("option", "files", "cause"),
    [
        ("methods", {"m.yaml": "model: {gamma: 1}"}, "needs a `method`"),
        ("methods", {"m.yaml": "{method: hsic, model: {latnts: 1}}"}, "latnts"),
        ("methods", {"m.yaml": "{method: hsic, space: {gama: [1]}}"}, "gama"),
        ("methods", {"m.yaml": "{method: hsic, space: {lr: {min: 0, max: 1}}}"}, "positive numbers"),
        ("methods", {"m.yaml": "method: hsic", "m.yml": "method: erm"}, "both be the row 'm'"),
        ("methods", {"json.py": ""}, "Rename it"),
        ("methods", {"mine.py": "x = 1"}, "0 subclasses of Method"),
        ("datasets", {"d.yaml": "{path: people.csv, target: hired}"}, "needs `sensitive`"),
        ("datasets", {"d.yaml": "{path: people.csv, target: hired, sensitive: sex, dorp: id}"}, "'drop'"),
        ("datasets", {"d.yaml": "{path: nowhere.csv, target: hired, sensitive: sex}"}, "nowhere.csv"),
    ],
)
def test_a_faulty_file_is_refused_before_any_run(option, files, cause, fairbench):
    for name, text in files.items():
        Path(name).write_text(text)
    assert cause in fairbench("tune", *SMALL, f"--{option}={','.join(files)}", status=1)
    assert not Path("runs").exists()


def test_chosen_trials_are_scored_in_full_after_a_brief_search(fairbench):
    fairbench("tune", *SMALL, "--methods=erm", "--seeds=1", "--set=brief=true")
    assert pd.read_csv("runs/tune/results.csv").query("split == 'test'").leakage.notna().all()


def test_a_users_file_is_never_replaced(fairbench):
    Path("fronts.csv").write_text("mine")
    assert "fronts.csv would be replaced" in fairbench("tune", *SMALL, "--methods=erm", "--out=.", status=1)
