"""What the report of a search says, and its figures and LaTeX."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

from benchmarks.measure import RECORDS
from fairbench.report import fronts
from fairbench.results.standings import Standings


def standings(gap, *points):
    """Each point is a method, its accuracy, its gap and any further facts. Differences under .02 are ties."""
    usual = {"gap": gap, "limit": 0.05, "achieved_margin": 0.01, "needs_s": False, "release": "mean"}
    rows = [usual | {"method": name, "acc": acc, "achieved": own} | more for name, acc, own, more in points]
    differences = [
        (gap, 0.05, one["method"], other["method"], one["acc"] - other["acc"], 0.02)
        for one in rows
        for other in rows
    ]
    columns = ["gap", "limit", "method", "other", "difference", "margin"]
    return Standings("adult", pd.DataFrame(rows), pd.DataFrame(differences, columns=columns), pd.DataFrame())


def test_the_sentence_names_the_leader_and_its_ties_and_passes_over_what_cannot_be_ranked():
    found = standings(
        "dp",
        ("fades", 0.9, 0.08, {}),
        ("reweighting", 0.85, 0.055, {}),
        ("hsic", 0.84, 0.03, {}),
        ("gvae", 0.8, 0.01, {}),
        ("boosting-thresholded", 0.88, 0.04, {"needs_s": True}),
    )
    assert list(fronts.sentences(found)) == [
        "DP: within .05, reweighting (.850) ties with HSIC.",
        "Reading s does better than all of these: boosting-thresholded at DP .05.",
    ]


def test_leakage_is_ranked_between_like_releases():
    found = standings("leakage", ("fades", 0.9, 0.0, {"release": "sample"}), ("hsic", 0.8, 0.0, {}))
    assert [(lead.release, lead.method) for lead in found.leads("leakage")] == [
        ("mean", "hsic"),
        ("sample", "fades"),
    ]


@pytest.fixture
def folder(fairbench, in_process, short_probe, tmp_path):
    search = ("--datasets=compas,acs-ca", "--methods=fare,boosting-thresholded", "--trials=2", "--seeds=1")
    fairbench("tune", *search, "--out", tmp_path / "fronts")
    return tmp_path / "fronts"


def test_the_page_opens_with_a_figure_for_each_dataset_and_folds_the_rest(folder, fairbench):
    opening, _, detail = (folder / "report.html").read_text("utf-8").partition("<details")
    assert (opening.count("<img"), opening.count("<table")) == (2, 0)
    assert not re.search(r"<details[^>]* open", detail)
    pdf = (folder / "figures" / "compas.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    (folder / "figures" / "compas.pdf").write_text("mine")
    assert "compas.pdf would be replaced" in fairbench("report", folder, status=1)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on the PATH")
def test_the_tables_fit_a_two_column_paper(folder, tmp_path):
    from fairbench.report import layout
    from fairbench.report.build import Report

    tables = [
        table for own in (folder, RECORDS / "table1", RECORDS / "table2") for table in Report.read(own).tables
    ]
    body = "".join(map(layout.latex, tables))
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[twocolumn]{{article}}\usepackage{{booktabs}}\begin{{document}}Text.{body}\end{{document}}",
        "utf-8",
    )
    log = subprocess.check_output(
        ["pdflatex", "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, text=True
    )
    assert "Overfull" not in log
    assert "too large" not in log
