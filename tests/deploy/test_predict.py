"""`predict`, and tables with a given split, a time, weights or a rare class."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from fairbench.data.own import Table
from fairbench.data.reading.task import Request
from fairbench.errors import FairbenchError
from tests.people import people

TASK = ("--target=hired", "--sensitive=sex", "--set=trainer.max_steps=40")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, in_process, short_probe, no_plots):
    monkeypatch.chdir(tmp_path)


def data_of(table, **options):
    table.to_csv("t.csv", index=False)
    return Table(Request(str(Path("t.csv").absolute()), "hired", ["sex"], **options))


def fitted(fairbench, method, *flags, **options):
    table = json.dumps({"path": "t.csv", "target": "hired", "sensitive": ["sex"], **options})
    brief = ("--trainer.max_steps=40", "--trainer.enable_progress_bar=false")
    printed = fairbench("fit", f"--model={method}", "--data=Table", f"--data.table={table}", *brief, *flags)
    return Path(printed.split(": ")[-1].strip())


@pytest.mark.parametrize(
    "method", ["FADESPlus", "ERM", "Naive", "PCA", "Boosting", "FairLearn", "Majority", "FairScore", "FARE"]
)
def test_predict_and_the_export_give_the_runs_own_predictions(method, fairbench):
    table = people(900).replace({"yes": "=yes"})
    data = data_of(table, positive="=yes")
    run = fitted(fairbench, method, positive="=yes")
    recorded, test = pd.read_csv(run / "predictions.csv", dtype=str), table.iloc[data.places[2]]
    test.drop(columns=["hired", "sex"]).to_csv("new.csv", index=False)
    fairbench("predict", run, "new.csv", "--out=p.parquet", "--keep=id", "--export=model.pt2")
    whole = pd.read_parquet("p.parquet")
    assert list(whole) == ["id", "prediction", "score"]
    assert list(whole.prediction) == list(recorded.prediction.map({"0": "no", "1": "=yes"}))
    assert list(whole.score.map("{:.6g}".format)) == list(recorded.score_1)
    for row in (0, 77):
        test[row : row + 1].to_csv("one.csv", index=False)
        fairbench("predict", run, "one.csv", "--out=p.csv")
        alone = pd.read_csv("p.csv", dtype={"score": "float32"}).iloc[0]
        assert (alone.prediction, alone.score) == (whole.prediction[row].replace("=", "'="), whole.score[row])

    files = {"preprocessing.json": ""}
    classes, scores = torch.export.load("model.pt2", extra_files=files).module()(
        data.splits.test.batch(slice(None)).x
    )
    assert list(np.array(json.loads(files["preprocessing.json"])["classes"])[classes]) == list(
        whole.prediction
    )
    np.testing.assert_allclose(scores[:, 1], whole.score, atol=1e-5)


def test_predict_says_what_it_cannot_do_and_runs_no_code(fairbench):
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    data_of(people())
    needing = fitted(fairbench, "ThresholdedBoosting")
    assert "reads the group of each row" in fairbench("predict", needing, "t.csv", "--out=p.csv", status=1)
    run = fitted(fairbench, "ERM")
    fairbench("transform", run, "t.csv", "--out=z.csv")
    assert "`predict` did not write it" in fairbench("predict", run, "t.csv", "--out=z.csv", status=1)
    pd.DataFrame({"prediction": [1], "score": [1]}).to_parquet("mine.parquet")
    assert "did not write it" in fairbench("predict", run, "t.csv", "--out=mine.parquet", status=1)
    fairbench("predict", run, "t.csv", "--out=before.csv")

    (run / "classifier.pt").unlink()
    advice = fairbench("predict", run, "t.csv", "--out=p.csv", status=1)
    fairbench(*advice.split(": fairbench ")[1].split())
    fairbench("predict", run, "t.csv", "--out=p.csv")
    assert Path("p.csv").read_text() == Path("before.csv").read_text()

    torch.save({"classes": Payload()}, run / "classifier.pt")
    assert "tensors and plain values" in fairbench("predict", run, "t.csv", "--out=p.csv", status=1)
    assert not Path("ran").exists()


def test_a_given_split_is_kept_and_is_no_input():
    table = people().assign(part=["Train", "train", "train", "TEST", ""] * 80)
    data = data_of(table, split="part")
    assert set(table.part.iloc[data.task.labels.index[data.places[2]] - data.task.labels.index[0]]) == {
        "TEST"
    }
    assert [len(rows) for rows in data.places] == [192, 48, 80, 0]
    assert "part" not in data.task.inputs
    assert data.task.skipped == {"no split in 'part'": 80}
    with_val = data_of(table.replace({"": "dev"}), split="part")
    assert [len(rows) for rows in with_val.places] == [240, 80, 80, 0]


def test_time_tests_on_the_latest_rows_and_validates_on_those_before():
    table = people()
    data = data_of(table, time="joined")
    train, val, test, _ = (table.joined.iloc[rows] for rows in data.places)
    assert train.max() < val.min() <= val.max() < test.min()
    assert len(test) == pytest.approx(80, abs=2)
    assert "joined" not in data.task.inputs


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"split": "city"}, "takes train, val and test"),
        ({"time": "city"}, "needs dates or numbers"),
        ({"time": "one"}, "leaves 0 test rows"),
        ({"split": "city", "time": "joined"}, "Give one"),
        ({"weight": "minus"}, "none may be negative"),
        ({"weight": "city"}, "city"),
        ({"weight": "sex"}, "as well as a label"),
        ({"threshold": 1.0}, "between 0 and 1"),
    ],
)
def test_a_faulty_design_is_explained(options, cause):
    with pytest.raises(FairbenchError, match=cause):
        data_of(people().assign(one=1, minus=-1), **options).load()


@pytest.mark.parametrize("method", ["ERM", "Boosting"])
def test_weights_count_in_training_and_in_the_metrics(method, fairbench):
    table = people(2000)
    is_heavy = np.arange(2000) % 4 == 0  # The heavy rows follow the score, and the many light ones oppose it.
    table = table.assign(
        hired=np.where((table.score > 50) == is_heavy, "yes", "no"), w=np.where(is_heavy, 30, 1)
    )
    data_of(table.drop(columns="id"))
    run = fitted(fairbench, method, weight="w")
    rows, test = pd.read_csv(run / "predictions.csv"), json.loads((run / "metrics.json").read_text())["test"]
    assert test["acc"] == pytest.approx(np.average(rows.y == rows.prediction, weights=rows.weight), abs=1e-5)
    assert test["auc"] == pytest.approx(
        roc_auc_score(rows.y, rows.score_1, sample_weight=rows.weight), abs=1e-4
    )
    assert test["acc"] > 0.8 > 0.4 > (rows.y == rows.prediction).mean()


def test_a_rare_class_is_still_predicted(fairbench):
    table = people(4000)
    chance = 1 / (1 + np.exp(4.2 - (table.score - 50) / 8))
    data_of(table.assign(hired=np.where(np.random.default_rng(1).random(4000) < chance, "yes", "no")))
    printed = fairbench("compare", "t.csv", *TASK, "--methods=boosting", "--out=out")
    assert "its weighted accuracy is" in " ".join(printed.split())
    fairbench("predict", "out", "t.csv", "--out=p.csv", "--keep=hired")
    rows = pd.read_csv("p.csv")
    assert (rows.prediction[rows.hired == "yes"] == "yes").mean() > 0.5
    threshold = json.loads(Path("out/comparison.json").read_text())["threshold"]
    assert threshold < 0.05
    assert ((rows.score > threshold) == (rows.prediction == "yes")).all()


def test_the_report_gives_each_groups_rates_and_what_a_reviewer_needs(fairbench):
    data_of(people(1500))
    args = ("compare", "t.csv", *TASK, "--methods=boosting", "--threshold=0.3", "--out=out")
    printed = " ".join(fairbench(*args).split())
    run = Path("out", printed.split("Pick: ")[1].split(" in ")[1].split(". ")[0])
    rows = pd.read_csv(run / "predictions.csv")
    assert ((rows.score_1 > 0.3) == rows.prediction).all()
    women, rates = rows[rows.s == 0], rows.groupby("s").prediction.mean()
    line = next(
        line for line in Path("out/table.md").read_text("utf-8").splitlines() if line.startswith("| Female")
    )
    shown = [float(cell.split()[0]) for cell in line.split("|")[2:-1]]
    by_class = women.groupby("y").prediction.mean()
    expected = [
        len(women),
        (women.y == women.prediction).mean(),
        women.y.mean(),
        rates[0],
        by_class[1],
        by_class[0],
    ]
    assert shown == pytest.approx([*expected, (women.score_1 - women.y).mean()], abs=6e-4)
    assert f"Female to Male, is {rates[0] / rates[1]:.2f}" in printed
    assert "Left out: no row, and the column(s) id." in printed
    account = json.loads(Path("out/comparison.json").read_text())
    assert next(iter(account["proxies"])) == "height"
    assert account["command"] == " ".join(["fairbench", *args])
    assert account["file_hash"] == hashlib.sha256(Path("t.csv").read_bytes()).hexdigest()
    assert account["versions"]["torch"] in Path("out/report.html").read_text("utf-8")
