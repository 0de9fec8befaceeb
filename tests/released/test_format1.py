"""What users stored with format 1 still opens.

`format1.tar.xz` was written by commit fc092d5 from the 80 made-up rows of its `people.csv`, and must never be
made again. It holds a comparison of `erm` (means) and `fairdisco` (samples) with their run folders, `erm`'s
codes and export, and a pickled `FairEncoder` with its codes of the first five rows.

`format1_adult.tar.xz`, by the same commit, holds runs of two steps on Adult, and pickled encoders of
fades-plus and the INN, each with three rows and their codes.
"""

import json
import pickle
import re
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from fairbench.methods import ERM as Plain
from fairbench.methods import FADESPlus, Method

ERM = Path("comparison/people/erm/seed0-13effe64fdfa")
FAIRDISCO = Path("comparison/people/fairdisco/seed0-b2258fa8ccfe")
SEARCHED = Path("comparison/people/fairdisco/seed0-94e10984e16d")


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {}
    for name in ("format1.tar.xz", "format1_adult.tar.xz"):
        with tarfile.open(Path(__file__).with_name(name)) as archive:
            files |= {Path(one.name): archive.extractfile(one).read() for one in archive if one.isfile()}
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
    rows = [
        line
        for line in before.splitlines()
        if line.startswith("| ") and not re.match(r"\| (-|.* Acc )", line)
    ]
    assert len(rows) > 10
    after = re.sub(r" \([.\d]+ to [.\d]+\)", "", after)  # The groups' rates now have intervals.
    for row in rows:
        name, *cells = row.strip("| ").split(" | ")
        assert any(
            all(cell in line for cell in cells)
            for line in after.splitlines()
            if line.startswith(f"| {name} |")
        )
    assert re.search(r"Pick: .*?\. ", before)[0] in after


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


def test_pickles_that_name_moved_modules_give_their_codes():
    for encoder, X, codes in pickle.loads(Path("estimators.pkl").read_bytes()):
        np.testing.assert_allclose(encoder.transform(X), codes, atol=1e-5)


def fit_on_adult(method, latents, *flags):
    tiny = ("--model.hidden=[1]", f"--model.latents={latents}", "--trainer.max_steps=2", "--score_test=false")
    return "fit", f"--model={method}", "--data=Adult", *tiny, *flags


@pytest.mark.parametrize(("method", "latents"), [("ERM", 2), ("FADESPlus", 4)])
def test_a_run_still_counts_as_trained(method, latents, fairbench, monkeypatch):
    before = set(Path("runs/adult").glob("*/*"))
    monkeypatch.setattr(Method, "training_step", lambda *args: pytest.fail("trained again"))
    run = Path(fairbench(*fit_on_adult(method, latents)).split(": ")[-1].strip())
    assert "Already finished" in fairbench(*fit_on_adult(method, latents))
    fairbench("test", "--config", run / "config.yaml", "--ckpt_path", run / "last.ckpt")
    assert "test" in json.loads((run / "metrics.json").read_text())
    assert set(Path("runs/adult").glob("*/*")) == before


def test_further_seeds_join_its_setting_and_other_settings_and_versions_do_not(fairbench, monkeypatch):
    def hashes():
        return {path.name.split("-")[1] for path in Path("runs/adult/erm").iterdir()}

    fairbench(*fit_on_adult("ERM", 2, "--seed_everything=1"))
    assert len(hashes()) == 1
    fairbench(*fit_on_adult("ERM", 2, "--model.lr=0.01"))
    monkeypatch.setattr(Plain, "card", replace(Plain.card, version=2))
    fairbench(*fit_on_adult("ERM", 2))
    assert len(hashes()) == 3


def test_lightning_loads_a_checkpoint_whose_networks_have_new_names():
    (path,) = Path("runs/adult/fades-plus").glob("*/last.ckpt")
    stored = torch.load(path)["state_dict"]["prices.raw"]
    assert torch.equal(FADESPlus.load_from_checkpoint(path).multipliers.raw, stored)
