import json
import re

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from fairbench.data.description import Description
from fairbench.errors import FairbenchError
from fairbench.evaluation.evaluate import Codes, score_predictions
from fairbench.report import layout, page, plots
from fairbench.report.build import Report
from fairbench.report.layout import Cell, Table
from fairbench.results.intervals import Estimate
from fairbench.results.records import read_record
from fairbench.results.store import add_rows, read_results

ROWS = 4000
GENERATOR = np.random.default_rng(0)
Y, S = GENERATOR.integers(2, size=(2, ROWS))
DIFFICULTY = GENERATOR.random(ROWS)
KEY = ["dataset", "method"]


def add_run(folder, method, prediction, seed=0, setting="a"):
    run = folder / method / str(seed)
    run.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"y": Y, "s": S, "prediction": prediction}).to_csv(run / "predictions.csv", index=False)
    metrics = score_predictions(np.eye(2)[prediction], Codes(Y, Y, S), Description(2, 2)).metrics
    facts = {"table": "table1", "dataset": "adult", "method": method, "seed": seed, "profile": "quick"}
    facts |= {
        "run": f"{method}/{seed}",
        "split": "test",
        "setting": setting,
        "counts": json.dumps(metrics["counts"]),
    }
    add_rows(folder, [metrics | facts | {"train_rows": 1, "val_rows": 1, "test_rows": ROWS}], KEY)


def right_on(share):
    return np.where(share > DIFFICULTY, Y, 1 - Y)


def column_in(folder):
    return Report.read(folder).columns[-1]


def test_one_runs_interval_is_the_binomial_one_with_or_without_predictions(tmp_path):
    add_run(tmp_path, "fades", right_on(0.8))
    binomial = pytest.approx(1.96 * (0.8 * 0.2 / ROWS) ** 0.5, rel=0.12)
    assert column_in(tmp_path).entries[0].estimates["acc"].margin == binomial
    (tmp_path / "fades/0/predictions.csv").unlink()
    assert column_in(tmp_path).entries[0].estimates["acc"].margin == binomial


def test_the_interval_over_seeds_is_students():
    assert Estimate(np.array([1.0, 2, 3, 4, 5])).margin == pytest.approx(2.7764 * 1.5811 / 5**0.5, rel=1e-4)


def test_ties_are_paired_and_neither_controls_nor_constants_are_best(tmp_path):
    add_run(tmp_path, "fades", right_on(0.8))
    add_run(
        tmp_path, "gvae", np.where(np.arange(ROWS) < 40, right_on(0.8)[::-1] ^ Y[::-1] ^ Y, right_on(0.8))
    )
    add_run(tmp_path, "ffvae", right_on(0.792))  # Inside FADES's interval, but worse on the same rows.
    add_run(tmp_path, "odvae", 0 * Y)
    add_run(tmp_path, "erm", Y)
    column = column_in(tmp_path)
    assert column.best["acc"] == {"fades", "gvae"}
    assert column.best["dp"].isdisjoint({"odvae", "erm"})
    assert "! ODVAE: collapsed (1 of 1 runs)" in Report.read(tmp_path).markdown()


def test_a_new_setting_replaces_every_seed_of_the_old_and_a_failure_replaces_nothing(tmp_path):
    for method, seed in (("fades", 0), ("fades", 1), ("gvae", 0)):
        add_run(tmp_path, method, right_on(0.8), seed)
    add_rows(
        tmp_path,
        [{"table": "table1", "dataset": "adult", "method": "gvae", "seed": 0, "status": "failed: x"}],
        KEY,
    )
    add_run(tmp_path, "fades", right_on(0.7), setting="000e12")
    results = read_results(tmp_path)
    assert results[["method", "setting", "status"]].to_numpy().tolist() == [
        ["fades", "000e12", "ok"],
        ["gvae", "a", "ok"],
    ]


def test_a_table_of_nothing_but_failures_is_still_written(tmp_path):
    row = {"table": "table1", "dataset": "adult", "method": "fades", "seed": 0, "profile": "quick"}
    add_rows(tmp_path, [row | {"status": "failed: out of memory"}], KEY)
    Report.read(tmp_path).write()
    assert "out of memory" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text.replace(",", ";"), "lacks the columns"),
        (lambda text: text.replace(",ok,", ",ok,about "), "cannot be read as fairbench wrote it"),
        (lambda text: text.splitlines()[0], "has no rows"),
        (lambda text: text.partition(",ok,")[0], "is cut off"),
    ],
)
def test_an_edited_results_file_is_refused_with_the_cause(edit, cause, tmp_path):
    add_run(tmp_path, "fades", right_on(0.8))
    (tmp_path / "results.csv").write_text(edit((tmp_path / "results.csv").read_text()))
    with pytest.raises(FairbenchError, match=cause):
        Report.read(tmp_path)


def test_the_page_loads_nothing_from_elsewhere(tmp_path):
    add_run(tmp_path, "fades", right_on(0.8))
    Report.read(tmp_path).write()
    links = re.findall(r'(?:src|href)="(.{5})', (tmp_path / "report.html").read_text())
    assert len(links) > 3
    assert set(links) == {"data:", "figur"}  # The figure's PDF is a link, and is not loaded.


def test_a_sweep_of_beta_draws_figure_5():
    settings = [json.dumps({"model.beta": beta}) for beta in (1, 0, 0.5)]
    trials = pd.DataFrame(
        {"trial": settings, "acc": [0.7, 0.9, 0.8], "eod": [0.1, 0.3, 0.2], "dp": 0, "leakage": 1}
    )
    figure = plots.curves(trials.assign(dataset="utkface", method="fades", dial="cmi_weight", chosen=False))
    accuracy, eod = (axes.lines[0].get_xydata().tolist() for axes in figure.axes[:2])
    assert (accuracy, eod) == ([[0, 0.9], [0.5, 0.8], [1, 0.7]], [[0, 0.3], [0.5, 0.2], [1, 0.1]])


def test_a_narrow_terminal_gets_blocks_of_columns_and_no_broken_figure():
    table = Table("t", list("abcd"), [[[Cell("name"), *(Cell(f".{n}00 ±.005") for n in range(3))]]])
    console = Console(width=30, record=True)
    console.print(layout.terminal(table, 30))
    rows = [line for line in console.export_text().splitlines() if line.startswith("name")]
    assert rows == ["name  .000 ±.005  .100 ±.005", "name  .200 ±.005"]


def test_text_stays_text():
    table = Table("t", ["h"], [[[Cell("<b>a_b</b> & 5% | $x")]]])
    assert r"\<b\>a_b\</b\> \& 5% \| \$x" in layout.markdown(table)
    assert r"\textless{}b\textgreater{}a\_b\textless{}/b\textgreater{} \& 5\% \textbar{} \$x" in layout.latex(
        table
    )
    assert "&lt;b&gt;a_b&lt;/b&gt; &amp; 5%" in page.html("t", [], [], [], [page.Section(table)])


@pytest.mark.parametrize(
    ("text", "cause"), [('{"format": 99}', "newer fairbench"), ("{", "not a fairbench record")]
)
def test_a_record_that_cannot_be_read_says_why(text, cause, tmp_path):
    (tmp_path / "metrics.json").write_text(text)
    with pytest.raises(FairbenchError, match=cause):
        read_record(tmp_path)
