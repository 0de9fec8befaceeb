"""A wandb sweep for each search, from its space."""

import json
from collections.abc import Sequence
from pathlib import Path

import yaml

from fairbench.catalog.cards import Range
from fairbench.catalog.configs import Config, key_of
from fairbench.execution.tracking import create_sweep
from fairbench.experiments.search import Search
from fairbench.files import digest, write_marked, write_text

SWEEPS = "sweeps"


def parameter(values: Range | Sequence[object]) -> Config:
    if not isinstance(values, Range):
        return {"values": list(values)}
    bounds = {"min": values.low, "max": values.high}
    return bounds | (
        {"distribution": "q_log_uniform_values", "q": 1}
        if values.whole
        else {"distribution": "log_uniform_values"}
    )


def sweep_of(search: Search) -> Config:
    """Its agents draw from the same space at random, with the same budget."""
    config = f"--config={json.dumps(search.recipe.naming)}"
    return {
        "name": "-".join(search.pair),
        "method": "random",
        "run_cap": search.trials,
        "metric": {"name": "val/score", "goal": "maximize"},
        "command": ["fairbench", "fit", config, *search.flags, "--score_test=false", "${args}"],
        "parameters": {key_of(name): parameter(values) for name, values in search.space.items()},
    }


def write_sweep_file(search: Search, out: Path) -> None:
    text = yaml.safe_dump(sweep_of(search), sort_keys=False, default_flow_style=None, width=200)
    write_marked(out / SWEEPS / f"{'-'.join(search.pair)}.yaml", text)


def sweep_id(search: Search, out: Path) -> str | None:
    """Of the hosted sweep that gathers its runs. A search that resumes or grows keeps it."""
    sweep = {key: value for key, value in sweep_of(search).items() if key != "run_cap"}
    path = out / SWEEPS / f".{digest(sweep)}.id"
    if not path.exists() and (created := create_sweep(sweep, out)):
        write_text(path, created)
    return path.read_text("utf-8") if path.exists() else None
