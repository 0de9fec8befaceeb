"""The catalogue: every built-in method and dataset by name, and a user's own by class path."""

import pkgutil
import sys
from collections import ChainMap
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from fairbench.catalog.cards import Card, DatasetCard, MethodCard
from fairbench.catalog.declarations import Declaration, declarations
from fairbench.errors import FairbenchError, require_known


@cache
def method_classes() -> dict[str, Declaration]:
    return {declared.name: declared for declared in declarations("fairbench.methods")}


@cache
def dataset_classes() -> dict[str, Declaration]:
    return {declared.name: declared for declared in declarations("fairbench.data.datasets")}


def in_order[AnyCard: Card](found: Iterable[AnyCard]) -> dict[str, AnyCard]:
    return {card.name: card for card in sorted(found, key=lambda card: (card.position, card.name))}


def lineage(name: str) -> list[Declaration]:
    """A method's class, then those that it derives from."""
    if (declared := method_classes().get(name)) is None:
        return []
    return [declared, *(ancestor for base in declared.bases for ancestor in lineage(base))]


@cache
def methods() -> dict[str, MethodCard]:
    found = []
    for name, declared in method_classes().items():
        if "card" in declared.attributes:
            inherited = ChainMap(*(one.attributes for one in lineage(name)))
            facts = {key: inherited[key] for key in ("dial", "trains_on_y") if key in inherited}
            bases = frozenset(one.name for one in lineage(name))
            for card in (declared.attributes["card"], *declared.attributes.get("variants", ())):
                path = f"fairbench.methods.{name}"
                found.append(replace(card, class_path=path, bases=bases, given_as=card.name, **facts))
    return in_order(found)


@cache
def datasets() -> dict[str, DatasetCard]:
    return in_order(
        replace(declared.attributes["card"], class_path=f"fairbench.data.{name}")
        for name, declared in dataset_classes().items()
        if "card" in declared.attributes
    )


def reference() -> str:
    """The control from which a comparison measures the cost in accuracy."""
    return next(name for name, card in methods().items() if card.role == "reference")


def is_control(method: str) -> bool:
    return method in methods() and methods()[method].is_control


def method_title(name: str) -> str:
    return (methods()[name].title if name in methods() else "") or name


def dataset_title(name: str) -> str:
    return (datasets()[name].title if name in datasets() else "") or name


def method_order(name: str) -> tuple[bool, int, str]:
    """A sort key: our methods, then a user's, then the controls."""
    return is_control(name), methods().get(name, Card(name=name)).position, name


def dataset_order(name: str) -> tuple[int, str]:
    return datasets().get(name, Card(name=name)).position, name


def allow_local_imports() -> None:
    """So that a class path can name a file in the working folder."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def derives(kind: object, base: str) -> bool:
    return isinstance(kind, type) and base in (one.__name__ for one in kind.__mro__)


def is_ours(path: str) -> bool:
    """Of a module, or of a class in one."""
    return path.partition(".")[0] == "fairbench"


def row_name(name: str, module: str) -> str:
    """A user's row never takes the name of one of ours."""
    if is_ours(module) or name not in methods():
        return name
    last = module.rpartition(".")[2].strip("_")
    return f"{'own' if last == name else last}-{name}"


def import_class(path: str, base: str) -> type:
    """A user's class, which must derive from our class of the name `base`."""
    if not is_ours(path):
        allow_local_imports()
    try:
        kind = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise FairbenchError(f"{path} cannot be imported: {error}") from error
    if not derives(kind, base):
        raise FairbenchError(f"{path} is not a subclass of fairbench's {base}.")
    return kind


def method(name: str) -> MethodCard:
    """By its name, or by its class path."""
    if "." not in name:
        return methods()[require_known(name, methods(), "method")]
    if ours := next((card for card in methods().values() if card.class_path == name), None):
        return ours
    kind = import_class(name, "Method")
    card = vars(kind).get("card") or MethodCard(name=kind.__name__.lower())
    return replace(
        card,
        name=row_name(card.name, name.rpartition(".")[0]),
        given_as=name,
        class_path=name,
        dial=getattr(kind, "dial", None),
        trains_on_y=getattr(kind, "trains_on_y", True),
        bases=frozenset(one.__name__ for one in kind.__mro__),
    )
