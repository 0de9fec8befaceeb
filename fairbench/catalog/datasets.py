"""A dataset with its config: one column of a table."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from fairbench.catalog import configs, entries
from fairbench.catalog.cards import DatasetCard
from fairbench.catalog.configs import CONFIGS, Config
from fairbench.errors import FairbenchError, require_known

SMALL_IMAGE = 48
"""Under this side, in pixels."""


@cache
def inputs() -> dict[str, Config]:
    """What all methods share on each kind of input, by setup."""
    return {path.stem: configs.read(path) for path in sorted((CONFIGS / "inputs").glob("*.yaml"))}


@dataclass(frozen=True)
class Dataset:
    card: DatasetCard
    config: Config
    """`docs/configs.md` gives its keys."""
    given_as: str
    """The name, class path or file by which a config can ask for it."""

    @property
    def name(self) -> str:
        return self.card.name

    @property
    def input(self) -> str:
        return self.config["input"]


def input_of(kind: type) -> str:
    try:
        shape = kind().description.shape
    except TypeError as error:
        raise FairbenchError(
            f"{kind.__name__} needs arguments ({error}). Name a YAML file that gives them under `data`, "
            f"and that gives its `input`: one of {', '.join(inputs())}."
        ) from error
    return "table" if shape is None else "small-images" if shape[-1] < SMALL_IMAGE else "images"


def own_dataset(config: Config, given_as: str, name: str | None = None) -> Dataset:
    kind = entries.import_class(config["class_path"], "FairDataModule")
    card = getattr(kind, "card", None) or DatasetCard(name="")
    name = name or getattr(kind, "name", "")
    if name in entries.datasets():
        raise FairbenchError(f"{given_as} is named '{name}', as a built-in dataset is. Give it another name.")
    config = config | {"input": require_known(config.get("input") or input_of(kind), inputs(), "input")}
    return Dataset(replace(card, name=name, title="", class_path=config["class_path"]), config, given_as)


def dataset(name: str) -> Dataset:
    """By its name, by its class path, or by the path of a config that has its `class_path`."""
    if name.endswith((".yaml", ".yml")):
        if not Path(name).is_file():
            raise FairbenchError(f"There is no dataset's config at {name}.")
        config = configs.read(Path(name))
        if not isinstance(config.get("class_path"), str):
            raise FairbenchError(f"{name} needs a `class_path`, such as mine.Shapes.")
        for key in config:
            require_known(
                key, {"class_path", "input", "tables", "data", *inputs()["images"]}, f"key of {name}"
            )
        return own_dataset(config, str(Path(name).absolute()), Path(name).stem)
    if "." in name:
        return own_dataset({"class_path": name}, name)
    card = entries.datasets()[require_known(name, entries.datasets(), "dataset")]
    return Dataset(card, configs.read(CONFIGS / "datasets" / f"{name}.yaml"), name)


def datasets_of(table: str) -> list[Dataset]:
    """The built-in ones, in the table's order."""
    return [one for one in map(dataset, entries.datasets()) if table in one.config["tables"]]
