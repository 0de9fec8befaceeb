"""Runs a sweep file in wandb's format on this machine, and picks its winner."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from fairbench.catalog import configs, recipes
from fairbench.errors import FairbenchError, require_known
from fairbench.execution.batch import Ended
from fairbench.execution.jobs import Job, Place, as_flags, from_flags
from fairbench.experiments import search_space
from fairbench.experiments.command import Command
from fairbench.files import write_text
from fairbench.results.ownership import BEST, require_replaceable
from fairbench.results.selection import FAIR_RULE, Rule, choose
from fairbench.results.store import TRIALS, failed, read_results, write_csv

SEED = "seed_everything"


@dataclass(frozen=True)
class Sweep:
    name: str
    config: str
    """The config that each trial overrides, as `--config` takes it."""
    flags: tuple[str, ...]
    """The other fixed arguments of `fairbench fit`."""
    settings: list[dict[str, Any]]
    seeds: list[int]
    objective: str
    goal: str

    @classmethod
    def read(cls, name: str | Path, count: int | None = None) -> "Sweep":
        """`count` is the most settings to try. By default it is the file's `run_cap` over its seeds."""
        if (path := configs.find(name)) is None:
            raise FairbenchError(f"There is no sweep file at {name}. `fairbench write-sweep` makes one.")
        spec = configs.read(path)
        if not isinstance(spec.get("parameters"), dict):
            raise FairbenchError(f"{path} has no `parameters`. Is it a sweep file?")
        parameters = dict(spec["parameters"])
        search_space.check(parameters)
        # Seeds repeat a setting; they are never searched over.
        seeds = [point[SEED] for point in search_space.grid({SEED: parameters.pop(SEED, {"value": 0})})]
        if count is None and "run_cap" in spec:
            count = max(1, spec["run_cap"] // len(seeds))
        if require_known(str(spec.get("method")), ("grid", "random"), "local sweep method") == "grid":
            settings = search_space.grid(parameters)[:count]
        elif count is None:
            raise FairbenchError(f"A random sweep needs `run_cap` in {path}, or --count.")
        else:
            settings = search_space.sample(parameters, count)
        metric = spec.get("metric", {"name": FAIR_RULE, "goal": "maximize"})
        if not isinstance(metric, dict) or not str(metric.get("name")).startswith("val/"):
            raise FairbenchError(
                f"A sweep must choose on a validation metric (`name: val/...`), not {metric}."
            )
        config, flags = fit_arguments(spec.get("command", []), path)
        distinct = list({json.dumps(setting): setting for setting in settings}.values())
        return cls(path.stem, config, flags, distinct, seeds, metric["name"], metric.get("goal", "minimize"))

    def jobs(self, extra: Sequence[str] = ()) -> list[Job]:
        recipe, path = recipes.recipe_behind(self.config), Path(self.config).resolve()
        names = (path.parent.name, path.stem, "custom")
        if recipe:
            names = (recipe.dataset.name, recipe.method.name, recipe.profile)
        return [
            Job(
                Place(f"sweep {self.name}", *names, seed, json.dumps(setting)),
                (f"--config={self.config}", *self.flags, *extra, *as_flags(setting | {SEED: seed})),
                recipe is not None and recipe.is_large,
            )
            for setting in self.settings
            for seed in self.seeds
        ]

    def conclude(self, out: Path, extra: Sequence[str] = ()) -> pd.DataFrame:
        """Write `trials.csv` and, if a setting is eligible, its config as `best.yaml`."""
        runs = read_results(out)
        order = {json.dumps(setting): index for index, setting in enumerate(self.settings)}
        runs = runs[runs["trial"].isin(order) & runs["seed"].isin(self.seeds)]
        runs = runs.sort_values("trial", key=lambda trials: trials.map(order), kind="stable")
        if not all(map(failed, runs.to_dict("records"))):
            metrics = (f"val/{name}" for name in runs.select_dtypes("number"))
            require_known(self.objective, metrics, "sweep metric")
        trials = choose(runs, Rule(), self.objective, self.goal)
        write_csv(trials, out / TRIALS)
        for trial in trials.loc[trials["chosen"], "trial"]:
            config = configs.overridden(
                recipes.load(self.config), from_flags([*self.flags, *extra]) | json.loads(trial)
            )
            write_text(out / BEST, yaml.safe_dump(config, sort_keys=False))
        if not trials["chosen"].any():
            (out / BEST).unlink(missing_ok=True)
        return trials


def fit_arguments(command: list[Any], path: Path) -> tuple[str, tuple[str, ...]]:
    """The config and the other arguments in a sweep's `command`, less wandb's macros."""
    words = [str(word) for word in command if not str(word).startswith("${")]
    flags = from_flags(words[words.index("fit") + 1 :]) if "fit" in words else {}
    if "config" not in flags:
        raise FairbenchError(f"The `command` of {path} must be: fairbench, fit, --config=FILE, ${{args}}.")
    flags.pop("score_test", None)
    config = flags.pop("config")
    name = json.dumps(config) if isinstance(config, dict) else str(config)
    recipes.load(name)  # Refuse a faulty one now, and not in each trial.
    return name, tuple(as_flags(flags))


def run_sweep(command: Command, file: str, count: int | None = None) -> list[Ended]:
    sweep = Sweep.read(file, count)
    out = command.out or Path("runs") / "sweeps" / sweep.name
    require_replaceable(out, BEST)
    with command.runner() as runner:
        runs = runner.run(sweep.jobs(command.flags), out, "val")
    has_winner = sweep.conclude(out, command.flags)["chosen"].any()
    command.conclude(out, [f"Chosen config: {out / BEST}" if has_winner else "No setting is eligible."])
    return runs
