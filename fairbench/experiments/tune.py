"""`fairbench tune`: the same search for every method, its fronts, and a config for each of their points."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import yaml

from fairbench.catalog import entries, own_methods, recipes
from fairbench.catalog.cards import Range
from fairbench.catalog.configs import Config
from fairbench.catalog.datasets import Dataset, stand_in
from fairbench.catalog.own_methods import CELL
from fairbench.catalog.papers import NULL_METHOD, NULL_SEARCHED
from fairbench.catalog.recipes import Recipe
from fairbench.data.fetch import obtain
from fairbench.errors import FairbenchError, UnfitError
from fairbench.execution.batch import Ended
from fairbench.experiments.cell_search import CellSearch
from fairbench.experiments.command import Command
from fairbench.experiments.hosted import sweep_id, write_sweep_file
from fairbench.experiments.lineup import ALL, columns_named, lineup
from fairbench.experiments.sampling import rounded
from fairbench.experiments.search import Search
from fairbench.experiments.searching import Searching
from fairbench.experiments.single import prepare
from fairbench.files import digest, locked, write_marked
from fairbench.machine import release_memory
from fairbench.results.cells import CELLS, thresholds
from fairbench.results.fronts import ANY, DIFFERENCES, FRONTS, TUNE
from fairbench.results.ledger import Ledger, rows_in
from fairbench.results.ownership import require_own
from fairbench.results.records import EVALUATION
from fairbench.results.store import TRIALS, read_csv, write_csv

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


def write_config(search: Search, number: int | None, out: Path, label: str) -> None:
    dataset, method = search.pair
    text = None if number is None else yaml.safe_dump(chosen_config(search, number), sort_keys=False)
    write_marked(out / CONFIGS / dataset / f"{method}-{label}.yaml", text)


def conclude_fronts(searching: Searching) -> list[str]:
    out = searching.ledger.folder
    searching.score()
    for search in searching.searches:
        for point in search.points():
            limit = "any" if point["limit"] == ANY else point["limit"]
            write_config(search, point["number"], out, f"{point['gap']}-{limit}")
    return [f"\nFronts: {out / FRONTS}", f"Chosen settings: {out / CONFIGS}"]


def cells_of(data: Dataset, profile: str, protocol: str | None, names: Sequence[str] | None) -> list[Recipe]:
    """Unasked, those of the papers' rows, of the targets, and of the INN, which stands beside them."""
    usual = [
        name
        for name in (NULL_SEARCHED if protocol else entries.methods())
        if protocol or thresholds(data.name, name) or name == NULL_METHOD
        if Recipe(data, entries.method(name), profile, protocol).preset
    ]
    asked = [name for given in names or [ALL] for name in (usual if given == ALL else [given])]
    cards = own_methods.distinct(map(own_methods.method, asked))
    return [Recipe(data, card, profile, protocol) for card in cards if card.trains]


def conclude_cells(searches: Sequence[Search], ledger: Ledger) -> list[str]:
    """Write their trials beside those of the folder's other searches."""
    path, cells = ledger.folder / TRIALS, {}
    if path.exists():
        cells.update(iter(read_csv(path).groupby(["dataset", "method"])))
    for search in searches:
        assert isinstance(search, CellSearch)
        cells[search.pair] = record = search.record(ledger)
        chosen = next(iter(record.index[record["chosen"]]), None)
        write_config(search, chosen, ledger.folder, CELL)
    write_csv(pd.concat(cells.values()), path)
    return [f"\nTrials: {path}", f"Chosen settings: {ledger.folder / CONFIGS}"]


def tune(
    command: Command,
    profile: str,
    datasets: Sequence[str] | None,
    methods: Sequence[str] | None,
    trials: int,
    seeds: int,
    published: bool = False,
    protocol: str | None = None,
) -> list[Ended]:
    published = published or bool(protocol)
    table, kind = (CELLS, CellSearch) if published else (TUNE, Search)
    out, say = command.out or Path("runs") / "-".join(filter(None, (protocol, table))), command.screen.say
    require_own(out, table, FRONTS, DIFFERENCES, TRIALS)
    searches = []
    for data in columns_named(datasets or [stand_in(images=False).name]):
        obtain(data.card)
        found = (
            cells_of(data, profile, protocol, methods)
            if published
            else [Recipe(data, card, profile) for card in lineup(TUNE, data, profile, methods)]
        )
        searches += [kind(table, recipe, trials, seeds, command.flags) for recipe in found]
    if not searches:
        raise FairbenchError("None of these rows has a cell of the papers' tables to search for.")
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
        notes = conclude_cells(searches, ledger) if published else conclude_fronts(searching)
    command.conclude(out, notes)
    return searching.ended
