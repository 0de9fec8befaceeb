"""`fairbench tune`: the same search for every method, its fronts, and a config for each of their points."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import yaml

from fairbench.catalog import recipes
from fairbench.catalog.cards import Range
from fairbench.catalog.configs import Config
from fairbench.catalog.datasets import stand_in
from fairbench.catalog.recipes import Recipe
from fairbench.data.fetch import obtain
from fairbench.errors import FairbenchError, UnfitError
from fairbench.execution.batch import Ended
from fairbench.experiments.command import Command
from fairbench.experiments.hosted import sweep_id, write_sweep_file
from fairbench.experiments.lineup import columns_named, lineup
from fairbench.experiments.sampling import rounded
from fairbench.experiments.search import Search
from fairbench.experiments.searching import Searching
from fairbench.experiments.single import prepare
from fairbench.files import digest, locked, write_marked
from fairbench.machine import release_memory
from fairbench.results.fronts import ANY, DIFFERENCES, FRONTS, TUNE
from fairbench.results.ledger import Ledger, rows_in
from fairbench.results.ownership import require_own
from fairbench.results.records import EVALUATION

CONFIGS = "configs"


def basis_of(search: Search) -> str:
    """A hash of all that its trials rest on: the data, the code, the settings and the space, but no path.

    A setting that the method does not take is refused here, and not in every trial.
    """
    first = {
        name: rounded(values.high, values) if isinstance(values, Range) else values[0]
        for name, values in search.space.items()
    }
    try:
        setting = prepare("fit", search.job(first, 0).args).setting
    except UnfitError as error:
        setting = str(error)
    except FairbenchError as error:
        raise FairbenchError(f"{search.pair[1]} on {search.pair[0]}: {error}") from error
    space = {
        name: asdict(values) if isinstance(values, Range) else values for name, values in search.space.items()
    }
    return "b" + digest([setting, EVALUATION, space, search.recipe.profile, search.sampler_seed])


def chosen_config(search: Search, number: int) -> Config:
    """It names its dataset and method, and holds what differs from their layers."""
    method = search.recipe.method
    naming = search.recipe.naming | {"method": method.starts_from or method.given_as}
    config: Config = naming | {section: dict(values) for section, values in method.changes.items() if values}
    for key, value in (search.changes(search.settings[number]) | search.given).items():
        section, _, name = key.partition(".")
        if section in recipes.SECTIONS and name:
            config.setdefault(section, {})[name] = value
    return config


def write_configs(search: Search, out: Path) -> None:
    dataset, method = search.pair
    for point in search.points():
        limit, number = "any" if point["limit"] == ANY else point["limit"], point["number"]
        text = None if number is None else yaml.safe_dump(chosen_config(search, number), sort_keys=False)
        write_marked(out / CONFIGS / dataset / f"{method}-{point['gap']}-{limit}.yaml", text)


def tune(
    command: Command,
    profile: str,
    datasets: Sequence[str] | None,
    methods: Sequence[str] | None,
    trials: int,
    seeds: int,
) -> list[Ended]:
    out, say = command.out or Path("runs") / TUNE, command.screen.say
    require_own(out, TUNE, FRONTS, DIFFERENCES)
    searches = []
    for data in columns_named(datasets or [stand_in(images=False).name]):
        obtain(data.card)
        searches += [
            Search(TUNE, Recipe(data, card, profile), trials, seeds, command.flags)
            for card in lineup(TUNE, data, profile, methods)
        ]
    bases = [basis_of(search) for search in searches]
    release_memory()
    with locked(out, say), command.runner() as runner:
        ledger = Ledger(out, rows_in(out))
        for search, basis in zip(searches, bases, strict=True):
            if moved := ledger.restart_unless(*search.pair, basis):
                say(
                    f"{search.pair[1]} on {search.pair[0]} starts again, since its data, code or settings "
                    f"have changed. Its earlier trials are in {moved}."
                )
            if search.space:
                write_sweep_file(search, out)
                search.sweep = sweep_id(search, out) if command.wandb else None
        searching = Searching(searches, ledger, runner, out, say)
        searching.choose()
        searching.score()
        for search in searches:
            write_configs(search, out)
    command.conclude(out, [f"\nFronts: {out / FRONTS}", f"Chosen settings: {out / CONFIGS}"])
    return searching.ended
