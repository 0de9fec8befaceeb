"""The settings of one method on one dataset, built from layers. `docs/configs.md` describes them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from fairbench.catalog import configs, entries, own_methods
from fairbench.catalog.cards import MethodCard, Preset
from fairbench.catalog.cells import chosen_settings
from fairbench.catalog.configs import CONFIGS, Config, key_of, merged
from fairbench.catalog.datasets import Dataset, dataset, inputs
from fairbench.catalog.own_methods import CELL, NAMING, SECTIONS
from fairbench.catalog.papers import NULL_SAMPLING
from fairbench.errors import FairbenchError, require_known

QUICK, PAPER = PROFILES = ("quick", "paper")
PATH = re.compile(rf"(?:^|/)configs/([^/]+)/(?:({NULL_SAMPLING})/)?(?:({PAPER})/)?([^/]+)\.yaml$")


@dataclass(frozen=True)
class Recipe:
    dataset: Dataset
    method: MethodCard
    profile: str = QUICK
    protocol: str | None = None
    """`null-sampling` for the three-way protocol."""
    on_cell: bool = False
    """Whether it has the setting chosen for its cell of a paper's table. Searches start without it."""

    def key(self, setup: str) -> str:
        """Of a method's presets."""
        return self.dataset.input if setup == QUICK else f"{self.dataset.input}/{setup}"

    @property
    def setup(self) -> str:
        """The section of the layers that applies. Where `paper` has none, `quick`'s serves."""
        usual, large = (self.protocol, f"{self.protocol}/{PAPER}") if self.protocol else (QUICK, PAPER)
        shared = inputs()[self.dataset.input].get(large) if self.profile == PAPER else None
        return large if shared and ("inherits" in shared or self.key(large) in self.method.presets) else usual

    @property
    def shared(self) -> Config:
        """What all methods have in common here."""
        return inputs()[self.dataset.input][self.setup]

    @property
    def setups(self) -> list[str]:
        """Those whose presets and tuned values apply, the lowest first."""
        return [self.shared["inherits"], self.setup] if "inherits" in self.shared else [self.setup]

    @property
    def presets(self) -> list[Preset]:
        """The method's own that apply, the lowest first."""
        return list(filter(None, (self.method.presets.get(self.key(setup)) for setup in self.setups)))

    @property
    def preset(self) -> Preset | None:
        """The method's uppermost. Without one it can still run, but is not among the table's usual rows."""
        return next(reversed(self.presets), None)

    @property
    def seeds(self) -> int:
        return self.shared["seeds"]

    @property
    def is_large(self) -> bool:
        """Whether one run can keep a GPU busy."""
        return self.shared.get("large", False)

    def layers(self) -> Iterator[Config]:
        """Each with some of the `SECTIONS`, the lowest first."""
        own, method = self.dataset.config, self.method
        for layer in (self.shared, own, own.get(self.setup, {})):
            yield layer
            if method.trains:
                yield layer.get("trained", {})
            if "Autoencoder" in method.bases:
                yield layer.get("autoencoders", {})
        for card in [entries.method(method.follows), method] if method.follows else [method]:
            for setup in self.setups:
                yield {"model": dict(card.presets.get(self.key(setup), Preset()).settings)}
                for name in filter(None, (card.origin, card.name)):
                    yield {"model": own.get(setup, {}).get("tuned", {}).get(name, {})}
        if self.preset and self.preset.length != 1:
            yield {
                "trainer": {"max_steps": self.preset.length * self.shared["trained"]["trainer"]["max_steps"]}
            }
        yield self.cell_layer()
        yield {"model": dict(method.fixed)}
        yield dict(method.changes)

    def cell_layer(self) -> Config:
        method = self.method
        names = filter(None, (method.name, method.origin, method.follows))
        found = (chosen_settings().get((self.dataset.name, name, self.setup)) for name in names)
        setting = next(filter(None, found), {}) if self.on_cell and method.on_cell else {}
        layer: Config = {}
        for name, value in setting.items():
            section, _, key = key_of(name).partition(".")
            layer.setdefault(section, {})[key] = value
        return layer

    def layered(self) -> Config:
        """As a config for `fit`."""
        given = reduce(merged, self.layers())
        data, model, trainer = (given.get(section, {}) for section in SECTIONS)
        config: Config = {
            "data": {"class_path": self.dataset.card.class_path, "init_args": data},
            "model": {"class_path": self.method.class_path, "init_args": model},
            "trainer": trainer,
        }
        declared = entries.method_classes().get(self.method.class_path.removeprefix("fairbench.methods."))
        is_usual_name = declared and declared.attributes["card"].name == self.method.name
        return config if is_usual_name else {"name": self.method.name, **config}

    @property
    def path(self) -> str | None:
        """Such as `configs/adult/fades.yaml`. A user's own method or dataset has none."""
        if self.dataset.name not in entries.datasets() or self.method.name not in entries.methods():
            return None
        folders = [self.dataset.name] if self.setup == QUICK else [self.dataset.name, self.setup]
        return "/".join(["configs", *folders, f"{self.method.name}.yaml"])

    @property
    def naming(self) -> Config:
        """As a config asks for it."""
        values = (self.dataset.given_as, self.method.given_as, self.profile, self.protocol)
        named = {key: value for key, value in zip(NAMING, values, strict=True) if value}
        return named | ({} if self.on_cell or not self.dataset.config["tables"] else {CELL: False})

    def config(self) -> Config:
        """The layers, unless a file at the recipe's path under the shipped configs says otherwise."""
        if self.path and (CONFIGS.parent / self.path).is_file():
            return load(CONFIGS.parent / self.path, self.on_cell)
        return self.layered()


