"""One run on several CPU processes."""

import json
import os
import socket
import subprocess
import sys

import pandas as pd
import pytest
import torch

from tests.distributed.gradients import record
from tests.planted import fit_args

FAIRBENCH = [sys.executable, "-m", "fairbench"]


def test_two_processes_compute_the_gradient_of_one_for_every_term_of_every_method(tmp_path):
    record(tmp_path, 1)
    subprocess.run(
        [sys.executable, "-m", "tests.distributed.gradients", tmp_path, "2"], check=True, timeout=300
    )
    alone, first, second = (torch.load(tmp_path / f"rank{name}.pt") for name in ("0of1", "0of2", "1of2"))
    assert len(alone["fades"]["gradients"]) == 11
    for method, expected in alone.items():
        assert first[method]["gradients"].keys() == expected["gradients"].keys()
        for term, gradient in expected["gradients"].items():
            error = (first[method]["gradients"][term] - gradient).norm() / gradient.norm()
            assert error < 1e-5, (method, term)
    torch.testing.assert_close(first, second, atol=0, rtol=0)


def test_a_checkpoint_scores_the_same_on_1_and_3_processes(fairbench, tmp_path):
    fairbench("fit", *fit_args(tmp_path, "FairDisCo"))
    (folder,) = tmp_path.glob("planted/fairdisco/*")
    assert json.loads((folder / "metrics.json").read_text())["data"]["test_rows"] == 121
    test = ["test", "--config", folder / "config.yaml", "--ckpt_path", folder / "last.ckpt"]
    alone = fairbench(*test)
    printed = subprocess.check_output([*FAIRBENCH, *test, "--trainer.devices=3"], text=True, timeout=300)
    assert printed.endswith(alone)
    assert printed.count("test/acc") == 1


def test_two_nodes_on_loopback_write_one_run_like_that_of_one_process(fairbench, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    nodes = [
        subprocess.Popen(
            [
                *FAIRBENCH,
                "fit",
                *fit_args(tmp_path / "two", "FADES", "--brief=true"),
                "--trainer.num_nodes=2",
                "--trainer.strategy=ddp",
            ],
            env=os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "NODE_RANK": str(rank)},
        )
        for rank in (0, 1)
    ]
    try:
        assert [node.wait(300) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.kill()
    fairbench("fit", *fit_args(tmp_path / "one", "FADES", "--brief=true"))
    (one,), (two,) = (list(tmp_path.glob(f"{name}/**/metrics.json")) for name in ("one", "two"))
    assert one.parent.name == two.parent.name
    one, two = json.loads(one.read_text()), json.loads(two.read_text())
    assert two["devices"] == 2
    assert two["history"][-1] == pytest.approx(one["history"][-1], abs=1e-3)


def test_reproduce_gives_each_run_several_processes(fairbench, tmp_path):
    command = ("reproduce", "table1", "--datasets=utkface", "--methods=leace", "--seeds=1", "--devices=2")
    fairbench(*command, "--set=trainer.max_steps=3", "--out", tmp_path)
    assert pd.read_csv(tmp_path / "results.csv").devices.tolist() == [2]
