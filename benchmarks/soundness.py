"""Does `compare --certify` keep its promise? `python -m benchmarks.soundness TRIALS`.

Each trial draws a table from a population of 64 kinds of row, and takes it through the whole command. The
pick then encodes all 64, which gives the true distance between the groups.
"""

import contextlib
import io
import itertools
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairbench.cli.main import main
from fairbench.report.layout import Cell, Table
from fairbench.report.tables import short
from fairbench.results.account import Account
from fairbench.results.store import RESULTS, write_csv

OUT = Path("runs/soundness")
LIMIT, ROWS = 0.25, 6000
KINDS = pd.DataFrame(itertools.product(range(8), repeat=2), columns=["a", "b"])


def trial(seed: int, folder: Path) -> dict[str, Any]:
    """Two groups or three, by turns. `b` follows the group, and y follows both columns."""
    generator, groups = np.random.default_rng(seed), 2 + seed % 2
    chances = np.exp(
        np.outer(np.linspace(-0.25, 0.25, groups), KINDS["b"]) + generator.normal(0, 0.1, (groups, 64))
    )
    chances /= chances.sum(1, keepdims=True)
    s = generator.integers(groups, size=ROWS * (groups - 1))
    rows = KINDS.iloc[(generator.random((len(s), 1)) > chances.cumsum(1)[s]).sum(1)]
    y = rows["a"] + rows["b"] + generator.normal(0, 1.5, len(s)) > 7
    rows.assign(s=s, y=y).to_csv(folder / "t.csv", index=False)
    KINDS.to_csv(folder / "kinds.csv", index=False)

    task = ["--target=y", "--sensitive=s", "--unit=none", f"--certify={LIMIT}", "--trials=6"]
    brief = ["--methods=fair-score", "--set=trainer.max_steps=10", "--jobs=1", f"--out={folder / 'out'}"]
    with contextlib.redirect_stdout(io.StringIO()):
        assert main(["compare", str(folder / "t.csv"), *task, *brief]) == 0
        certificate = Account.read(folder / "out").certificate
        outcome = {"seed": seed, "groups": groups, "candidates": len(certificate["candidates"])}
        if not certificate["passed"]:
            return outcome
        assert (
            main(["transform", str(folder / "out"), str(folder / "kinds.csv"), f"--out={folder / 'z.csv'}"])
            == 0
        )
    shares = pd.DataFrame(chances.T).groupby(pd.read_csv(folder / "z.csv")["z_0"]).sum().to_numpy()
    distance = max(abs(one - other).sum() / 2 for one, other in itertools.combinations(shares.T, 2))
    pick = certificate["candidates"][certificate["passed"] - 1]
    return outcome | {"certified_dp": pick["certified_dp"], "true_distance": distance}


def table(results: pd.DataFrame) -> Table:
    rows = []
    for groups, own in results.groupby("groups"):
        picked, true = own.dropna(subset="true_distance"), own["true_distance"]
        counts = (groups, len(own), len(picked), (true > LIMIT).sum(), (true > own["certified_dp"]).sum())
        rows.append([*(Cell(str(count)) for count in counts), Cell(short(true.max()))])
    heading = [
        "Groups",
        "Trials",
        "With a pick",
        "Over the limit",
        "Over its own bound",
        "Largest true distance",
    ]
    return Table(f"compare --certify {LIMIT}", heading, [rows])


if __name__ == "__main__":
    import pytest

    from fairbench.experiments.command import Command
    from tests.planted import run_jobs_here

    outcomes = []
    with pytest.MonkeyPatch.context() as patch:
        run_jobs_here(patch)
        patch.setattr(Command, "conclude", lambda *_: None)  # The report chooses nothing, and takes seconds.
        for number in range(int(sys.argv[1])):
            with tempfile.TemporaryDirectory() as name:
                outcomes.append(trial(number, Path(name)))
            write_csv(pd.DataFrame(outcomes), OUT / RESULTS)
