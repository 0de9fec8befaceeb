"""A row gets one code: in training, from `transform`, and from the export."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from fairbench import methods
from fairbench.data.table import TableEncoding
from fairbench.deployment.export import Released, export
from fairbench.execution.run import Run
from tests.people import people

pytestmark = pytest.mark.usefixtures("short_probe")

# Thousands, percentages and dates, whose first few rows alone would not show how they are written.
TABLE = people(300).assign(pay=lambda rows: rows.age * 1000 + 125, rate=lambda rows: rows.age + 0.125)
TRAINING = {"sep": ";", "decimal": ",", "date_format": "%d/%m/%Y", "index": False}
SAVINGS = {
    "same.csv": lambda rows, path: rows.to_csv(path, **TRAINING),
    "plain.csv": lambda rows, path: rows.to_csv(path),
    "wide.tsv": lambda rows, path: rows.to_csv(path, sep="\t", encoding="utf-16", lineterminator="\r\n"),
    "windows.csv.gz": lambda rows, path: rows.to_csv(path, encoding="cp1252", **TRAINING),
    "typed.parquet": lambda rows, path: rows.to_parquet(path),
    "book.xlsx": lambda rows, path: rows.to_excel(path, index=False),
}


@pytest.fixture(scope="module", params=["FADES", "FADESPlus"])
def run(request, tmp_path_factory):
    """A run's folder, and each row's inputs and code as the probe had them."""
    folder = tmp_path_factory.mktemp("release")
    TABLE.to_csv(folder / "t.csv", **TRAINING)
    table = json.dumps({"path": str(folder / "t.csv"), "target": "hired", "sensitive": ["sex"]})
    brief = (
        "--trainer.max_steps=10",
        "--trainer.enable_progress_bar=false",
        f"--trainer.default_root_dir={folder}",
    )
    run = Run("fit", [f"--model={request.param}", "--data=Table", f"--data.table={table}", *brief])
    folder, splits = run.fit().folder, run.data.splits
    parts = (splits.train, splits.val, splits.test)
    order = torch.cat([part.rows for part in parts]).argsort()
    return folder, splits.train.store, torch.cat([run.method.eval().encode(part) for part in parts])[order]


@settings(max_examples=25)
@given(
    rows=st.lists(st.integers(0, 299), min_size=1, max_size=40),
    columns=st.permutations(list(TABLE)),
    saving=st.sampled_from(list(SAVINGS)),
)
def test_training_rows_in_any_order_subset_or_saving_get_their_codes(
    run, fairbench, tmp_path, rows, columns, saving
):
    folder, _, codes = run
    SAVINGS[saving](TABLE.loc[rows, columns], tmp_path / saving)
    fairbench("transform", folder, tmp_path / saving, "--out", tmp_path / "z.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "z.csv"), codes[rows], atol=1e-4)


def test_the_export_gives_those_codes_and_holds_the_encoder_alone(run, fairbench, tmp_path):
    folder, x, codes = run
    fairbench("transform", folder, "--export", tmp_path / "encoder.pt2")
    program = torch.export.load(tmp_path / "encoder.pt2")
    encoder = program.module()
    for rows in (slice(None), slice(7, 8)):
        torch.testing.assert_close(encoder(x[rows]), codes[rows], atol=1e-4, rtol=0)
    assert encoder(x[:2] * 1e30).abs().max() < 1e4
    kept = {name.split(".")[1] for name in program.state_dict if name.startswith("method.")}
    assert kept <= {"encoder", "multipliers", "joint"}
    with zipfile.ZipFile(tmp_path / "encoder.pt2") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b".py" not in content


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (methods.FairDisCo, {"backbone": "pooled"}),
        (methods.INN, {"release": "preimage"}),
        (methods.LEACE, {}),
    ],
)
def test_an_image_encoder_is_exported_with_all_that_it_reads(kind, options, tmp_path):
    method = (
        kind(data={"shape": [3, 32, 32], "classes": 2, "groups": 2}, **options).eval().requires_grad_(False)
    )
    export(Released(method, None), {}, tmp_path / "encoder.pt2")
    pixels = torch.randint(256, (3, 3, 32, 32))
    expected = method.release_of(pixels.float().div(127.5).sub(1), method.row_noise())
    prepared = (pixels / 255 - 0.5) / 0.5  # As torchvision would, with other rounding.
    torch.testing.assert_close(
        torch.export.load(tmp_path / "encoder.pt2").module()(prepared), expected, atol=1e-4, rtol=0
    )


def test_a_row_far_from_any_limit_gets_a_finite_sample():
    encoding = TableEncoding({"score": (0.0, 1.0)}, {})  # As format 1 stored it, with no limits.
    method = methods.FairDisCo(data=encoding.describe(2, 2))
    x = encoding(pd.DataFrame({"score": [1e300, -1e300]}))
    assert method.release_of(x, method.row_noise()).isfinite().all()


def test_the_command_encodes_without_lightning_to_the_same_values(run, fairbench, tmp_path):
    folder = run[0]
    TABLE.to_csv(tmp_path / "t.csv", **TRAINING)
    fairbench("transform", folder, tmp_path / "t.csv", "--out", tmp_path / "here.csv")
    script = "import sys; from fairbench.cli.main import main; main(); print('lightning' in sys.modules)"
    args = ("transform", folder, "t.csv", "--out=apart.csv", "--export=apart.pt2")
    assert subprocess.check_output([sys.executable, "-c", script, *args], cwd=tmp_path, text=True).endswith(
        "False\n"
    )
    assert (tmp_path / "apart.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()
