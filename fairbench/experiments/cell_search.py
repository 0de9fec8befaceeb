"""`fairbench tune --published`: a search for each cell of the papers' tables. It scores no test row."""

import json
import math
import random
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairbench.catalog.cards import Range, Settings
from fairbench.experiments.sampling import ATTEMPTS, OPENING, WAVE, Sampler, at, rounded
from fairbench.experiments.search import Search
from fairbench.results.cells import TOLERANCES, merits, thresholds
from fairbench.results.ledger import Ledger
from fairbench.results.selection import Rule

LADDER = (1 / 8, 9 / 16, 3 / 8, 3 / 4)
"""The first trials' fairness weights, as places in its range. The first two have the usual release."""
STEPS = (1 / 6, -1 / 6)
"""From the best trial's fairness weight, as shares of its range."""
LEADERS_ON_TABLES = 3
"""So many trials get every seed where runs are cheap, and elsewhere one."""


@dataclass(frozen=True)
class CellSampler(Sampler):
    cell: tuple[str, str, str | None] = ("", "", None)
    """Its dataset, method and protocol."""

    def on_ladder(self, number: int) -> dict[str, Any] | None:
        """The usual settings at several weights, and then a Latin hypercube over the whole space."""
        if number >= OPENING:
            return None
        setting: dict[str, Any] = {}
        rung, rungs = number - len(LADDER), OPENING - len(LADDER)
        for name, values in self.space.items():
            if rung >= 0:
                place = (random.Random(f"{name} {self.seed}").sample(range(rungs), rungs)[rung] + 0.5) / rungs
                is_range = isinstance(values, Range)
                setting[name] = at(place, values) if is_range else values[int(place * len(values))]  # type: ignore[arg-type, index]
            elif not isinstance(values, Range):
                setting[name] = values[number // 2 % len(values) if name == "release" else 0]
            elif name == self.dial:
                setting[name] = at(LADDER[number], values)
        return setting

    def drawn(
        self, number: int, attempt: int, earlier: dict[int, Settings], results: pd.DataFrame
    ) -> dict[str, Any]:
        """The best trial with a higher or a lower fairness weight, or else crossed with one of the next best.

        A dozen trials in as many dimensions are too few for a model of the space.
        """
        draws, turn = random.Random(f"{self.seed} {number} {attempt}"), (number + attempt - OPENING) % WAVE
        ranked = list(merits(results, *self.cell).index) if len(results) else []
        if not ranked or attempt >= ATTEMPTS // 2:
            return {name: at(draws.random(), values) for name, values in self.ranges.items()} | {
                name: draws.choice(values) for name, values in self.choices.items()
            }
        best: dict[str, Any] = dict(earlier[ranked[0]])
        if turn < len(STEPS) and self.dial in self.ranges:
            bounds = self.ranges[self.dial]
            factor = (bounds.high / bounds.low) ** STEPS[turn]
            return best | {self.dial: rounded(best[self.dial] * factor, bounds)}
        other = earlier[ranked[(turn - len(STEPS) + 1) % len(ranked)]]
        for name, value in other.items():
            if name in self.ranges and name in best:
                best[name] = rounded(math.sqrt(best[name] * value), self.ranges[name])
            elif draws.random() < 0.5:
                best[name] = value
        return best


class CellSearch(Search):
    """It has the wide space, and the best trials so far get the next seed."""

    is_wide = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.cell = (*self.pair, self.recipe.protocol)
        if "leakage" not in thresholds(*self.cell):
            self.flags = [*self.flags, "--brief=true"]

    def sampler(self) -> Sampler:
        return CellSampler(self.space, self.recipe.method.dial, self.gaps, self.sampler_seed, self.cell)

    def leaders(self, means: pd.DataFrame, count: int) -> list[int]:
        return list(merits(means, *self.cell).index[:count])

    def promoted(self, means: pd.DataFrame) -> list[int]:
        return sorted(self.leaders(means, max(1, len(means) // 5))) or [0]

    def wanted(self) -> Iterable[int]:
        return self.leaders(self.means, LEADERS_ON_TABLES if self.recipe.dataset.input == "table" else 1)

    def record(self, ledger: Ledger) -> pd.DataFrame:
        """Its rows of `trials.csv`. A trial that was pruned has the figures of its short run."""
        pruned = dict.fromkeys(self.settings.keys() - set(self.means.index), 1)
        short = [self.means_of(ledger, self.keys(pruned, self.first_length))] if pruned else []
        means = pd.concat([self.means.assign(length=1.0), *short]).sort_index()
        facts = {
            **dict(zip(("dataset", "method"), self.pair, strict=True)),
            "profile": self.recipe.profile,
            "setup": self.recipe.setup,
            "trial": [json.dumps(self.settings[number]) for number in means.index],
            "dial": self.recipe.method.dial,
        }
        figures = means[["weight", "seeds", "status", *TOLERANCES, "dp"]].round(5)
        return (
            pd.DataFrame(facts, means.index)
            .join(figures)
            .assign(
                length=means["length"].fillna(self.first_length),
                eligible=Rule().eligible(means),
                chosen=means.index.isin(self.leaders(self.means, 1)),
            )
        )
