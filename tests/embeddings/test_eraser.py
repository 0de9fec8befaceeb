"""`erase`, `Eraser` and `fairbench.audit`."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone

import fairbench as package
from fairbench import Eraser
from fairbench.erasure.assessment import Thirds, assess, leace, overlap
from fairbench.erasure.fitting import water_level
from fairbench.evaluation.evaluate import Codes


def embedded(rows=2400, width=12, groups=2):
    """The groups differ in their means and in their spread. y is independent of them."""
    generator = np.random.default_rng(0)
    s, z = generator.integers(groups, size=rows), generator.normal(size=(rows, width))
    y = (z[:, 0] > 0) * 1
    z[:, 0] *= 8
    z[:, 1:5] *= 1 + 2 * s[:, None] / (groups - 1)
    z[:, 5 : 5 + groups] += 8 * np.eye(groups)[s]
    return Codes((z @ np.linalg.qr(generator.normal(size=(width, width)))[0] + 5).astype(np.float32), y, s)


@pytest.mark.parametrize("groups", [2, 3])
def test_it_stops_the_attackers_that_leace_does_not_and_keeps_an_unseen_target(groups):
    rows = Thirds.of(embedded(groups=groups))
    eraser = Eraser(0.1).fit(rows.own.z, sensitive_features=rows.own.s)
    ours, linear = assess(eraser.transform, rows), assess(leace(rows.own), rows)
    assert linear.leakage > 0.75
    assert ours.leakage < 0.6
    assert ours.acc > 0.9


def test_strength_is_the_share_of_the_variance_that_is_lost():
    variances = torch.tensor([0.0, 1, 2, 7, 30])
    for share in (0, 0.05, 0.3, 0.9):
        assert variances.clamp(max=water_level(variances, share)).sum() == pytest.approx(40 * share)
    rows = embedded(300)
    erased = [Eraser(share).fit_transform(rows.z, sensitive_features=rows.s) for share in (0, 0.3, 0.7)]
    assert np.diff([np.square(z - rows.z).mean() for z in erased]).min() > 0
    assert np.diff([overlap(rows.z, z) for z in erased]).max() < 0


def test_fewer_rows_than_dimensions():
    rows = embedded(1060, 200)
    eraser = Eraser().fit(rows.z[:60], sensitive_features=rows.s[:60])
    erased = eraser.transform(rows.z[60:])
    assert erased.shape == (1000, 200)
    before, after = (package.audit(z, rows.s[60:], rows.y[60:]) for z in (rows.z[60:], erased))
    assert after.leakage < before.leakage - 0.15
    assert after.acc > 0.8


def test_a_row_always_gets_the_same_and_the_input_stays_as_it_was():
    rows = embedded(300)
    names, given = np.array(["a", "b"])[rows.s], rows.z.copy()
    eraser = Eraser().fit(given, sensitive_features=names)
    whole = eraser.transform(given)
    assert np.array_equal(given, rows.z)
    assert np.array_equal(pickle.loads(pickle.dumps(eraser)).transform(given[7:8]), whole[7:8])
    again = clone(eraser).fit(torch.from_numpy(given), sensitive_features=pd.Series(names))
    assert np.array_equal(again.transform(torch.from_numpy(given)), whole)


def test_bad_input_is_named():
    rows = embedded(100)
    for z, s, settings, cause in (
        (rows.z, None, {}, "needs sensitive_features"),
        (rows.z, rows.s[:50], {}, "100 rows"),
        (rows.z, 0 * rows.s, {}, "at least two values"),
        (0 * rows.z, rows.s, {}, "all the same"),
        (rows.z * np.nan, rows.s, {}, "NaN"),
        (rows.z, rows.s, {"strength": 1}, "under 1"),
    ):
        with pytest.raises(ValueError, match=cause):
            Eraser(**settings).fit(z, sensitive_features=s)


@pytest.fixture
def table(tmp_path, monkeypatch, short_probe):
    monkeypatch.chdir(tmp_path)
    rows = embedded(800)
    frame = pd.DataFrame(rows.z).add_prefix("e").assign(group=np.array(["a", "b"])[rows.s], label=rows.y)
    frame.to_parquet("z.parquet")
    return frame


def test_the_commands_folder_serves_transform_and_is_never_replaced_by_another(table, fairbench):
    table = table.assign(e12=0.0)  # A dead dimension keeps its place.
    table.to_parquet("z.parquet")
    command = ("erase", "z.parquet", "--sensitive=group", "--target=label", "--out=out")
    printed = fairbench(*command)
    found = json.loads(Path("out/erasure.json").read_text())["erasers"]
    assert (
        found["none"]["leakage_own"] > found["LEACE"]["leakage_own"] > found["fairbench"]["leakage_own"] + 0.2
    )
    assert found["fairbench"]["acc"] > 0.8
    assert "LEACE" in printed
    assert "Fitting" not in fairbench(*command)
    assert "of other work" in fairbench(*command, "--strength=0.5", status=1)

    new = table.filter(regex=r"e\d").iloc[:5]
    new.iloc[:, ::-1].reindex([0, 1, -1, 2, 3, 4]).assign(name="x").to_parquet("new.parquet", index=False)
    fairbench("transform", "out", "new.parquet", "--out=erased.parquet", "--export=eraser.pt2")
    erased = pd.read_parquet("erased.parquet")
    assert erased.notna().sum(axis=1).tolist() == [13, 13, 0, 13, 13, 13]
    exported = torch.export.load("eraser.pt2").module()(torch.tensor(new.to_numpy("float32")))
    np.testing.assert_allclose(exported, erased.dropna(), atol=1e-4)

    new.assign(e3=[1, None, 1, 1, 1]).to_csv("gap.csv", index=False)
    assert "'e3' has no number in row" in fairbench("transform", "out", "gap.csv", "--out=e.csv", status=1)
    assert "predicts nothing" in fairbench("predict", "out", "new.parquet", "--out=p.csv", status=1)
    Path("out/eraser.pt").write_bytes(b"cut")
    assert "damaged" in fairbench("transform", "out", "new.parquet", "--out=erased.parquet", status=1)
    fairbench(*command)
    fairbench("transform", "out", "new.parquet", "--out=erased.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("erased.parquet"), erased)


def test_audit_gives_the_commands_figures(table, fairbench, in_process, no_plots):
    fairbench("audit", "z.parquet", "--sensitive=group", "--target=label", "--out=out")
    recorded = pd.read_csv("out/results.csv").set_index("method").loc["codes"]
    z = table.filter(regex=r"e\d").to_numpy()
    found = package.audit(torch.tensor(z), table.group, table.label)
    for name in ("leakage", "acc", "eod", "dp"):
        assert getattr(found, name) == pytest.approx(recorded[name], abs=1e-5)
    alone = package.audit(z, table.group)
    assert (alone.leakage > 0.95, alone.acc) == (True, None)


def test_audit_and_the_eraser_import_no_lightning():
    script = "import sys; from fairbench import Eraser, audit; print('lightning' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
