"""Tables that are compressed, or whose columns have types."""

import pickle
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet

from fairbench.errors import FairbenchError
from tests.own_data.test_reading import read
from tests.people import people, task_from

CLEAN = people().drop(columns=["joined", "city"])


def write_arff(path):
    kinds = dict.fromkeys(CLEAN, "numeric") | {"sex": "{Female,Male}", "hired": "{no,yes}"}
    head = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    path.write_text(f"@relation people\n{head}@data\n{CLEAN.to_csv(index=False, header=False)}")


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("export/people.csv", CLEAN.to_csv(index=False))
        archive.writestr("__MACOSX/export/._people.csv", "\0")


WRITERS = {
    **dict.fromkeys(("csv.gz", "csv.bz2", "csv.xz"), lambda path: CLEAN.to_csv(path, index=False)),
    "zip": write_zip,
    "arff": write_arff,
    "dta": lambda path: CLEAN.astype({"sex": "category"}).to_stata(path, write_index=False),
    "sav": lambda path: pyreadstat.write_sav(CLEAN, path),
    "feather": CLEAN.to_feather,
    "json": lambda path: CLEAN.to_json(path, orient="records"),
    "jsonl": lambda path: CLEAN.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_is_the_clean_table(suffix, tmp_path):
    WRITERS[suffix](tmp_path / f"saved.{suffix}")
    assert read(tmp_path / f"saved.{suffix}").fingerprint == task_from(CLEAN, tmp_path).fingerprint


def test_an_array_is_read_by_position(tmp_path):
    np.save(tmp_path / "a.npy", np.c_[CLEAN.score, CLEAN.sex == "Male", CLEAN.hired == "yes"])
    task = read(tmp_path / "a.npy", "2", ["1"])
    assert task.inputs["0"].tolist() == CLEAN.score.tolist()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a.rds", "an R data file"),
        ("a.pkl", "a pickle"),
        ("a.npy", "as a .npy file"),
        ("a.csv.gz", "as a .gz file"),
    ],
)
def test_a_format_that_is_not_read_is_named(name, cause, tmp_path):
    (tmp_path / name).write_bytes(pickle.dumps(CLEAN))
    with pytest.raises(FairbenchError, match=cause):
        read(tmp_path / name)


def test_declared_types_hold(tmp_path):
    rows = CLEAN.assign(
        job=pd.Categorical(CLEAN.age // 10 * 1000),
        zip=(CLEAN.age // 10 + 60_600).astype(str),
        stay=pd.to_timedelta(CLEAN.age, "D"),
        rate=[Decimal(f"{age}.250") for age in CLEAN.age],
    )
    rows.to_parquet(tmp_path / "a.parquet")
    task = read(tmp_path / "a.parquet", decimal=",")
    assert [task.columns[name].kind for name in ("job", "zip")] == ["categories"] * 2
    assert (task.inputs.stay.tolist(), task.inputs.rate.tolist()) == (
        CLEAN.age.tolist(),
        (CLEAN.age + 0.25).tolist(),
    )


def test_a_workbooks_numbers_have_no_thousands_separator(tmp_path):
    CLEAN.assign(rate=CLEAN.age + 0.125).to_excel(tmp_path / "a.xlsx", index=False)
    assert read(tmp_path / "a.xlsx", decimal=",").inputs.rate.tolist() == (CLEAN.age + 0.125).tolist()


def test_an_audit_reads_embeddings_less_the_null_rows(tmp_path):
    vectors = [None, *CLEAN[["score", "height"]].to_numpy()[1:].tolist()]
    table = pa.table({"vector": vectors, **CLEAN[["age", "sex", "hired"]]})
    parquet.write_table(table, tmp_path / "a.parquet")
    task = read(tmp_path / "a.parquet", only_numbers=True)
    assert task.inputs.vector_1.tolist() == CLEAN.height[1:].tolist()
    assert task.skipped == {"no code": 1}
    parquet.write_table(
        table.set_column(0, "vector", pa.array([[1.0], *vectors[1:]])), tmp_path / "a.parquet"
    )
    with pytest.raises(FairbenchError, match="as many numbers in every row"):
        read(tmp_path / "a.parquet")
    assert list(read(tmp_path / "a.parquet", drop=["vector"]).inputs) == ["age"]
    parquet.write_table(table, tmp_path / "a.parquet")
    assert list(read(tmp_path / "a.parquet", drop=["vector"]).inputs) == ["age"]
