"""Which runs make the papers' tables."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from fairbench.catalog import cells, entries, own_methods, papers
from fairbench.catalog.cards import MethodCard
from fairbench.catalog.configs import CONFIGS
from fairbench.catalog.datasets import Dataset, dataset, datasets_of
from fairbench.catalog.papers import NULL_SAMPLING
from fairbench.catalog.recipes import PAPER, Recipe, stated
from fairbench.data.fetch import obtain
from fairbench.errors import FairbenchError, require_known
from fairbench.execution.batch import Ended
from fairbench.execution.jobs import Job, Place
from fairbench.experiments.command import Command
from fairbench.experiments.lineup import ALL, columns_named
from fairbench.results.store import TRIALS, read_csv, write_csv


@dataclass(frozen=True)
class Row:
    """The runs behind one result in a table, which differ only in their seed."""

    recipe: Recipe
    name: str
    seeds: int
    draws_figures: bool = False
    bias: dict[str, float] = field(default_factory=dict)
    flags: tuple[str, ...] = ()

    def jobs(self, table: str) -> Iterator[Job]:
        recipe = self.recipe
        biased = (f"--data.{option}={value}" for option, value in self.bias.items())
        args = (f"--config={json.dumps(recipe.config())}", *biased, *self.flags)
        for seed in range(self.seeds):
            place = Place(table, recipe.dataset.name, self.name, recipe.profile, seed, None, **self.bias)
            own = (f"--seed_everything={seed}", f"--figures={seed == 0 and self.draws_figures}")
            yield Job(place, (*args, *own), recipe.is_large)


def recipe_of(table: str, data: Dataset, method: MethodCard, profile: str) -> Recipe:
    return Recipe(data, method, profile, NULL_SAMPLING if table == NULL_SAMPLING else None, on_cell=True)


def null_sampling_rows(recipes: dict[str, Recipe], seeds: int | None) -> Iterator[Row]:
    """The table's rows have `seeds`. Each further point of a curve has one."""
    study = papers.bias_study(next(iter(recipes.values())).dataset.name)
    for bias in (*study.headline, *study.curve):
        for name in papers.NULL_ROWS if bias in study.headline else study.on_curve:
            if name in papers.NULL_SEARCHED and not recipes[name].preset:
                continue
            count = (seeds or recipes[name].seeds) if bias in study.headline else 1
            yield Row(
                recipes[name], name, count, bias == 0 and name in papers.NULL_PICTURED, {study.option: bias}
            )
    for size in study.sizes:
        name = f"{papers.NULL_METHOD}-zs{size}"
        flags = (f"--name={name}", f"--model.sensitive_size={size}")
        yield Row(recipes[papers.NULL_METHOD], name, 1, False, {study.option: 0}, flags)


def usual_rows(table: str, data: Dataset, profile: str, seeds: int | None) -> list[Row]:
    recipes = {name: recipe_of(table, data, card, profile) for name, card in entries.methods().items()}
    if table == NULL_SAMPLING:
        return list(null_sampling_rows(recipes, seeds))
    return [
        Row(recipe, name, seeds or recipe.seeds, not recipe.method.is_control)
        for name, recipe in recipes.items()
        if recipe.preset and "reproduce" not in recipe.method.left_out_of
    ]


def columns_of(table: str, names: Sequence[str] | None) -> list[Dataset]:
    """Tables come first, since their runs are short."""
    usual = [data.name for data in sorted(datasets_of(table), key=lambda data: data.input != "table")]
    further = [name for name in entries.datasets() if not dataset(name).config["tables"]]
    known = usual if table == papers.TABLE2 else [*usual, *further]
    return columns_named(
        [
            name if "." in name else require_known(name, known, f"dataset of {table}")
            for name in names or usual
        ]
    )


def datasets_in(methods: Sequence[MethodCard]) -> list[str] | None:
    """Those that the methods' own files name, if they all name one."""
    names = [(stated(card.given_as) or {}).get("dataset") if card.origin else None for card in methods]
    return list(map(str, names)) if all(names) else None


def plan(
    table: str,
    profile: str,
    datasets: Sequence[str] | None = None,
    methods: Sequence[str] | None = None,
    seeds: int | None = None,
) -> tuple[list[Job], list[str]]:
    """The runs of a table, and how to get each dataset that was left out."""
    cards = own_methods.distinct(own_methods.method(name) for name in methods or () if name != ALL)
    columns = columns_of(table, datasets or (None if ALL in (methods or ()) else datasets_in(cards)))
    usual = [usual_rows(table, data, profile, seeds) for data in columns]
    named = {card.name: card for card in cards}
    listed = {row.recipe.method.name for rows in usual for row in rows}
    others = [card for name, card in named.items() if name not in listed]
    if others and table == NULL_SAMPLING:
        raise FairbenchError(f"{others[0].name} can join table1 and table2. Here, use `fit` with --data.eta.")
    jobs, missing = [], []
    for data, rows in zip(columns, usual, strict=True):
        try:
            if data.name in entries.datasets():
                obtain(data.card)
        except FairbenchError as error:
            missing.append(str(error))
            continue
        rows = [row for row in rows if ALL in (methods or [ALL]) or row.recipe.method.name in named]
        for recipe in (recipe_of(table, data, card, profile) for card in others):
            rows.append(Row(recipe, recipe.method.name, seeds or recipe.seeds))
        jobs += [job for row in rows for job in row.jobs(table)]
    if not jobs:
        raise FairbenchError(" ".join(missing))
    return jobs, missing


def copy_trials(table: str, out: Path) -> None:
    """Put the recorded searches behind the shipped settings beside the results, for the report."""
    searches = {}
    # The later file wins: a dataset's sweeps, the searches of the cells, and then a sweep's own file.
    sweeps = sorted((CONFIGS / "trials").glob("*.csv"), key=lambda path: (len(path.name), path.name))
    of_datasets = [path for path in sweeps if path.stem in entries.datasets()]
    is_null = table == NULL_SAMPLING
    for path in [*of_datasets, cells.RECORD, *(path for path in sweeps if path not in of_datasets)]:
        if path == cells.RECORD:
            trials = read_csv(path)
            trials = trials[trials["setup"].str.startswith(NULL_SAMPLING) == is_null]
        elif ("-null-" in path.name) == is_null:
            trials = read_csv(path)
        else:
            continue
        searches.update(iter(trials.groupby(["dataset", "method", "profile"])))
    columns, kept = {data.name: data for data in datasets_of(table)}, []
    for (name, method, profile), trials in searches.items():
        if name in columns and method in entries.methods():
            kept.append(trials)
            recipe = recipe_of(table, columns[name], entries.method(method), profile)
            if profile != PAPER and replace(recipe, profile=PAPER).setup == recipe.setup:
                kept.append(trials.assign(profile=PAPER))  # The same settings serve both profiles.
    if kept:
        write_csv(pd.concat(kept), out / TRIALS)


def reproduce(
    command: Command,
    table: str,
    profile: str,
    datasets: Sequence[str] | None = None,
    methods: Sequence[str] | None = None,
    seeds: int | None = None,
) -> list[Ended]:
    out = command.out or Path("runs") / table
    jobs, missing = plan(table, profile, datasets, methods, seeds)
    with command.runner() as runner:
        runs = runner.run([job.plus(*command.flags) for job in jobs], out, "test")
    copy_trials(table, out)
    command.conclude(out, missing)
    return runs
