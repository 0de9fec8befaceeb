"""One method's search on one dataset: which runs it needs next, and what it chooses."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from fairbench.catalog import configs
from fairbench.catalog.cards import Range, Settings
from fairbench.catalog.configs import Config, key_of
from fairbench.catalog.lengths import EPOCHS
from fairbench.catalog.recipes import Recipe
from fairbench.execution.jobs import Job, Place, from_flags
from fairbench.experiments.sampling import LADDER, Sampler, waves
from fairbench.experiments.spaces import space_of
from fairbench.results.fronts import GAPS, LIMITS, contenders, front, trial_means
from fairbench.results.ledger import Key, Ledger

FULL, SHORT = 1.0, 0.25
"""Shares of the training steps."""
FEWEST_SHORT_STEPS, FEWEST_SHORT_EPOCHS = 400, 4
"""A shorter run says little of a full one, and its probe costs as much as its training."""
SLACK = 0.02
"""The noise of one split's gap that pruning allows for."""


@dataclass
class Search:
    """Every trial runs on one seed, first briefly if runs are long. Only `contenders` go further.

    It keeps no state but the ledger's rows, so going through its `rounds` again resumes it.

    Args:
        flags: Further arguments for the `fit` of each run.
        pinned: Settings that every trial has.
        also: Names further trials that must get every seed.
    """

    table: str
    recipe: Recipe
    trials: int
    seeds: int
    flags: Sequence[str] = ()
    gaps: Sequence[str] = GAPS
    pinned: Settings = field(default_factory=dict)
    also: Callable[[pd.DataFrame], Iterable[int]] = lambda _: ()
    sampler_seed: int = 0
    sweep: str | None = None
    """The ID of the wandb sweep that its runs join."""
    is_wide: ClassVar[bool] = False
    """Whether it also varies the networks and their training."""

    def __post_init__(self) -> None:
        self.pair = (self.recipe.dataset.name, self.recipe.method.name)
        self.given = {key.replace(".init_args", ""): value for key, value in from_flags(self.flags).items()}
        self.space = space_of(self.recipe, [*self.given, *map(key_of, self.pinned)], self.is_wide)
        self.base = self.recipe.config()
        self.settings: dict[int, Settings] = {}
        self.means = pd.DataFrame()
        """By trial, of the full runs that the search has asked for."""

    def changes(self, setting: Settings) -> dict[str, Any]:
        return {key_of(name): value for name, value in {**setting, **self.pinned}.items()}

    def config(self, setting: Settings) -> Config:
        return configs.overridden(self.base, self.changes(setting))

    def training(self, setting: Settings) -> tuple[str, int]:
        """The trainer's option that sets the length, and its value."""
        trainer = configs.overridden(self.config(setting), self.given).get("trainer", {})
        if trainer.get("max_steps", -1) != -1:
            return "max_steps", trainer["max_steps"]
        return "max_epochs", trainer.get("max_epochs", EPOCHS)

    @property
    def first_length(self) -> float:
        """An epoch of a table is short, and one of images is long."""
        usual = {name: values[0] for name, values in self.space.items() if not isinstance(values, Range)}
        option, length = self.training(usual)
        fewest = FEWEST_SHORT_STEPS if option == "max_steps" else FEWEST_SHORT_EPOCHS
        is_long = SHORT * length >= fewest and (option == "max_steps" or self.recipe.dataset.input != "table")
        is_long &= not any(preset.starts_slowly for preset in self.recipe.presets)
        return SHORT if is_long and self.space and self.trials > len(LADDER) else FULL

    def sampler(self) -> Sampler:
        return Sampler(self.space, self.recipe.method.dial, self.gaps, self.sampler_seed)

    def means_of(self, ledger: Ledger, keys: Iterable[Key]) -> pd.DataFrame:
        """A variant that is defined by a fairness weight of 0 is not ruled out for it."""
        means, method = trial_means(ledger.frame(keys)), self.recipe.method
        return means.assign(weight=float("nan")) if method.dial in method.fixed else means

    def job(self, setting: Settings, seed: int, length: float = FULL) -> Job:
        args = [f"--config={json.dumps(self.config(setting))}", *self.flags, f"--seed_everything={seed}"]
        if length != FULL:
            option, whole = self.training(setting)
            args.append(f"--trainer.{option}={round(length * whole)}")
        if self.sweep:
            args.append(f"--sweep={self.sweep}")
        place = Place(self.table, *self.pair, self.recipe.profile, seed, json.dumps(setting))
        return Job(place, tuple(args), self.recipe.is_large)

    def keys(self, seeds: Mapping[int, int], length: float = FULL) -> list[Key]:
        """The first so many seeds of each trial."""
        return [Key(*self.pair, number, length, seed) for number in seeds for seed in range(seeds[number])]

    def rounds(self, ledger: Ledger) -> Iterator[list[Key]]:
        """The runs that must be in the ledger before it can go on."""
        first, sampler = self.first_length, self.sampler()
        recorded, means = ledger.settings(*self.pair), pd.DataFrame()
        for wave in waves(self.trials):
            for number in wave:
                setting = (
                    recorded[number] if number in recorded else sampler.setting(number, self.settings, means)
                )
                if setting is not None:
                    self.settings[number] = setting
            keys = self.keys(dict.fromkeys(self.settings, 1), first)
            yield keys
            means = self.means_of(ledger, keys)
        seeds = dict.fromkeys(self.promoted(means) if first == SHORT else self.settings, 1)
        while True:
            yield self.keys(seeds)
            self.means = self.means_of(ledger, self.keys(seeds))
            # A seed at a time, since one more often shows that a trial was only lucky.
            if not (behind := [number for number in self.wanted() if seeds[number] < self.seeds]):
                return
            seeds |= {number: seeds[number] + 1 for number in behind}

    def wanted(self) -> Iterable[int]:
        """The trials that should have every seed."""
        return contenders(self.means, self.gaps, SLACK).union(self.also(self.means))

    def promoted(self, means: pd.DataFrame) -> list[int]:
        """Whole fronts of short runs, each with its fairest trial, until they make a third of the trials."""
        kept: set[int] = set()
        while 3 * len(kept) < len(means) and (more := contenders(means.drop(kept), self.gaps, slack=1)):
            kept |= more
        return sorted(kept) or [0]

    def points(self) -> Iterator[dict[str, Any]]:
        """The choice for each gap and limit. One that no trial meets has no `number`."""
        for gap in self.gaps:
            chosen = front(self.means, gap)
            for limit in LIMITS[gap]:
                point = dict(zip(("dataset", "method"), self.pair, strict=True)) | {
                    "gap": gap,
                    "limit": limit,
                    "trials": len(self.settings),
                    "seeds": self.seeds,
                    "profile": self.recipe.profile,
                    "number": chosen.get(limit),
                }
                if limit in chosen:
                    means = self.means.loc[chosen[limit]]
                    point |= {"val_acc": means["acc"], "val_achieved": means[gap]}
                yield point

    def chosen(self) -> list[Key]:
        numbers = {point["number"] for point in self.points()} - {None}
        return self.keys(dict.fromkeys(sorted(numbers), self.seeds))
