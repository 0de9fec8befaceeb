"""Runs a sweep file in wandb's format on this machine, and picks its winner."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from fairbench.errors import FairbenchError, require_known
from fairbench.experiments import configs, search_space
from fairbench.experiments.jobs import Job, as_flags
from fairbench.experiments.selection import FAIR_RULE, choose
from fairbench.files import write_text
from fairbench.report.ownership import BEST
from fairbench.report.results import TRIALS, failed, read_results, write_csv

SEED = "seed_everything"


@dataclass(frozen=True)
class Sweep:
    name: str
    config: Path
    """The config that each trial overrides."""
    flags: tuple[str, ...]
    """The other fixed arguments of `fairbench fit`."""
    settings: list[dict[str, Any]]
    seeds: list[int]
    objective: str
    goal: str

    @classmethod
    def read(cls, name: str | Path, count: int | None = None) -> "Sweep":
        """`count` is the most settings to try. By default it is the file's `run_cap` over its seeds."""
        path = configs.find(name)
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
                f"A sweep must choose on a validation figure (`name: val/...`), not {metric}."
            )
        config, flags = fit_arguments(spec.get("command", []), path)
        distinct = list({json.dumps(setting): setting for setting in settings}.values())
        return cls(path.stem, config, flags, distinct, seeds, metric["name"], metric.get("goal", "minimize"))

    def jobs(self, extra: Sequence[str] = ()) -> list[Job]:
        labels = {"table": f"sweep {self.name}", **configs.labels(self.config)}
        return [
            Job(
                labels | {"trial": json.dumps(setting), "seed": seed},
                (f"--config={self.config}", *self.flags, *extra, *as_flags(setting | {SEED: seed})),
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
            figures = (f"val/{name}" for name in runs.select_dtypes("number"))
            require_known(self.objective, figures, "sweep metric")
        trials = choose(runs, self.objective, self.goal)
        write_csv(trials, out / TRIALS)
        for trial in trials.loc[trials["chosen"], "trial"]:
            config = overridden(
                configs.read(self.config), from_flags([*self.flags, *extra]) | json.loads(trial)
            )
            write_text(out / BEST, yaml.safe_dump(config, sort_keys=False))
        if not trials["chosen"].any():
            (out / BEST).unlink(missing_ok=True)
        return trials


def fit_arguments(command: list[Any], path: Path) -> tuple[Path, tuple[str, ...]]:
    """The config and the other arguments in a sweep's `command`, less wandb's macros."""
    words = [str(word) for word in command if not str(word).startswith("${")]
    flags = from_flags(words[words.index("fit") + 1 :]) if "fit" in words else {}
    if "config" not in flags:
        raise FairbenchError(f"The `command` of {path} must be: fairbench, fit, --config=FILE, ${{args}}.")
    flags.pop("score_test", None)
    return configs.find(flags.pop("config")), tuple(as_flags(flags))


def from_flags(words: Sequence[str]) -> dict[str, Any]:
    """`--key=value` and `--key value` pairs as a mapping."""
    parts = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    if len(parts) % 2 or not all(key.startswith("--") for key in parts[::2]):
        raise FairbenchError(f"Expected options of the form --key=value, and got: {' '.join(words)}")
    return {key[2:]: yaml.safe_load(value) for key, value in zip(parts[::2], parts[1::2], strict=True)}


def overridden(config: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """`config` with dotted keys set as the command line would set them."""
    for key, value in values.items():
        *parents, leaf = key.split(".")
        if parents in (["model"], ["data"]) and leaf != "class_path":
            parents.append("init_args")
        section = config
        for parent in parents:
            section = section.setdefault(parent, {})
        section[leaf] = value
    return config
