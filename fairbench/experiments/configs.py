"""Finds the configs that ship with the package."""

import re
from pathlib import Path
from typing import Any

import yaml

from fairbench.errors import FairbenchError
from fairbench.report.published import NULL_SAMPLING

PACKAGE = Path(__file__).parents[1]
# A wheel holds the configs inside the package, a checkout beside it.
CONFIGS = PACKAGE / "configs" if (PACKAGE / "configs").is_dir() else PACKAGE.parent / "configs"
SHARED = ("backbone", "hidden", "bins", "latents", "lr", "kernel_lr", "weight_decay", "beta2")


def find(name: str | Path) -> Path:
    """The file at this path, or else the shipped config of that name, such as `configs/adult/fades.yaml`."""
    for path in (Path(name), CONFIGS.parent / name):
        if path.is_file():
            return path
    raise FairbenchError(f"There is no config file at {name}.")


def read(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise FairbenchError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise FairbenchError(f"{path} should hold a YAML mapping.")
    return content


def is_whole(path: Path) -> bool:
    """Of a run's config, whose last setting is `threads`."""
    return path.is_file() and re.search(rb"(?m)^threads: .*\n", path.read_bytes()) is not None


def shipped(dataset: str, method: str, profile: str, table: str = "") -> Path:
    """A method has a config under `paper` if it has other networks there. If not, one serves both."""
    folder = CONFIGS / dataset / (table if table == NULL_SAMPLING else "")
    own = folder / profile / f"{method}.yaml"
    return own if own.exists() else folder / own.name


def labels(config: Path) -> dict[str, str]:
    """The dataset, method and profile of a config, going by where shipped configs are kept."""
    path = config.resolve()
    if not path.is_relative_to(CONFIGS.resolve()):
        return {"dataset": path.parent.name, "method": config.stem, "profile": "custom"}
    dataset, *folders = path.relative_to(CONFIGS.resolve()).parts
    return {"dataset": dataset, "method": config.stem, "profile": "paper" if "paper" in folders else "quick"}


def for_class(class_path: str, dataset: str, profile: str) -> dict[str, Any]:
    """A config for a user's method, with the data, the backbone and the training that the column shares."""
    config = read(shipped(dataset, "fades", profile))
    shared = {key: value for key, value in config["model"]["init_args"].items() if key in SHARED}
    return config | {"model": {"class_path": class_path, "init_args": shared}}


def row_name(method: str) -> str:
    """`laftr` for the class `mine.LAFTR`."""
    return method.rpartition(".")[2].lower()
