"""The settings of a search's trials. Each follows from its number and from earlier waves' results alone."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairbench.catalog.cards import Range, Settings, Space
from fairbench.results.selection import Rule

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

LADDER = (3 / 8, 3 / 4, 1, None, 9 / 16, 1 / 8)
"""The first trials' fairness weights, as places in its range. None is a weight of 0."""
SECOND_LADDER = (1 / 2, 7 / 8, 1 / 4, 11 / 16, 1)
"""Those of the next trials, which take the other choices, and spread evenly over the other ranges."""
OPENING = len(LADDER) + len(SECOND_LADDER)
WAVE = 5
"""The trials that are then drawn at once, however many run at a time."""
ATTEMPTS = 50
"""To draw a setting that is new."""


def waves(trials: int) -> Iterator[range]:
    starts = [0, *range(OPENING, trials, WAVE), trials]
    return itertools.starmap(range, itertools.pairwise(starts))


def at(place: float, bounds: Range) -> float:
    return rounded(bounds.low * (bounds.high / bounds.low) ** place, bounds)


def rounded(value: float, bounds: Range) -> float:
    return min(max(round(value) if bounds.whole else float(f"{value:.3g}"), bounds.low), bounds.high)


@dataclass(frozen=True)
class Sampler:
    space: Space
    dial: str | None
    gaps: Sequence[str]
    seed: int = 0

    @property
    def ranges(self) -> dict[str, Range]:
        return {name: values for name, values in self.space.items() if isinstance(values, Range)}

    @property
    def choices(self) -> dict[str, Sequence[Any]]:
        return {name: values for name, values in self.space.items() if not isinstance(values, Range)}

    def setting(self, number: int, earlier: dict[int, Settings], results: pd.DataFrame) -> Settings | None:
        """None once the space has no new setting.

        Args:
            earlier: The settings of all trials before it.
            results: The validation metrics of those of earlier waves.
        """
        if not self.ranges:  # A grid, whose first dimension changes fastest.
            names = list(self.choices)[::-1]
            grid = itertools.product(*map(self.choices.__getitem__, names))
            values = next(itertools.islice(grid, number, None), None)
            return None if values is None else dict(zip(names[::-1], values[::-1], strict=True))
        for attempt in range(ATTEMPTS):
            setting = None if attempt else self.on_ladder(number)
            setting = self.drawn(number, attempt, earlier, results) if setting is None else setting
            if setting not in earlier.values():
                return setting
        return None

    def on_ladder(self, number: int) -> dict[str, Any] | None:
        places, rung = (*LADDER, *SECOND_LADDER), number - len(LADDER)
        if number >= len(places):
            return None
        setting: dict[str, Any] = {}
        for name, values in self.space.items():
            if not isinstance(values, Range):
                others = values[1:] or values
                usual = values[number % len(values)] if name == self.dial else values[0]
                setting[name] = usual if rung < 0 or name == self.dial else others[rung % len(others)]
            elif name == self.dial:
                place = places[number]
                setting[name] = 0 if place is None and not values.whole else at(place or 0, values)
            elif rung >= 0:  # A Latin hypercube, since five random draws would leave gaps.
                order = random.Random(f"{name} {self.seed}").sample(
                    range(len(SECOND_LADDER)), len(SECOND_LADDER)
                )
                setting[name] = at((order[rung] + 0.5) / len(order), values)
        return setting

    def distributions(self) -> "dict[str, BaseDistribution]":
        """Choices go by their place in the list, since Optuna takes only plain values."""
        from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

        return {
            name: CategoricalDistribution(range(len(values)))
            if not isinstance(values, Range)
            else IntDistribution(int(values.low), int(values.high), log=True)
            if values.whole
            else FloatDistribution(values.low, values.high, log=True)
            for name, values in self.space.items()
        }

    def losses(self, number: int, results: pd.DataFrame) -> pd.DataFrame:
        """What this trial's draw should lower, for each earlier one: error and a gap. The gaps take turns."""
        gap = self.gaps[number % len(self.gaps)]
        usable = Rule(gap).eligible(results) & results[gap].notna()
        return pd.concat([-results["acc"].where(usable, 0), results[gap].where(usable, 2)], axis=1)

    def drawn(
        self, number: int, attempt: int, earlier: dict[int, Settings], results: pd.DataFrame
    ) -> dict[str, Any]:
        """By Optuna's TPE."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        distributions = self.distributions()
        seed = (1_000_003 * self.seed + ATTEMPTS * number + attempt) % 2**32
        sampler = optuna.samplers.TPESampler(n_startup_trials=len(LADDER), multivariate=False, seed=seed)
        is_informed = len(results) and attempt < ATTEMPTS // 2
        losses = (
            self.losses(number, results)[results["weight"] != 0] if is_informed else pd.DataFrame(columns=[0])
        )
        study = optuna.create_study(directions=["minimize"] * losses.shape[1], sampler=sampler)
        for known, values in losses.iterrows():
            params = {
                name: list(self.choices[name]).index(value) if name in self.choices else value
                for name, value in earlier[known].items()
            }
            own = {name: distributions[name] for name in params}
            study.add_trial(optuna.trial.create_trial(params=params, distributions=own, values=list(values)))
        return {
            name: self.choices[name][value] if name in self.choices else rounded(value, self.ranges[name])
            for name, value in study.ask(distributions).params.items()
        }
