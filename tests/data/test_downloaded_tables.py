"""ACSIncome and COMPAS, from miniature files."""

from types import SimpleNamespace

import pandas as pd
import pytest
import torch

from fairbench.data import COMPAS, ACSIncome, ACSIncomeCA
from fairbench.errors import FairbenchError
from tests import miniature

pytestmark = pytest.mark.usefixtures("short_probe")


def test_acs_has_nine_inputs_and_california_its_own_rows():
    whole, california = ACSIncome(), ACSIncomeCA()
    assert (len(whole.y), len(california.y)) == (600, 300)
    assert list(whole.encoding.moments) == ["AGEP", "SCHL", "WKHP"]
    assert list(whole.encoding.categories) == ["COW", "MAR", "OCCP", "POBP", "RELP", "RAC1P"]
    assert california.provenance() == {
        "train_rows": 192,
        "val_rows": 48,
        "test_rows": 60,
        "full_rows": 195_665,
    }
    assert torch.equal(ACSIncomeCA(seed=1).splits.test.rows, california.splits.test.rows)
    assert len(ACSIncome(rarest=0.5).encoding.categories["OCCP"]) == 1


def test_openmls_copy_and_one_with_classes_and_state_names_are_the_same_data(tmp_path):
    rows = miniature.acs_rows()
    rows = rows.assign(PINCP=(rows.PINCP > 50_000).astype(int), STATE=rows.ST.map({6: "CA", 36: "NY"}))
    (tmp_path / "acs").mkdir()
    rows.drop(columns="ST").to_csv(tmp_path / "acs" / "acsincome_2018.csv", index=False, encoding="utf-8-sig")
    assert ACSIncomeCA(root=str(tmp_path)).fingerprint == ACSIncomeCA().fingerprint


def test_acs_is_fetched_through_scikit_learn(fairbench, tmp_path, monkeypatch):
    fingerprint, served = ACSIncome().fingerprint, {43141: SimpleNamespace(frame=miniature.acs_rows())}
    monkeypatch.setattr("sklearn.datasets.fetch_openml", lambda data_id, **_: served[data_id])
    monkeypatch.setenv("FAIRBENCH_DATA", str(tmp_path))
    assert "data fetch acs-ca" in fairbench("tune", "--datasets=acs-ca", status=1)
    assert "Census Bureau" in fairbench("data", "fetch", "acs-ca")
    assert ACSIncome().fingerprint == fingerprint


def test_compas_keeps_propublicas_rows_and_what_was_known_at_the_screening():
    data, rows = COMPAS(), miniature.compas_rows()
    kept = rows.query("-30 <= days_b_screening_arrest <= 30 and race != 'Other' and score_text != 'N/A'")
    assert 0 < len(data.y) == len(kept) < len(rows)
    assert {"decile_score", "is_recid", "race", "two_year_recid", "name"}.isdisjoint(data.inputs)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows.drop(columns="age"), "lacks the columns age"),
        (lambda rows: rows.assign(age=rows.age.where(rows.index != 1)), "lacks rows or values"),
        (lambda rows: pd.DataFrame(), "cannot be read"),
    ],
)
def test_a_damaged_file_is_named(change, cause, tmp_path):
    (tmp_path / "compas").mkdir()
    change(miniature.compas_rows()).to_csv(tmp_path / "compas" / "compas-scores-two-years.csv", index=False)
    with pytest.raises(FairbenchError, match=cause):
        COMPAS(root=str(tmp_path))


@pytest.mark.parametrize("pair", ["acs-ca/laftr", "acs-us/hsic", "compas/groupdro", "compas/pca"])
def test_fit_test_and_transform(pair, fairbench, tmp_path):
    brief = ("--trainer.max_steps=3", f"--trainer.default_root_dir={tmp_path}")
    fairbench("fit", f"--config=configs/{pair}.yaml", *brief)
    (run,) = (tmp_path / pair).iterdir()
    assert "test/acc" in fairbench("test", "--config", run / "config.yaml", "--ckpt_path", run / "last.ckpt")
    rows = miniature.acs_rows() if pair.startswith("acs") else miniature.compas_rows()
    rows.to_csv(tmp_path / "new.csv", index=False)
    printed = fairbench("transform", run, tmp_path / "new.csv", "--out", tmp_path / "z.csv")
    assert len(pd.read_csv(tmp_path / "z.csv").drop_duplicates()) > len(rows) / 2
    assert "'COW'" not in printed
