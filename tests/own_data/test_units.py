"""Rows that belong together stay on one side of every split, and a run remembers its rows."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from fairbench.data.own import ImageTable, Table
from fairbench.data.parts import partition
from fairbench.data.reading.task import Request
from fairbench.results.intervals import classifier_estimates
from tests.people import people, task_from


def visits(persons, most, seed=0):
    """Each person's rows, in no order, with a label that is a coin toss."""
    generator = np.random.default_rng(seed + 1)
    table = people(persons).assign(
        hired=generator.choice(["yes", "no"], persons), pay=generator.random(persons)
    )
    rows = table.loc[table.index.repeat(generator.integers(2, most + 1, persons))]
    return rows.sample(frac=1, random_state=seed).reset_index(drop=True)


def with_noise(rows):
    return rows.assign(cost=np.random.default_rng(0).random(len(rows)))


MARKS = {
    "an id": lambda rows: (with_noise(rows).drop(columns="pay"), {}),
    "a dropped id": lambda rows: (with_noise(rows)[["id", "cost", "sex", "hired"]], {"drop": ["id"]}),
    "a long number": lambda rows: (
        with_noise(rows)[["cost", "sex", "hired"]].assign(PatientNbr=rows.id + 10**18),
        {},
    ),
    "text": lambda rows: (
        with_noise(rows)[["cost", "sex", "hired"]].assign(who="p" + rows.id.astype(str)),
        {},
    ),
    "an id kept as an input": lambda rows: (
        with_noise(rows)[["id", "cost", "sex", "hired"]],
        {"categorical": ["id"]},
    ),
    "two inputs together": lambda rows: (
        with_noise(rows)[["cost", "sex", "hired"]].assign(a=rows.id // 2, b=rows.id * 7 % 151),
        {},
    ),
    "copies": lambda rows: (rows.drop(columns="id"), {}),
    "a personal input": lambda rows: (with_noise(rows)[["pay", "cost", "sex", "hired"]], {}),
    "a named unit": lambda rows: (
        with_noise(rows)[["cost", "sex", "hired"]].assign(k=rows.id // 9),
        {"unit": "k"},
    ),
}


@pytest.mark.parametrize("mark", MARKS)
@settings(max_examples=6)
@given(persons=st.integers(80, 300), most=st.integers(2, 8), seed=st.integers(0, 1000), ordered=st.booleans())
def test_no_person_lies_in_two_splits(mark, tmp_path_factory, persons, most, seed, ordered):
    rows, path = visits(persons, most, seed), tmp_path_factory.mktemp("units") / "t.csv"
    rows = rows.sort_values(["sex", "hired"]) if ordered else rows
    table, options = MARKS[mark](rows)
    table.to_csv(path, index=False)
    data = Table(Request(str(path), "hired", ["sex"], **options), split_seed=seed, seed=seed + 1)
    sides = [
        set(rows.id.iloc[split.rows]) for split in (data.splits.train, data.splits.val, data.splits.test)
    ]
    assert sum(map(len, sides)) == persons
    assert min(map(len, sides)) > persons / 25
    assert "stay on one side of every split" in data.task.notes[0]


def test_copies_are_found_among_rows_that_also_repeat_by_nature(tmp_path):
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.integers(4, size=(500, 5)), columns=list("abcde"))
    table = table.assign(sex=generator.integers(2, size=500), hired=generator.integers(2, size=500))
    units = task_from(pd.concat([table] * 3), tmp_path).units
    assert (units.reshape(3, 500) == units[:500]).all()


@pytest.mark.parametrize("values", [2, 4, 12])
def test_a_table_of_a_few_categories_is_split_by_row(values, tmp_path):
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.integers(values, size=(3000, 3)), columns=list("abc"))
    table = table.assign(again=table.a, sex=generator.integers(2, size=3000), hired=table.a > table.b)
    task = task_from(table, tmp_path)
    data = Table(Request(str(tmp_path / "people.csv"), "hired", ["sex"]))
    assert task.units is None
    assert data.assignment.parts.tolist() == partition(task.codes("y"), task.codes("s"), 0, 0).tolist()


def test_a_number_that_decides_a_label_is_no_unit_and_none_turns_units_off(tmp_path):
    rows = people(2000)
    assert task_from(rows.assign(sex=rows.height > 170, hired=rows.age > 40), tmp_path).units is None
    assert task_from(visits(100, 3), tmp_path, unit="none").units is None


def test_a_few_subjects_are_units_and_many_jobs_are_not(tmp_path):
    rows, generator = people(3000).drop(columns="id"), np.random.default_rng(1)
    subject, job = generator.integers(12, size=3000), generator.integers(150, size=3000)
    task = task_from(rows.assign(subject=subject, hired=subject > 5), tmp_path)
    assert (task.units.max() + 1, task.columns["subject"].note) == (12, "an identifier")
    assert task_from(rows.assign(job=[f"job {n}" for n in job], sex=job % 2), tmp_path).units is None


