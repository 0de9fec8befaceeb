"""`compare`, `transform` and `audit`."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from PIL import Image

from fairbench.execution.run import Run
from tests.people import people

BRIEF = "--set=trainer.max_steps=3"
pytestmark = pytest.mark.usefixtures("short_probe")


def run_of(out, method):
    return out / pd.read_csv(out / "results.csv").set_index("method").run[method]


def test_compare_searches_on_validation_rows_and_says_what_it_picks(compared):
    out, _, printed = compared
    results, search = pd.read_csv(out / "results.csv"), pd.read_csv(out / "search" / "results.csv")
    assert sorted(results.method) == ["erm", "fades", "fairdisco", "majority", "own-laftr"]
    assert search.groupby("method").size().to_dict() == dict.fromkeys(results.method, 2) | {
        "erm": 1,
        "majority": 1,
    }
    assert search.val_acc.notna().all()
    assert "val" in set(search.split)
    assert results.set_index("method").acc["erm"] > 0.8
    for text in (
        "an identifier",
        "Pick: ",
        "an attacker reads that with an AUC of",
        "the controls",
        "no encoder saw",
    ):
        assert text in " ".join(printed.split())


def test_users_text_stays_text(compared):
    out, _, printed = compared
    for text in ("<b>x</b>", "=1+1", "a_b & 5%", "<i>m</i> $a^$", "[red]f [31m"):
        assert text in printed
    assert "\x1b" not in printed
    tex, markdown = ((out / name).read_text("utf-8") for name in ("table.tex", "table.md"))
    for text in (r"a\_b \& 5\%", r"\$x", r"\textless{}b\textgreater{}x", r"\textbackslash{}no"):
        assert text in tex
    assert r"\<b\>x\</b\>" in markdown
    for path in out.rglob("*.csv"):
        cells = pd.read_csv(path, header=None, dtype=str).stack().dropna()
        assert not cells.str.match(r"[=+@]|-[^\d.]").any(), path


def test_transform_gives_the_probes_codes_in_order_and_drops_no_row(compared, fairbench, tmp_path):
    out, table, _ = compared
    run = run_of(out, "fades")
    loaded = Run("test", ["--config", str(run / "config.yaml")])
    loaded.method.load_state_dict(torch.load(run / "last.ckpt")["state_dict"])
    test = loaded.data.splits.test
    new = table.iloc[test.rows.numpy(), ::-1].drop(columns=["$x", "a_b & 5%", "city"]).assign(note="=cmd()")
    new = pd.concat([new, pd.DataFrame({"id": [-1]})])
    new.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    fairbench("transform", run, tmp_path / "new.csv", "--out", tmp_path / "z.csv", "--keep=id,note,=1+1")
    codes = pd.read_csv(tmp_path / "z.csv")
    assert list(codes)[:4] == ["id", "note", "'=1+1", "z_0"]
    assert (codes.id.tolist(), codes.note[0]) == (new.id.tolist(), "'=cmd()")
    np.testing.assert_allclose(codes.iloc[:-1, 3:], loaded.method.eval().encode(test), atol=1e-5)
    assert codes.iloc[-1, 3:].notna().all()


def test_transform_takes_a_comparisons_pick_and_explains_what_it_cannot_do(compared, fairbench, tmp_path):
    out, table, printed = compared
    data, codes = tmp_path / "new.csv", tmp_path / "z.parquet"
    table.to_csv(data, index=False)
    picked = out / " ".join(printed.split()).split("Pick: ")[1].split(", in ")[1].split(". ")[0]
    frames = []
    for run in (out, picked):
        fairbench("transform", run, data, "--out", codes, "--model=docs.laftr.LAFTR")
        frames.append(pd.read_parquet(codes))
    pd.testing.assert_frame_equal(*frames)
    assert "would destroy" in fairbench("transform", out, data, "--out", data, status=1)
    assert "no encoder" in fairbench("transform", run_of(out, "majority"), data, "--out", codes, status=1)
    table.drop(columns="age").to_csv(data, index=False)
    assert "input columns: 'age'" in fairbench(
        "transform", run_of(out, "erm"), data, "--out", codes, status=1
    )


def test_transform_reads_new_rows_for_adult_with_unseen_categories(fairbench, tmp_path):
    fit = ("--config=configs/adult/inn.yaml", "--trainer.max_steps=3", "--score_test=false")
    run = Run("fit", [*fit, f"--trainer.default_root_dir={tmp_path}", "--trainer.enable_progress_bar=false"])
    folder = run.fit().folder
    run.data.inputs[:3].assign(occupation="Astronaut").to_csv(tmp_path / "new.csv", index=False)
    files = ("--out", tmp_path / "z.csv", "--export", tmp_path / "inn.pt2")
    assert "3 row(s) have a value of 'occupation'" in fairbench(
        "transform", folder, tmp_path / "new.csv", *files
    )
    assert pd.read_csv(tmp_path / "z.csv").dropna().shape == (3, 31)
    assert torch.export.load(tmp_path / "inn.pt2").module()(
        torch.zeros(5, run.method.backbone.inputs)
    ).shape == (5, 31)


def test_someone_elses_run_can_name_no_code_to_run(compared, fairbench, tmp_path, monkeypatch):
    out, _, _ = compared
    monkeypatch.chdir(tmp_path)
    (tmp_path / "planted_module.py").write_text("open('ran', 'w')")
    run = shutil.copytree(run_of(out, "erm"), tmp_path / "run")
    config = yaml.safe_load((run / "config.yaml").read_text("utf-8"))
    config["trainer"]["callbacks"] = [{"class_path": "planted_module.Callback"}]
    config["data"]["class_path"] = "planted_module.Table"
    (run / "config.yaml").write_text(yaml.safe_dump(config))
    fairbench("transform", run, "--export=encoder.pt2")
    (run / "config.yaml").write_text(
        yaml.safe_dump(config | {"model": {"class_path": "planted_module.Method"}})
    )
    assert "If you trust it" in fairbench("transform", run, "--export=encoder.pt2", status=1)

    class Planted:
        def __reduce__(self):
            return open, ("ran", "w")

    torch.save({"state_dict": {}, "history": Planted()}, run / "last.ckpt")
    assert "more than tensors" in fairbench("transform", run, "--export=encoder.pt2", status=1)
    assert not (tmp_path / "ran").exists()


PLAIN_TORCH = """
import json, sys, torch
files = {"preprocessing.json": ""}
encoder = torch.export.load(sys.argv[1], extra_files=files).module()
row, how = json.loads(sys.argv[2]), json.loads(files["preprocessing.json"])
x = torch.tensor([[(row[name] - mean) / deviation for name, (mean, deviation) in how["moments"].items()]])
assert "fairbench" not in sys.modules
print(encoder(x)[0].tolist())
"""


def test_plain_pytorch_loads_the_exported_encoder(compared, fairbench, tmp_path):
    out, table, _ = compared
    table[:1].to_csv(tmp_path / "one.csv", index=False)
    files = ("--out", tmp_path / "z.csv", "--export", tmp_path / "fades.pt2")
    fairbench("transform", run_of(out, "fades"), tmp_path / "one.csv", *files)
    row = table[:1].assign(joined=(table.joined - pd.Timestamp(0)).dt.days).iloc[0].to_json()
    printed = subprocess.check_output([sys.executable, "-c", PLAIN_TORCH, tmp_path / "fades.pt2", row])
    np.testing.assert_allclose(json.loads(printed), pd.read_csv(tmp_path / "z.csv").iloc[0], atol=1e-5)


def test_audit_tells_codes_that_leak_from_codes_that_do_not(fairbench, in_process, tmp_path):
    rows, leakage = people(1500), []
    for name, columns in {"leaky": ["score", "height"], "clean": ["score", "age"]}.items():
        codes = rows[["id", "city", "sex", "hired"]].assign(embedding=rows[columns].to_numpy().tolist())
        codes.to_parquet(tmp_path / f"{name}.parquet")
        options = ("--target=hired", "--sensitive=sex", "--out", tmp_path / "out")
        printed = " ".join(fairbench("audit", tmp_path / f"{name}.parquet", *options).split())
        (figure,) = pd.read_csv(tmp_path / "out" / "results.csv").leakage.dropna()
        assert f"AUC of {figure:.2f}" in printed
        assert "city left out not numbers" in printed
        leakage.append(figure)
    assert leakage[0] > 0.85
    assert leakage[1] < 0.6


def test_a_table_of_image_paths_is_compared_and_transformed(fairbench, in_process, tmp_path):
    rows = people(120)[["age", "sex", "hired"]].assign(photo=[f"photos\\{i}.png" for i in range(120)])
    (tmp_path / "photos").mkdir()
    generator = np.random.default_rng(0)
    for index in range(1, 120):
        Image.fromarray(generator.integers(255, size=(20, 30, 3), dtype=np.uint8)).save(
            tmp_path / f"photos/{index}.png"
        )
    (tmp_path / "photos" / "1.png").write_text("broken")
    rows.to_csv(tmp_path / "labels.csv", index=False)
    options = ("--target=hired", "--sensitive=sex", "--transfer=age>50", "--methods=erm", BRIEF)
    printed = fairbench("compare", tmp_path / "labels.csv", *options, "--out", tmp_path / "out")
    for text in ("Left out 1 row(s): no image file", "1 unreadable", "the only input", "age>50"):
        assert text in printed
    run = run_of(tmp_path / "out", "erm")
    assert "2 row(s) are empty" in fairbench(
        "transform", run, tmp_path / "labels.csv", "--out", tmp_path / "a.csv"
    )
    fairbench(
        "transform", run, tmp_path / "photos", "--out", tmp_path / "b.csv", "--export", tmp_path / "e.pt2"
    )
    listed, found = pd.read_csv(tmp_path / "a.csv"), pd.read_csv(tmp_path / "b.csv", index_col="file")
    assert listed.z_0.isna().tolist() == [True, True] + [False] * 118
    assert listed.iloc[7].tolist() == pytest.approx(found.loc["7.png"].tolist(), abs=1e-5)


def test_a_checkpoint_of_celeba_is_probed_for_another_attribute(fairbench, tmp_path):
    fairbench(
        "fit",
        "--config=configs/celeba/erm.yaml",
        "--trainer.max_steps=2",
        f"--trainer.default_root_dir={tmp_path}",
    )
    (run,) = tmp_path.glob("celeba/erm/*")
    printed = fairbench(
        "test", "--config", run / "config.yaml", "--ckpt_path", run / "last.ckpt", "--data.transfer=[Young]"
    )
    assert "Young: " in printed


def test_a_method_in_a_file_of_its_own_is_a_row_of_table1(fairbench, in_process, tmp_path):
    command = ("reproduce", "table1", "--datasets=utkface", "--seeds=1", "--out", tmp_path, BRIEF)
    fairbench(*command, "--methods=erm")
    table = fairbench(*command, "--methods=docs.laftr.LAFTR")
    assert table.index("laftr †") < table.index("erm  ")
    assert pd.read_csv(tmp_path / "results.csv").backbone.tolist() == ["pooled", "pooled"]


def test_fades_plus_follows_the_goal_and_exports_its_decision(fairbench, in_process, tmp_path):
    people(300).to_csv(tmp_path / "t.csv", index=False)
    task = ("--target=hired", "--sensitive=sex", "--goal=dp", "--methods=fades-plus")
    fairbench("compare", tmp_path / "t.csv", *task, BRIEF, "--out", tmp_path)
    run = run_of(tmp_path, "fades-plus")
    assert yaml.safe_load((run / "config.yaml").read_text())["model"]["init_args"]["parity"]
    fairbench("transform", run, "--export", tmp_path / "encoder.pt2")
    inputs = Run("test", ["--config", str(run / "config.yaml")]).method.backbone.inputs
    z = torch.export.load(tmp_path / "encoder.pt2").module()(torch.randn(5, inputs))
    assert z.shape == (5, 10)
    assert z[:, :2].sort().values.tolist() == [[0, 1]] * 5
