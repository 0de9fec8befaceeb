"""The rehearsal of `make gpu-check`."""

import time

import pandas as pd

from benchmarks import gpu_check, publish
from benchmarks.gpu_check import Check, Checker


def test_the_rehearsal_takes_every_part_and_its_record_fills_the_speed_page(
    in_process, short_probe, tmp_path
):
    out = tmp_path / "gpu-check"
    checks = {check.work: check for check in gpu_check.check(out, rehearse=True)}
    assert checks.pop("Adult's metrics on two cards").status == "skipped"
    assert [check for check in checks.values() if check.status != "ok"] == []
    assert sum(check.ours_s is not None for check in checks.values()) == 7
    ((page, mark, text),) = publish.passages(out)
    assert "images a second" in text
    assert publish.marked(mark).search((publish.ROOT / page).read_text("utf-8"))


def test_a_part_that_fails_or_hangs_costs_no_record(tmp_path, monkeypatch):
    def hang():
        assert len(pd.read_csv(tmp_path / "checks.csv")) == 2
        time.sleep(60)

    parts = {"one": (lambda: Check(""), 9), "two": (lambda: 1 / 0, 9), "three": (hang, 9)}
    monkeypatch.setattr(Checker, "parts", lambda self: parts)
    gpu_check.check(tmp_path, rehearse=True, seconds=2)
    assert pd.read_csv(tmp_path / "checks.csv").status.tolist() == ["ok", "failed", "out of time"]

    parts["two"] = parts["one"]
    assert len(gpu_check.check(tmp_path, rehearse=True, only="tw")) == 1
    assert pd.read_csv(tmp_path / "checks.csv").status.tolist() == ["ok", "ok", "out of time"]


def test_metrics_outside_seed_noise_differ(tmp_path, monkeypatch):
    def runs(self, dataset, seeds, flags, devices=1):
        eod = 0.3 if "--compile=true" in flags else 0.1
        return pd.DataFrame({"acc": 0.8, "dp": 0.1, "eod": [eod - 0.01, eod, eod + 0.01]})

    monkeypatch.setattr(Checker, "runs", runs)
    checker = Checker(tmp_path, rehearse=True)
    assert [checker.same_metrics([flag]).status for flag in ("--resident=true", "--compile=true")] == [
        "ok",
        "differs",
    ]
