"""Writes a wandb sweep for a method on a dataset, from the method's search space."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from fairbench.catalog import entries
from fairbench.catalog.cards import Setting
from fairbench.catalog.configs import Config
from fairbench.catalog.metrics import is_lower_better
from fairbench.catalog.recipes import Recipe
from fairbench.errors import FairbenchError
from fairbench.files import write_text

FACTORS = (0.1, 1, 10)


def search_space(recipe: Recipe) -> Mapping[str, Sequence[Setting]]:
    """Where its card declares none: its fairness weight, or else its learning rate, times the `FACTORS`."""
    method = recipe.method
    if recipe.preset and recipe.preset.search:
        return recipe.preset.search
    if not method.trains:
        raise FairbenchError(f"{method.name} has no settings to search.")
    from fairbench.execution.identity import defaults_of

    settings = defaults_of(entries.import_class(method.class_path, "Method"))
    settings |= recipe.config()["model"].get("init_args", {})
    name = method.dial if method.dial and method.dial not in method.fixed else "lr"
    return {name: [float(f"{(settings.get(name) or 1) * factor:.4g}") for factor in FACTORS]}


def sweep_of(recipe: Recipe) -> Config:
    search = recipe.shared["search"] | recipe.dataset.config.get(recipe.setup, {}).get("search", {})
    metric = (recipe.preset and recipe.preset.metric) or search["metric"]
    parameters = {f"model.{name}": {"values": list(values)} for name, values in search_space(recipe).items()}
    setup = [] if recipe.setup == "quick" else recipe.setup.replace("null-sampling", "null").split("/")
    config = recipe.path or json.dumps(recipe.naming)
    return {
        "name": "-".join([recipe.dataset.name, *setup, recipe.method.name]),
        "method": "grid",
        "metric": {"name": f"val/{metric}", "goal": "minimize" if is_lower_better(metric) else "maximize"},
        "command": ["fairbench", "fit", f"--config={config}", "--score_test=false", "${args}"],
        "parameters": parameters | {"seed_everything": {"values": list(range(search["seeds"]))}},
    }


def write_sweep(recipe: Recipe, path: Path | None = None) -> Path:
    """By default to the sweep's name, in the working folder. It replaces no file that differs."""
    sweep = sweep_of(recipe)
    text = yaml.safe_dump(sweep, sort_keys=False, default_flow_style=None, width=200)
    path = path or Path(f"{sweep['name']}.yaml")
    if path.exists() and not (path.is_file() and path.read_bytes() in (b"", text.encode())):
        raise FairbenchError(f"{path} exists, and holds something else. Delete it, or choose another --out.")
    write_text(path, text)
    return path
