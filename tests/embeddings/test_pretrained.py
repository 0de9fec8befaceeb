"""Text and images as pretrained features. The models are tiny ones with random weights, in folders."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from fairbench.data.own import Table
from fairbench.data.pretrained import models
from fairbench.data.reading.task import Request
from fairbench.errors import FairbenchError
from tests.people import people, task_from

pytestmark = pytest.mark.usefixtures("short_probe")

TASK = ("--target=hired", "--sensitive=sex", "--methods=erm", "--set=trainer.max_steps=150")
WORDS = ["good", "poor", "she", "he", *(f"word{number}" for number in range(30))]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, in_process, no_plots):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAIRBENCH_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    from transformers import BertConfig, BertModel, BertTokenizer

    path, tokens = tmp_path_factory.mktemp("bert"), ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained(path)
    BertTokenizer({token: number for number, token in enumerate(tokens)}).save_pretrained(path)
    return path


@pytest.fixture
def vit(tmp_path):
    import timm
    from timm.models._hub import save_for_hf

    torch.manual_seed(0)
    save_for_hf(timm.create_model("test_vit"), tmp_path / "vit", safe_serialization=True)
    return tmp_path / "vit"


def with_notes():
    table, generator = people()[["age", "sex", "hired"]], np.random.default_rng(0)
    verdicts = table.hired.map({"yes": "good good", "no": "poor poor"})
    return table.assign(note=[" ".join([verdict, *generator.choice(WORDS[4:], 4)]) for verdict in verdicts])


def test_text_stands_beside_other_columns_and_new_rows_get_the_runs_predictions(bert, fairbench, monkeypatch):
    table = with_notes()
    table.to_csv("t.csv", index=False)
    printed = fairbench("compare", "t.csv", *TASK, "--text=note", f"--pretrained={bert}", "--out=out")
    assert f"24 features of {bert}@" in printed
    (result,) = pd.read_csv("out/results.csv").itertuples()
    assert result.acc > 0.9
    run = Path("out", result.run)
    name = json.loads((run / "metrics.json").read_text())["data"]["pretrained"]
    data = Table(Request("t.csv", "hired", ["sex"], text=["note"], pretrained=name))
    assert data.description.inputs == 25

    new = table.iloc[data.places[2]][["note", "age"]]
    new.assign(note=new.note.str.replace(" ", " \r\n")).to_csv("new.csv", index=False)
    with monkeypatch.context() as patch:  # Their features are known.
        patch.setattr(models, "text_model", None)
        fairbench("predict", "out", "new.csv", "--out=p.csv")
    assert list(pd.read_csv("p.csv").score) == pytest.approx(
        list(pd.read_csv(run / "predictions.csv").score_1), 1e-5
    )

    pd.DataFrame({"note": ["good good he", "", "poor poor she"], "age": 40}).to_csv("new.csv", index=False)
    fairbench("predict", "out", "new.csv", "--out=p.csv")
    assert list(pd.read_csv("p.csv").prediction[::2]) == ["yes", "no"]


def test_images_become_a_table_and_unreadable_ones_are_counted(vit, fairbench):
    table, generator = people(150)[["sex", "hired"]], np.random.default_rng(0)
    Path("images").mkdir()
    for row in table.itertuples():
        colour = np.array([200 * (row.hired == "yes"), 200 * (row.sex == "Male"), 100])
        colour = colour + generator.integers(50, size=(8, 8, 3))
        Image.fromarray(colour.astype(np.uint8)).save(f"images/{row.Index:03}.png")
    Path("images/000.png").write_text("no image")
    shutil.copy("images/002.png", "images/001.png")
    table.assign(file=[f"images/{row:03}.png" for row in table.index]).to_csv("t.csv", index=False)

    model = (f"--pretrained={vit}", "--pretrained-size=32")
    printed = fairbench("compare", "t.csv", *TASK, *model, "--methods=boosting", "--out=out")
    assert "Left out 1 row(s): no readable image" in printed
    assert "148 units in 149 rows" in printed
    fairbench("predict", "out", "images", "--out=p.csv")
    predicted = pd.read_csv("p.csv").prediction
    assert pd.isna(predicted[0])
    assert (predicted == table.hired).mean() > 0.9

    fairbench("erase", "t.csv", "--sensitive=sex", *model, "--out=eraser")
    fairbench("transform", "eraser", "t.csv", "--out=z.csv")
    assert pd.read_csv("z.csv").notna().sum(axis=1).tolist() == [0] + [64] * 149

    (vit / "README.md").write_text("changed")
    Image.new("RGB", (8, 8)).save("images/new.png")
    assert "no longer the one" in fairbench("predict", "out", "images", "--out=p.csv", status=1)


def test_free_text_that_would_be_dropped_gets_a_hint(tmp_path):
    hint = "'note' looks like free text. To use it, give --text note."
    assert hint in task_from(with_notes(), tmp_path).warnings()
    with pytest.raises(FairbenchError, match=hint):
        task_from(with_notes().drop(columns="age"), tmp_path)


def test_what_is_missing_is_named_with_its_remedy(bert, vit, tmp_path, monkeypatch):
    def refused(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refused)
    for options, remedy in (
        ({"text": ["note"]}, "all-MiniLM-L6-v2' cannot be loaded.*give a folder"),
        ({"text": ["note"], "pretrained": "./absent"}, "no folder with a model"),
        ({"text": ["note"], "pretrained": str(vit)}, "needs a model of text alone"),
        ({"text": ["sex"], "pretrained": str(bert)}, "as well as a label"),
        ({"pretrained": str(vit)}, "needs --text COL, or a column of image paths"),
    ):
        with pytest.raises(FairbenchError, match=remedy):
            task_from(with_notes(), tmp_path, **options)
    monkeypatch.setattr(models, "find_spec", lambda _: None)
    with pytest.raises(FairbenchError, match="pip install 'sentence-transformers"):
        task_from(with_notes(), tmp_path, text=["note"], pretrained=str(bert))


def test_code_that_comes_with_a_model_is_not_run(bert, tmp_path):
    shutil.copytree(bert, "model")
    Path("model/own.py").write_text("open('ran', 'w').close()\nclass Own: ...")
    Path("model/modules.json").write_text(
        json.dumps([{"idx": 0, "name": "0", "path": "", "type": "own.Own"}])
    )
    with pytest.raises(FairbenchError, match="cannot be loaded"):
        task_from(with_notes(), tmp_path, text=["note"], pretrained="model")
    assert not Path("ran").exists()
