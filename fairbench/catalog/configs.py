"""Reads YAML configs, and finds those that ship with the package."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from fairbench.errors import FairbenchError

PACKAGE = Path(__file__).parents[1]
# A wheel holds the configs inside the package, a checkout beside it.
CONFIGS = PACKAGE / "configs" if (PACKAGE / "configs").is_dir() else PACKAGE.parent / "configs"

SUFFIXES = (".yaml", ".yml", ".YAML", ".YML")

Config = dict[str, Any]
"""A YAML mapping."""


def find(name: str | Path) -> Path | None:
    """The file at this path, or else the shipped one of that name, such as `configs/adult/fades.yaml`."""
    return next((path for path in (Path(name), CONFIGS.parent / name) if path.is_file()), None)


def read(path: Path) -> Config:
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise FairbenchError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise FairbenchError(f"{path} should hold a YAML mapping.")
    return content


def merged(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> Config:
    """`lower` with the values of `upper`, at any depth."""
    result = dict(lower)
    for key, value in upper.items():
        below = result.get(key)
        result[key] = merged(below, value) if isinstance(below, dict) and isinstance(value, dict) else value
    return result


def key_of(name: str) -> str:
    """A setting's name as an option of `fit`."""
    return name if "." in name else f"model.{name}"


def overridden(config: Config, values: Mapping[str, Any]) -> Config:
    """`config` with dotted keys set as the command line would set them."""
    for key, value in values.items():
        path = key.split(".")
        if len(path) > 1 and path[0] in ("model", "data") and path[1] not in ("class_path", "init_args"):
            path.insert(1, "init_args")
        for name in reversed(path):
            value = {name: value}
        config = merged(config, value)
    return config
