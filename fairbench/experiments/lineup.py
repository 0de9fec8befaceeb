"""The datasets and the methods that a command runs, from the names that it was given."""

from collections.abc import Sequence

from fairbench.catalog import entries, own_methods
from fairbench.catalog.cards import MethodCard
from fairbench.catalog.datasets import Dataset, dataset
from fairbench.catalog.recipes import Recipe
from fairbench.errors import FairbenchError

ALL = "all"
"""Among the methods that a user names: the command's usual rows."""


def columns_named(names: Sequence[str]) -> list[Dataset]:
    found: dict[str, Dataset] = {}
    for data in map(dataset, dict.fromkeys(names)):
        if (first := found.setdefault(data.name, data)).given_as != data.given_as:
            raise FairbenchError(
                f"{first.given_as} and {data.given_as} are both named '{data.name}'. Rename one."
            )
    return list(found.values())


def lineup(command: str, data: Dataset, profile: str, names: Sequence[str] | None) -> list[MethodCard]:
    usual = [
        card
        for card in entries.methods().values()
        if command not in card.left_out_of and Recipe(data, card, profile).preset
    ]
    return own_methods.distinct(
        card for name in names or [ALL] for card in (usual if name == ALL else [own_methods.method(name)])
    )
