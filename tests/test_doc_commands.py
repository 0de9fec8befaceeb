"""Every command in the README and the docs works as written."""

import importlib
import re
import shlex
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from fairbench.cli.main import LIGHTNING, build_parser
from fairbench.execution.run import Run
from fairbench.experiments.tables import plan
from tests.embeddings.test_eraser import embedded
from tests.people import people
from tests.planted import fit_args, run_jobs_here

ROOT = Path(__file__).parents[1]
BRIEF = ("--trainer.max_steps=3", "--trainer.enable_progress_bar=false")
OWN_TESTS = (
    "own-data.md",
    "adding-a-method.md",
    "deploying.md",
    "erasure.md",
    "tuning.md",
    "certificates.md",
)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if page.name not in OWN_TESTS]


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


def commands(page):
    """Each line's words, without its comment and the variables that it sets."""
    for line in blocks(page, "sh").replace("\\\n", "").splitlines():
        yield shlex.split(re.sub(r"^(\w+=\S+ )+", "", line), comments=True)


def run_page(page, fairbench, more=None):
    """For three steps a run. Commands that need GPUs or a cluster are parsed, and tests/distributed runs
    their like; so it does for wandb's own commands. `more` has options that shorten a subcommand.
    """
    run = "RUN"
    for program, *args in commands(page):
        if program == "make":
            recipe = subprocess.check_output(["make", "--dry-run", "-C", ROOT, *args], text=True)
            if not (found := re.search(r"/fairbench (.*)", recipe)):
                continue
            program, args = "fairbench", shlex.split(found[1])
        args = [re.sub(r"^RUN\b", run, arg) for arg in args]
        if program == "python":
            importlib.import_module(args[1])
        elif program != "fairbench":
            assert program in ("source", "pip", "wandb")
        elif "--trainer.devices" in args:
            Run(args[0], args[1:])
        elif "--slurm" in args:
            build_parser().parse_args(args)
        elif "--model.help" in args or "--print_config" in args:
            with pytest.raises(SystemExit, match="0"):
                fairbench(*args)
        else:
            printed = fairbench(*args, *BRIEF * (args[0] in LIGHTNING), *(more or {}).get(args[0], ()))
            run = printed.split(": ")[-1].strip() if args[0] == "fit" else run


@pytest.fixture
def briefly(tmp_path, monkeypatch, short_probe, no_plots):
    """A folder with the docs' people in it. Call it with the most runs of a command to carry out."""
    monkeypatch.chdir(tmp_path)
    for name in ("people.csv", "new-people.csv"):
        people(1000).to_csv(name, index=False)

    return lambda most, *flags: run_jobs_here(monkeypatch, most, (*BRIEF, *flags))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands(page, fairbench, briefly):
    briefly(1, "--figures=false", "--trainer.max_steps=40", "--data.batch_size=16")
    Path("docs").symlink_to(ROOT / "docs")
    brief = {
        "compare": ["--methods=erm", "--trials=1"],
        "tune": ["--datasets=compas", "--methods=docs/laftr.py", "--trials=1", "--seeds=1"],
    }
    run_page(page, fairbench, brief)


@pytest.mark.parametrize("name", ["lightning.md", "adding-a-method.md"])
def test_a_pages_python(name):
    names = {}
    exec(blocks(ROOT / "docs" / name, "python"), names)
    assert {"x", "card"} & names.keys()


def test_the_pages_yaml_files(tmp_path, briefly):
    config, column = tmp_path / "config.yaml", tmp_path / "column.yaml"
    config.write_text(blocks(ROOT / "docs" / "configs.md", "yaml"))
    table, own = re.findall(
        r"```yaml\n(.*?)```", (ROOT / "docs/adding-a-dataset.md").read_text("utf-8"), re.DOTALL
    )
    column.write_text(own)
    Path("staff.yaml").write_text(table)
    Path("small.yaml").write_text(blocks(ROOT / "docs" / "adding-a-method.md", "yaml"))
    ((job,), _) = plan("table1", "quick", ["staff.yaml"], ["small.yaml"], 1)
    run = Run("fit", list(job.args))
    assert (run.name, run.method.latents, "height" in run.data.task.inputs) == ("small", 8, False)
    assert Run("fit", [f"--config={config}"]).method.cmi_weight == 300
    ((job,), _) = plan("table1", "quick", [str(column)], ["fades"], 1)
    run = Run("fit", list(job.args))
    assert (run.method.cmi_weight, run.data.noise) == (1000, 0.3)


def test_the_page_on_own_data(fairbench, briefly):
    briefly(None)
    page = ROOT / "docs" / "own-data.md"
    run_page(page, fairbench, {"compare": ["--trials=1"]})
    assert len(pd.read_csv("runs/people/results.csv")) == 19
    names = {}
    exec(blocks(page, "python"), names)
    assert list(names["preparation"]["categories"]) == ["city"]
    assert names["model"].score(names["X"], names["people"].hired) > 0.8


def test_the_guide_goes_from_a_csv_to_predictions(fairbench, briefly):
    briefly(None, "--trainer.max_steps=40")
    page = ROOT / "docs" / "deploying.md"
    run_page(page, fairbench, {"compare": ["--methods=fair-score,boosting", "--trials=2"]})
    assert (pd.read_csv("predictions.csv").prediction == people(1000).hired).mean() > 0.8
    assert "With 95% confidence" in Path("runs/certified/report.html").read_text("utf-8")
    names = {}
    exec(blocks(page, "python"), names)
    assert (names["decisions"] == names["people"].hired).mean() > 0.8


def test_the_pages_on_tuning_and_on_erasing(fairbench, briefly):
    briefly(None)
    run_page(
        ROOT / "docs" / "tuning.md", fairbench, {"tune": ["--trials=1", "--seeds=1", "--datasets=compas"]}
    )
    assert set(pd.read_csv("runs/tune/fronts.csv").method) == {"fades", "laftr", "boosting"}
    rows, names = embedded(700), {}
    pd.DataFrame(rows.z).add_prefix("e").assign(group=rows.s).to_parquet("embeddings.parquet")
    run_page(ROOT / "docs" / "erasure.md", fairbench)
    exec(blocks(ROOT / "docs" / "erasure.md", "python"), names)
    assert (pd.read_parquet("erased.parquet").shape, names["erased"].shape) == ((700, 12), (200, 12))


def test_the_example_joins_table1_and_reruns_when_changed(fairbench, briefly, tmp_path):
    briefly(None)
    Path("docs").symlink_to(ROOT / "docs")
    run_page(
        ROOT / "docs" / "adding-a-method.md",
        fairbench,
        {"tune": ["--trials=1", "--seeds=1", "--datasets=compas"]},
    )
    assert "| own-laftr † |" in (tmp_path / "runs/table1/table.md").read_text("utf-8")
    source = (ROOT / "docs" / "laftr.py").read_text("utf-8")
    assert len(source.splitlines()) < 40
    for ending in ("", "", "# changed"):
        (tmp_path / "edited.py").write_text(source + ending)
        fairbench("fit", *fit_args("runs", "edited.LAFTR"))
    assert len(list(tmp_path.glob("runs/planted/edited-laftr/*/metrics.json"))) == 2