def recipe_named(config: Config) -> Recipe:
    """By the `NAMING` keys."""
    if not ("dataset" in config and "method" in config):
        raise FairbenchError("A config that builds on the shipped layers needs both `dataset` and `method`.")
    protocol = config.get("protocol")
    return Recipe(
        dataset(str(config["dataset"])),
        own_methods.method(str(config["method"])),
        require_known(str(config.get("profile", QUICK)), PROFILES, "profile"),
        protocol and require_known(str(protocol), [NULL_SAMPLING], "protocol"),
        bool(config.get(CELL, True)),
    )


def recipe_at(path: str | Path) -> Recipe | None:
    """That of a path such as `configs/celeba/paper/gvae.yaml`, whether or not it is a file."""
    parts = PATH.search(Path(path).as_posix())
    if parts is None or parts[1] not in entries.datasets() or parts[4] not in entries.methods():
        return None
    if parts.start() and not Path(parts.string[: parts.start()], "configs", "inputs").is_dir():
        return None  # Some other folder's.
    return Recipe(dataset(parts[1]), entries.method(parts[4]), parts[3] or QUICK, parts[2], on_cell=True)


def stated(name: str | Path) -> Config | None:
    """What a config itself says, given as a path or as JSON. None if there is no such file."""
    if not str(name).startswith("{"):
        path = configs.find(name)
        config = configs.read(path) if path else None
        if path and config:
            config |= {key: own_methods.beside(path, str(config[key])) for key in config.keys() & NAMING[:2]}
        return config
    try:
        return json.loads(str(name))
    except ValueError as error:
        raise FairbenchError(f"The config {name} is not valid JSON: {error}") from error


def recipe_behind(name: str | Path) -> Recipe | None:
    config = stated(name)
    return recipe_at(name) if config is None or config.keys().isdisjoint(NAMING) else recipe_named(config)


def load(name: str | Path, on_cell: bool = True) -> Config:
    """A config for `fit`, with any layers that it asks for filled in."""
    if (config := stated(name)) is None:
        if recipe := recipe_at(name):
            return recipe.config()
        raise FairbenchError(f"There is no config file at {name}.")
    if config.keys().isdisjoint(NAMING):
        return config
    changes = {
        key: value
        for key, value in config.items()
        if key not in (*NAMING, "space", CELL) and value is not None
    }
    for section in ("model", "data"):
        if isinstance(own := changes.get(section), dict) and own.keys().isdisjoint(
            ("class_path", "init_args")
        ):
            changes[section] = {"init_args": own}
    return merged(recipe_named({CELL: on_cell} | config).layered(), changes)
