"""No command replaces a file that it did not write, loses a result, or mixes two tasks."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from fairbench.execution.pool import Pool
from fairbench.results.account import Account
from tests.cli.test_single_runs import contents
from tests.people import people

TASK = ("--target=hired", "--sensitive=sex", "--methods=erm", "--set=trainer.max_steps=20")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, in_process, short_probe, no_plots):
    monkeypatch.chdir(tmp_path)
    people().to_csv("t.csv", index=False)


@pytest.mark.parametrize(
    "name", ["trials.csv", "results.csv", "search/results.csv", "table.md", "report.html", "comparison.json"]
)
def test_a_users_file_in_the_way_of_a_comparison_stays(name, fairbench):
    Path(name).parent.mkdir(exist_ok=True)
    people().to_csv(name, index=False)
    before = contents(Path())
    for data in ("t.csv", name) if name.endswith(".csv") else ("t.csv",):
        assert f"{name} would be replaced" in fairbench("compare", data, *TASK, "--out=.", status=1)
    assert contents(Path()) == before


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("reproduce table1 --datasets=adult --out=.", "trials.csv"),
        ("sweep configs/sweeps/adult-fades.yaml --out=.", "best.yaml"),
    ],
)
def test_so_does_one_in_the_way_of_another_command(command, name, fairbench):
    Path(name).write_text("mine")
    assert "would be replaced" in fairbench(*command.split(), status=1)
    assert Path(name).read_text() == "mine"


def test_report_replaces_no_page_but_its_own(fairbench):
    fairbench("compare", "t.csv", *TASK, "--out=.")
    fairbench("report", ".")
    Path("report.html").write_text("<!doctype html><title>mine</title>")
    assert "would be replaced" in fairbench("report", ".", status=1)


def test_transform_replaces_only_what_it_wrote(fairbench):
    fairbench("compare", "t.csv", *TASK, "--out=out")
    people(5).to_csv("new.csv", index=False)
    people(5).assign(z_0=1).to_csv("other.csv", index=False)
    people(5).to_parquet("other.parquet")
    pd.DataFrame({"my notes": ["a"], "z_0": [0.5]}).to_parquet("noted.parquet")
    before = contents(Path())
    for flags, cause in [
        ("--out=t.csv", "is the data"),
        ("--out=other.csv", "did not write it"),
        ("--out=other.parquet", "did not write it"),
        ("--out=noted.parquet", "'my notes', which would be lost"),
        ("--out=out/results.csv", "did not write it"),
        (f"--out=z.csv --export={next(Path('out').rglob('last.ckpt'))}", "did not write it"),
        ("--out=z.csv --export=./z.csv", "a file of its own"),
    ]:
        assert cause in fairbench("transform", "out", "new.csv", *flags.split(), status=1)
    assert contents(Path()) == before
    assert "these rows trained the encoder" in fairbench("transform", "out", "t.csv", "--out=z.csv")
    for name in ("z.tsv", "z.parquet") * 2:
        fairbench("transform", "out", "new.csv", f"--out={name}", "--keep=id")


@pytest.mark.parametrize("name", ["z.csv", "z.parquet"])
def test_kept_identifiers_keep_every_digit(name, fairbench):
    fairbench("compare", "t.csv", *TASK, "--out=out")
    ids = [2**60 + 1, None, 2**60 + 2]
    parquet.write_table(pa.table({**people(3), "id": pa.array(ids, pa.int64())}), "new.parquet")
    fairbench("transform", "out", "new.parquet", f"--out={name}", "--keep=id")
    read = pd.read_csv if name.endswith("csv") else pd.read_parquet
    assert pa.array(read(name, dtype_backend="pyarrow").id).to_pylist() == ids


def test_a_second_task_that_fails_changes_nothing_and_one_that_works_keeps_the_first(fairbench):
    fairbench("compare", "t.csv", *TASK, "--out=out")
    before, table = contents(Path("out")), Path("out/table.md").read_text("utf-8")
    second = ("compare", "t.csv", *TASK, "--sensitive=age>40", "--out=out")
    assert "stay as they were" in fairbench(*second, "--set=model.lr=abc", status=1)
    assert contents(Path("out")) == before
    assert "earlier task in this folder are now in" in fairbench(*second)
    assert len(pd.read_csv("out/results.csv")) == 1
    (earlier,) = Path("out/earlier").iterdir()
    fairbench("report", earlier)
    assert (earlier / "table.md").read_text("utf-8").replace("../../", "") == table
    fairbench("transform", earlier, "t.csv", "--out=z.csv")


def test_a_table_that_changes_during_its_comparison_gives_no_results(fairbench, monkeypatch):
    run_jobs = Pool.run

    def edit_first(*args):
        people(300).to_csv("t.csv", index=False)
        return run_jobs(*args)

    monkeypatch.setattr(Pool, "run", edit_first)
    assert "changed while it was in use" in fairbench("compare", "t.csv", *TASK, "--out=out", status=1)
    assert not Path("out/results.csv").exists()


def test_two_tasks_at_once_take_turns():
    command = [sys.executable, "-m", "fairbench", "compare", "t.csv", *TASK, "--out=out"]
    tasks = [
        subprocess.Popen([*command, *more], stdout=subprocess.PIPE, text=True, env=os.environ)
        for more in ([], ["--sensitive=age>40"])
    ]
    printed = "".join(task.communicate(timeout=300)[0] for task in tasks)
    assert [task.returncode for task in tasks] == [0, 0]
    assert "Waiting for the other command" in printed
    for folder in (Path("out"), *Path("out/earlier").iterdir()):
        (counts,) = pd.read_csv(folder / "results.csv").counts.map(lambda text: text.count("[["))
        assert counts == len(Account.read(folder).groups)


@pytest.mark.parametrize(("flags", "positive"), [([], "turned down"), (["--positive", "HIRED"], "hired")])
def test_the_page_and_the_records_have_one_positive_class(flags, positive, fairbench):
    rows = people().replace({"yes": "hired", "no": "turned down"})
    rows.to_csv("t.csv", index=False)
    printed = fairbench("compare", "t.csv", *TASK, "--out=out", "--missing", "-9,999", *flags)
    assert f"The positive class is {positive}" in printed
    assert f"To be selected is to be predicted {positive}" in printed
    scored = pd.read_csv(next(Path("out").rglob("predictions.csv")))
    assert scored.y.mean() == pytest.approx((rows.hired == positive).mean(), abs=0.015)


def test_group_thresholds_cannot_run_where_a_group_lacks_a_class(fairbench):
    rows = people()
    rows.assign(hired=rows.hired.mask(rows.sex == "Female", "no")).to_csv("t.csv", index=False)
    printed = fairbench("compare", "t.csv", *TASK, "--methods=boosting-thresholded", "--out=out")
    assert "cannot run: some group lacks a class" in printed
