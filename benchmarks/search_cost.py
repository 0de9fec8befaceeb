"""`tune` against a random search, on Adult: `python -m benchmarks.search_cost`.

The random search has the same space, and gives every trial every seed. Both choose by the same rule, and are
then scored on the test rows. Each repeat draws other settings. The fronts are those of EOD and DP, and no
attacker runs, so that the time is mostly training.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from fairbench.catalog import entries
from fairbench.catalog.datasets import dataset
from fairbench.catalog.recipes import Recipe
from fairbench.cli.terminal import Terminal
from fairbench.experiments.command import Command
from fairbench.experiments.sampling import Sampler
from fairbench.experiments.search import Search
from fairbench.experiments.searching import Searching
from fairbench.report.layout import Cell, Table
from fairbench.results.fronts import Scores, trial_means
from fairbench.results.ledger import Key, Ledger
from fairbench.results.store import RESULTS, write_csv

OUT = Path("runs/search-cost")
METHOD, REPEATS, SEEDS, TRIALS, RANDOM_TRIALS = "hsic", 3, 3, 16, 30


class RandomSearch(Search):
    def rounds(self, ledger: Ledger) -> Iterator[list[Key]]:
        sampler = Sampler(self.space, None, self.gaps, 100 + self.sampler_seed)
        self.settings = {
            number: sampler.drawn(number, 0, {}, pd.DataFrame()) for number in range(self.trials)
        }
        yield (keys := self.keys(dict.fromkeys(self.settings, self.seeds)))
        self.means = trial_means(ledger.frame(keys))


def repeat(number: int, command: Command) -> Iterator[dict[str, Any]]:
    recipe, sides = Recipe(dataset("adult"), entries.method(METHOD)), {}
    with command.runner() as runner:
        for name, kind, trials in (("ours", Search, TRIALS), ("random", RandomSearch, RANDOM_TRIALS)):
            search, ledger = (
                kind("tune", recipe, trials, SEEDS, ["--brief=true"], ("eod", "dp"), sampler_seed=number),
                Ledger(OUT / f"{name}{number}"),
            )
            searching = Searching([search], ledger, runner, OUT, command.screen.say)
            searching.choose()
            searched = ledger.frame()
            searching.score()
            sides[name] = list(search.points()), Scores(ledger.frame(), ledger.folder), searched
    costs = {
        f"{name}_{cost}": value
        for name, (*_, runs) in sides.items()
        for cost, value in (("runs", len(runs)), ("seconds", runs["seconds"].sum()))
    }
    for points in zip(sides["ours"][0], sides["random"][0], strict=True):
        row = {"repeat": number, "gap": points[0]["gap"], "limit": points[0]["limit"]} | costs
        found = {
            name: sides[name][1].estimates(point)["acc"]
            for name, point in zip(sides, points, strict=True)
            if point["number"] is not None
        }
        row |= {name: estimate.mean for name, estimate in found.items()}
        yield row | ({"margin": found["ours"].margin_from(found["random"])} if len(found) == 2 else {})


def table(results: pd.DataFrame) -> Table:
    rows = []
    for number, own in results.groupby("repeat"):
        first, theirs = own.iloc[0], own.dropna(subset="random")
        reached = theirs["ours"] >= theirs["random"] - theirs["margin"]
        texts = [
            str(number + 1),
            f"{first['ours_runs']} and {first['random_runs']}",
            f"{first['ours_seconds'] / first['random_seconds']:.0%}",
            f"{reached.sum()} of {len(theirs)}",
            str((own["ours"].notna() & own["random"].isna()).sum()),
            f"{(own['ours'] - own['random']).mean():+.4f}",
        ]
        rows.append(list(map(Cell, texts)))
    heading = [
        "Repeat",
        "Runs",
        "Time",
        "Its points reached",
        "Limits that only tune meets",
        "Mean accuracy gained",
    ]
    title = f"{entries.method_title(METHOD)} on Adult: {TRIALS} trials against {RANDOM_TRIALS} random ones"
    return Table(title, heading, [rows])


if __name__ == "__main__":
    command = Command(screen=Terminal())
    write_csv(
        pd.DataFrame(row for number in range(REPEATS) for row in repeat(number, command)), OUT / RESULTS
    )
