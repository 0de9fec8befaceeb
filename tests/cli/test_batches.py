"""`reproduce` and `sweep`."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest
import yaml

from fairbench.catalog.configs import CONFIGS
from fairbench.catalog.papers import STUDIES

BRIEF = ("--set", "trainer.max_steps=3")
pytestmark = pytest.mark.usefixtures("short_probe")


def test_table1_goes_on_past_a_failed_run_and_a_missing_dataset(fairbench, data_root, tmp_path, monkeypatch):
    for name in ("utkface", "celeba"):
        shutil.copytree(data_root / name, tmp_path / name)
    (tmp_path / "celeba" / "list_attr_celeba.txt").write_text("<html>")
    monkeypatch.setenv("FAIRBENCH_DATA", str(tmp_path))
    out = tmp_path / "out"
    command = (
        "reproduce",
        "table1",
        "--methods=fades,majority",
        "--seeds=1",
        "--jobs=1",
        "--out",
        out,
        *BRIEF,
    )
    message = fairbench(*command, status=1)
    assert "2 run(s) failed" in message
    assert "celeba fades seed 0: failed" in message

    results = pd.read_csv(out / "results.csv")
    assert list(results)[:10] == "dataset method seed profile run status acc eod dp leakage".split()  # noqa: SIM905
    done = results[results.dataset != "celeba"]
    assert len(done) == 4
    assert all((out / run / "predictions.csv").exists() for run in done.run)
    table = (out / "table.md").read_text()
    for text in (
        ".845/.096/.162",
        "fairbench data fetch dogs_cats",
        "A partial copy: 0.5% of the set",
        "at 64 px",
    ):
        assert text in table
    page = (out / "report.html").read_text()
    for text in (
        "Figure 4",
        "Figure 6",
        "t-SNE",
        "figures/adult.pdf",
        "Every setting of the search",
    ):
        assert text in page

    (out / "table.md").unlink()
    fairbench("report", out)
    assert (out / "table.md").read_text() == table


def test_table2_skips_finished_runs_and_keeps_earlier_rows(in_process, fairbench, tmp_path):
    command = ("reproduce", "table2", "--seeds=1", "--out", tmp_path, *BRIEF)
    fairbench(*command, "--methods=fairdisco,fairfactorvae")
    printed = fairbench(*command, "--methods=fairdisco")
    assert "(finished earlier)" in printed
    assert "87.33/90.18" in printed
    results = pd.read_csv(tmp_path / "results.csv").set_index("method")
    assert results[["digit_acc", "color_acc"]].notna().all(axis=None)
    assert results["swap_color_taken"].notna().to_dict() == {"fairdisco": True, "fairfactorvae": False}
    assert "holds the results of table2" in fairbench("reproduce", "table1", "--out", tmp_path, status=1)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["reproduce", "table1", "--methods=fads"], "Unknown method 'fads'. Did you mean 'fades'?"),
        (["reproduce", "table1", "--datasets=adlt"], "Did you mean 'adult'?"),
        (["reproduce", "table1", "--set=epochs"], "--set takes KEY=VALUE"),
        (["sweep", "configs/adult/fades.yaml"], "has no `parameters`"),
        (["data", "fetch", "celeb"], "Did you mean 'celeba'?"),
        (["report", "nowhere"], "There is no results.csv in nowhere"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(args, cause, fairbench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cause in fairbench(*args, status=1)
    assert not list(tmp_path.iterdir())


def test_a_sweep_chooses_on_validation_rows_and_writes_a_config(in_process, fairbench, tmp_path):
    config = {"model": {"class_path": "FairDisCo"}, "data": {"class_path": "tests.planted.Planted"}}
    (tmp_path / "base.yaml").write_text(yaml.safe_dump(config))
    sweep = yaml.safe_load((CONFIGS / "sweeps" / "adult-fades.yaml").read_text())
    sweep["command"][2:3] = ["--config", str(tmp_path / "base.yaml"), "--trainer.max_epochs=6"]
    sweep["parameters"] = {
        "model.dependence_weight": {"values": [0, 1]},
        "seed_everything": {"values": [0, 1]},
    }
    (tmp_path / "sweep.yaml").write_text(yaml.safe_dump(sweep))
    out = tmp_path / "out"
    assert "Chosen config" in fairbench("sweep", tmp_path / "sweep.yaml", "--out", out)

    results, trials = pd.read_csv(out / "results.csv"), pd.read_csv(out / "trials.csv")
    assert set(results.split) == {"val"}
    assert not list(out.rglob("predictions.csv"))
    assert trials.acc.tolist() == pytest.approx(results.groupby("weight").acc.mean().tolist())
    assert trials.chosen.tolist() == [False, True]
    assert "Parallel coordinates" in (out / "report.html").read_text()
    again = ("fit", "--config", out / "best.yaml", f"--trainer.default_root_dir={out}", "--score_test=false")
    assert "Already finished" in fairbench(*again)


def test_null_sampling_gives_the_table_and_the_curves_and_says_what_cannot_run(
    fairbench, in_process, short_probe, tmp_path, monkeypatch
):
    monkeypatch.setitem(STUDIES, "adult", replace(STUDIES["adult"], curve=(), sizes=()))
    monkeypatch.setitem(STUDIES, "cmnist", replace(STUDIES["cmnist"], curve=(0.05,), sizes=(8,)))
    command = ("reproduce", "null-sampling", "--seeds=1", "--out", tmp_path, *BRIEF)
    fairbench(*command, "--datasets=cmnist", "--methods=inn,vfae,lntl,fairlearn")
    printed = fairbench(*command, "--datasets=adult", "--methods=naive,naive-s,reweighting,fairlearn")
    results = pd.read_csv(tmp_path / "results.csv")
    adult = results[results.dataset == "adult"].set_index(["method", "eta"])
    assert adult.status["reweighting"].str.startswith("cannot run: s decides y").tolist() == [True, True]
    assert adult.dp["naive-s", 0] > adult.dp["naive", 0] > adult.dp["fairlearn", 0]
    inn = results[results.method == "inn"]
    assert inn.sigma.tolist() == [0, 0.05]
    assert inn.x_y_acc.tolist() == inn.acc.tolist()
    assert results.sensitive_size[results.method == "inn-zs8"].tolist() == [8]
    for text in ("INN, on the preimage of z_s", "fairlearn runs on tables only", "accuracy by sigma"):
        assert text in printed
    page = (tmp_path / "report.html").read_text()
    for text in ("above the null-samples", "The effect of the size of z_s", "DP against the bias"):
        assert text in page
