import gc
import os
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

from fairbench.cli.main import main
from tests import miniature
from tests.planted import run_jobs_here, shorten_probe

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # Or collecting would take a twentieth of the tests' time.


@pytest.fixture(scope="session", autouse=True)
def data_root(tmp_path_factory):
    """Every dataset in miniature, in place of the user's own data and cache."""
    root = tmp_path_factory.mktemp("data")
    miniature.write_all(root)
    torch.set_num_threads(1)
    os.environ.update(
        FAIRBENCH_DATA=str(root),
        FAIRBENCH_CACHE=str(tmp_path_factory.mktemp("cache")),
        OMP_NUM_THREADS="1",
        PYTHONPATH=str(Path(__file__).parents[1]),
    )
    if not os.environ.get("FAIRBENCH_TEST_GPU"):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return root


@pytest.fixture
def fairbench(capsys):
    """Runs the command in this process, checks its exit status, and returns what it printed."""

    def run(*args, status=0):
        capsys.readouterr()
        code = main([str(arg) for arg in args])
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed.out if status == 0 else printed.err

    return run


@pytest.fixture
def in_process(monkeypatch):
    run_jobs_here(monkeypatch)


@pytest.fixture
def no_download(monkeypatch):
    """A pretrained encoder keeps its random weights."""
    monkeypatch.setattr("fairbench.nn.pretrained.Pretrained.fetch", lambda _: None)


@pytest.fixture
def short_probe(monkeypatch):
    shorten_probe(monkeypatch)


@pytest.fixture
def no_plots(monkeypatch):
    """They take seconds, and tests/report draws them."""
    for slow in ("column_pictures", "search_pictures", "weight_pictures"):
        monkeypatch.setattr(f"fairbench.report.page.{slow}", lambda _: [])
    monkeypatch.setattr("fairbench.report.front_plots.trade_offs", lambda *_: None)
