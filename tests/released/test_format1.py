"""What users stored with format 1 still opens.

`format1.tar.xz` was written by commit fc092d5 from the 80 made-up rows of its `people.csv`, and must never be
made again. It holds a comparison of `erm` (means) and `fairdisco` (samples) with their run folders, `erm`'s
codes and export, and a pickled `FairEncoder` with its codes of the first five rows.
"""

import json
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

ERM = Path("comparison/people/erm/seed0-13effe64fdfa")
FAIRDISCO = Path("comparison/people/fairdisco/seed0-b2258fa8ccfe")
SEARCHED = Path("comparison/people/fairdisco/seed0-94e10984e16d")


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with tarfile.open(Path(__file__).with_name("format1.tar.xz")) as archive:
        files = {
            Path(member.name): archive.extractfile(member).read() for member in archive if member.isfile()
        }
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return files


def retest(run, table="people.csv"):
    return (
        "test",
        "--config",
        run / "config.yaml",
        "--ckpt_path",
        run / "last.ckpt",
        f"--data.table.path={table}",
    )


@pytest.mark.parametrize("run", [ERM, "comparison"])
def test_a_mean_methods_codes_are_unchanged(run, fairbench):
    before = pd.read_csv("codes.csv")
    fairbench("transform", run, "people.csv", "--out=codes.csv", "--export=encoder.pt2")
    pd.testing.assert_frame_equal(pd.read_csv("codes.csv"), before, atol=1e-5)


def test_a_sample_method_encodes(fairbench):
    fairbench("transform", FAIRDISCO, "people.csv", "--out=samples.csv", "--export=samples.pt2")
    assert pd.read_csv("samples.csv").dropna().drop_duplicates().shape == (80, 2)


def test_the_export_gives_those_codes():
    files = {"preprocessing.json": ""}
    encoder = torch.export.load("encoder.pt2", extra_files=files).module()
    how, row = json.loads(files["preprocessing.json"]), pd.read_csv("people.csv").iloc[0]
    row["joined"] = (pd.to_datetime(row.joined, dayfirst=True) - pd.Timestamp(0)).days
    x = [(row[name] - mean) / deviation for name, (mean, deviation) in how["moments"].items()]
    x += [0] * len(how["gaps"]) + [city == row.city for city in how["categories"]["city"]]
    np.testing.assert_allclose(
        encoder(torch.tensor([x]).float())[0], pd.read_csv("codes.csv").iloc[0], atol=1e-5
    )


def test_a_pickled_estimator_gives_its_codes():
    encoder, codes = pickle.loads(Path("estimator.pkl").read_bytes())
    np.testing.assert_allclose(encoder.transform(pd.read_csv("people.csv")[:5]), codes, atol=1e-5)


def test_test_scores_the_same_rows_and_changes_no_file(fairbench, stored):
    recorded = json.loads((ERM / "metrics.json").read_text())["test"]
    assert f"test/acc {recorded['acc']:.4f}  test/eod {recorded['eod']:.4f}" in fairbench(*retest(ERM))
    assert "test/leakage" in fairbench(*retest(FAIRDISCO))
    assert all(path.read_bytes() == content for path, content in stored.items())
    assert "test/leakage" in fairbench(*retest(SEARCHED))


def test_report_gives_every_row_and_the_pick(fairbench, stored):
    fairbench("report", "comparison")
    before, after = (
        stored[Path("comparison/table.md")].decode(),
        Path("comparison/table.md").read_text("utf-8"),
    )
    rows = [line for line in before.splitlines() if line.startswith(("|", "Pick"))]
    assert len(rows) > 15
    assert set(rows) <= set(after.splitlines())


@pytest.mark.parametrize("run", [ERM, SEARCHED])
def test_test_refuses_a_table_whose_rows_have_moved(run, fairbench):
    pd.read_csv("people.csv").sort_values("score").to_csv("sorted.csv", index=False)
    assert "are not those that the run was trained" in fairbench(*retest(run, "sorted.csv"), status=1)


def test_a_new_comparison_in_the_folder_keeps_the_old_one(fairbench, in_process, stored):
    task = ("--target=hired", "--sensitive=sex", "--methods=erm", "--set=trainer.max_steps=3")
    fairbench("compare", "people.csv", *task, "--out=comparison")
    (earlier,) = Path("comparison/earlier").iterdir()
    assert "Pick: erm" in fairbench("report", earlier)
    assert all(path.read_bytes() == content for path, content in stored.items() if "seed0" in str(path))