def test_an_oversampled_class_is_found_among_whole_numbers(tmp_path):
    generator = np.random.default_rng(1)
    table = pd.DataFrame(generator.integers([50, 40, 4, 2], size=(1000, 4)), columns=["a", "b", "c", "sex"])
    table["hired"] = generator.random(1000) < 0.08
    rows = pd.concat([table, table[table.hired].sample(800, replace=True, random_state=0)])
    units = pd.Series(task_from(rows, tmp_path).units).groupby(rows.index).nunique()
    assert (units == 1).mean() > 0.995


def test_a_coin_toss_scores_a_half_with_an_interval_of_its_units(fairbench, in_process, tmp_path):
    rows = visits(400, 6).drop(columns="id")
    extra = np.random.default_rng(0).normal(size=(400, 10))[rows.pay.factorize()[0]]
    rows.join(pd.DataFrame(extra).add_prefix("v")).to_csv(tmp_path / "t.csv", index=False)
    task = ("--target=hired", "--sensitive=sex", "--methods=erm")
    runs = {}
    for name, flags in {"units": [], "rows": ["--unit=none"]}.items():
        printed = fairbench("compare", tmp_path / "t.csv", *task, *flags, "--out", tmp_path / name)
        assert ("Rows that share all inputs stay on one side" in printed) == (name == "units")
        runs[name] = pd.read_csv(tmp_path / name / "results.csv")
    assert runs["units"].acc.item() < 0.62 < 0.85 < runs["rows"].acc.item()
    assert classifier_estimates(runs["units"], tmp_path / "units")["acc"].margin > 0.09  # By row, 0.055.


def test_test_finds_its_rows_in_a_sorted_table_and_refuses_a_changed_one(fairbench, in_process, tmp_path):
    rows, path = people(), tmp_path / "t.csv"
    rows.to_csv(path, index=False)
    task = ("--target=hired", "--sensitive=sex", "--methods=erm", "--set=trainer.max_steps=20")
    fairbench("compare", path, *task, "--out", tmp_path / "out")
    (run,) = tmp_path.glob("out/t/erm/*")
    test = ("test", "--config", run / "config.yaml", "--ckpt_path", run / "last.ckpt")
    before, folder = fairbench(*test).split("Run folder: ")
    assert folder.strip() == str(run)
    rows.sort_values("score").iloc[:, ::-1].to_csv(path, index=False, sep=";", decimal=",")
    assert fairbench(*test, "--data.split_seed=5").startswith(before)
    (again,) = run.glob("tests/*/predictions.csv")
    assert again.read_text() == (run / "predictions.csv").read_text()
    for changed in (rows[1:], rows.assign(age=rows.age + (rows.id == 7))):
        changed.to_csv(path, index=False)
        assert "are not those that the run was trained and tested on" in fairbench(*test, status=1)


def test_a_run_on_photographs_remembers_its_test_images(fairbench, data_root, tmp_path):
    shutil.copytree(data_root / "utkface", tmp_path / "utkface")
    brief = (
        "--trainer.max_steps=2",
        f"--trainer.default_root_dir={tmp_path / 'out'}",
        f"--data.root={tmp_path}",
    )
    fairbench("fit", "--config=configs/utkface/erm.yaml", *brief)
    (run,) = tmp_path.glob("out/utkface/erm/*")
    test = ("test", "--config", run / "config.yaml", "--ckpt_path", run / "last.ckpt")
    fairbench(*test, "--data.split_seed=5")
    (again,) = run.glob("tests/*/metrics.json")
    assert json.loads(again.read_text())["test"] == json.loads((run / "metrics.json").read_text())["test"]
    sorted(tmp_path.glob("utkface/*/[0-9]*_[01]_[0-4]_*"))[5].unlink()
    assert "The images of utkface are not those" in fairbench(*test, status=1)


def test_one_persons_photographs_stay_together(tmp_path):
    rows, generator = visits(40, 4)[["id", "sex", "hired"]], np.random.default_rng(0)
    for index in rows.index:
        Image.fromarray(generator.integers(255, size=(8, 8, 3), dtype=np.uint8)).save(
            tmp_path / f"{index}.png"
        )
    rows.assign(photo=[f"{index}.png" for index in rows.index]).to_csv(tmp_path / "t.csv", index=False)
    splits = ImageTable(Request(str(tmp_path / "t.csv"), "hired", ["sex"]), image_size=8).splits
    assert sum(rows.id.iloc[split.rows].nunique() for split in (splits.train, splits.val, splits.test)) == 40
