"""A dataset with its config: one column of a table."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from fairbench.catalog import configs, entries, lengths
from fairbench.catalog.cards import PHOTOGRAPH, DatasetCard
from fairbench.catalog.configs import CONFIGS, Config, merged
from fairbench.errors import FairbenchError, require_known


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
    return "table" if shape is None else "small-images" if shape[-1] < PHOTOGRAPH else "images"


def own_name(name: str, given_as: str) -> str:
    if name in entries.datasets():
        raise FairbenchError(f"{given_as} is named '{name}', as a built-in dataset is. Give it another name.")
    return name


def own_dataset(config: Config, given_as: str, name: str | None = None) -> Dataset:
    kind = entries.import_class(config["class_path"], "FairDataModule")
    card = getattr(kind, "card", None) or DatasetCard(name="")
    name = own_name(name or getattr(kind, "name", ""), given_as)
    config = config | {"input": require_known(config.get("input") or input_of(kind), inputs(), "input")}
    return Dataset(replace(card, name=name, title="", class_path=config["class_path"]), config, given_as)


def file_dataset(name: str, table: Config, images: bool, size: int, given_as: str = "") -> Dataset:
    """A user's table of `size` rows. Methods start from their settings for one of our datasets.

    Args:
        table: The file and how to read it, as its data module takes them.
    """
    like, rows = stand_in(images), lengths.TRAINING_SHARE * size
    config: Config = {"input": like.input, "tables": [], "data": {"table": table}}
    for setup in inputs()[like.input].keys() & {"quick", "paper"}:
        shared = inputs()[like.input][setup]
        batch_size, steps = lengths.training_length(rows)
        model = {} if images else {"bins": lengths.most_bins(rows, shared["trained"]["model"]["bins"])}
        if table.get("pretrained") and not images:
            model["bins"] = 0
        if images:
            batch_size = shared["data"]["batch_size"]
            steps = lengths.image_steps(rows, batch_size, shared["trained"]["trainer"]["max_steps"])
        config[setup] = {
            "data": {"batch_size": batch_size},
            "trained": {"model": model, "trainer": {"max_epochs": -1, "max_steps": steps}},
            "tuned": like.config.get(setup, {}).get("tuned", {}),
        }
    card = DatasetCard(name=name, class_path=f"fairbench.data.{'ImageTable' if images else 'Table'}")
    return Dataset(card, config, given_as)


def stand_in(images: bool) -> Dataset:
    return dataset(configs.read(CONFIGS / "compare.yaml")["images" if images else "tables"])


def setups() -> list[str]:
    return list(inputs()["images"])


def from_yaml(file: Path) -> Dataset:
    """The file's stem names it."""
    if not file.is_file():
        raise FairbenchError(f"There is no dataset's config at {file}.")
    config = configs.read(file)
    if "path" in config and "class_path" not in config:
        kind: Any = entries.import_class("fairbench.data.Table", "FairDataModule")
        name, (table, images, size) = own_name(file.stem, str(file)), kind.outline(file, setups())
        found = file_dataset(name, table, images, size, str(file.absolute()))
        return replace(
            found, config=merged(found.config, {key: config[key] for key in config.keys() & setups()})
        )
    if not isinstance(config.get("class_path"), str):
        raise FairbenchError(f"{file} needs a `class_path`, such as mine.Shapes, or the `path` of a table.")
    for key in config:
        require_known(key, {"class_path", "input", "tables", "data", *setups()}, f"key of {file}")
    return own_dataset(config, str(file.absolute()), file.stem)


def dataset(name: str) -> Dataset:
    """By its name, its class path or its YAML file."""
    if name.endswith(configs.SUFFIXES):
        return from_yaml(Path(name))
    if "." in name:
        return own_dataset({"class_path": name}, name)
    card = entries.datasets()[require_known(name, entries.datasets(), "dataset")]
    return Dataset(card, configs.read(CONFIGS / "datasets" / f"{name}.yaml"), name)


def datasets_of(table: str) -> list[Dataset]:
    """The built-in ones, in the table's order."""
    return [one for one in map(dataset, entries.datasets()) if table in one.config["tables"]]
