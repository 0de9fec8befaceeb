"""Every shipped config passes `fit` and `test`: on the real Adult, and on miniature image files."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from fairlearn.metrics import (
    demographic_parity_difference,
    false_positive_rate_difference,
    true_positive_rate_difference,
)

from fairbench.catalog import entries
from fairbench.execution.run import Run
from fairbench.results.store import headline
from tests.methods.test_contract import all_losses
from tests.shipped import RECIPES, paths_of

pytestmark = pytest.mark.usefixtures("short_probe")


def has_its_turn(recipe, photographs=("celeba", "utkface", "dogs_cats")):
    """The sets of photographs share their networks, so each method takes one of them."""
    turn = photographs[list(entries.methods()).index(recipe.method.name) % len(photographs)]
    return recipe.dataset.name == turn or recipe.dataset.name not in photographs


@pytest.mark.parametrize(
    "config", [Path(path) for path in paths_of("quick") if has_its_turn(RECIPES[path])], ids=str
)
def test_fit_then_test(config, fairbench, tmp_path):
    brief = ("--trainer.max_steps=3", "--trainer.enable_progress_bar=false")
    printed = fairbench("fit", "--config", config, f"--trainer.default_root_dir={tmp_path}", *brief)
    (folder,) = (tmp_path / config.parent.name / config.stem).iterdir()
    assert "test/" not in printed
    recorded = json.loads((folder / "metrics.json").read_text())["test"]

    printed = fairbench("test", "--config", folder / "config.yaml", "--ckpt_path", folder / "last.ckpt")
    assert headline(recorded, "test/") in printed
    assert {path.name for path in folder.glob("[!.]*")} == {
        *("config.yaml", "last.ckpt", "metrics.json", "predictions.csv", "classifier.pt")
    }
    rows = pd.read_csv(folder / "predictions.csv")
    assert list(rows)[:5] == ["y", "s", "prediction", "score_0", "score_1"]
    assert recorded["acc"] == pytest.approx((rows.y == rows.prediction).mean())
    if config.parent.name == "cmnist":
        assert 0 <= recorded["digit_acc"] <= 1
        return
    for key, gap in (
        ("dp", demographic_parity_difference),
        ("tpr_gap", true_positive_rate_difference),
        ("fpr_gap", false_positive_rate_difference),
    ):
        assert recorded[key] == pytest.approx(gap(rows.y, rows.prediction, sensitive_features=rows.s))


@pytest.mark.parametrize(
    "config",
    [path for path in paths_of("paper") if RECIPES[path].method.trains and has_its_turn(RECIPES[path])],
)
def test_the_paper_networks_take_a_step(config):
    run = Run("fit", ["--config", str(config), "--model.decoder_scale=0.1"])
    batch = run.data.splits.train.batch(slice(2))
    loss = sum(all_losses(run.method, batch).values())
    loss.backward()
    assert (batch.x.shape[-1], run.method.backbone.name) == (128, "pretrained")
    assert all(parameter.grad.isfinite().all() for parameter in run.method.parameters())


def test_a_paper_config_passes_fit_with_its_figures(fairbench, no_download, tmp_path):
    small = ("--data.image_size=32", "--data.batch_size=4", "--trainer.max_steps=1", "--figures=true")
    fairbench(
        "fit", "--config=configs/celeba/paper/fades.yaml", f"--trainer.default_root_dir={tmp_path}", *small
    )
    assert {path.stem for path in tmp_path.rglob("figures/*")} == {
        "counterfactuals",
        "interpolation",
        "tsne",
        "codes",
    }


@pytest.mark.parametrize(
    "folder", sorted({Path(path).parent for path in paths_of("quick") + paths_of("paper")}), ids=str
)
def test_a_column_shares_its_data_backbone_and_training_cap(folder):
    """Before each cell's search, which may change them within a space that the column shares."""
    column = [replace(one, on_cell=False) for path, one in RECIPES.items() if Path(path).parent == folder]
    configs = {one.method.name: one.config() for one in column}
    fades = configs["fades"]
    for method, config in configs.items():
        assert config["data"] == fades["data"]
        if entries.method(method).trains:
            assert config.get("trainer") == fades.get("trainer")
            for key in (
                "backbone",
                "hidden",
                "bins",
                "kernel_lr",
                "squared_share",
                *["latents"] * (method != "fairdisco"),
            ):
                assert config["model"].get("init_args", {}).get(key) == fades["model"]["init_args"].get(key)
    ablated = fades["model"]["init_args"] | {"cmi_weight": 0, "tc_weight": 0}
    assert configs["fades-ablated"]["model"]["init_args"] == ablated


@pytest.mark.parametrize("config", paths_of("null-sampling/paper"))
def test_the_pixel_flow_passes_fit(config, fairbench, tmp_path):
    small = ("--model.depth=1", "--model.flow_hidden=8", "--model.head_hidden=[8]", "--model.adversaries=2")
    brief = ("--trainer.max_steps=2", "--score_test=false", f"--trainer.default_root_dir={tmp_path}")
    printed = fairbench("fit", "--config", config, *small, *brief)
    assert "val/leakage" in printed
    (record,) = tmp_path.rglob("metrics.json")
    assert json.loads(record.read_text())["model"]["caveat"] == "Its flow reads pixels."
