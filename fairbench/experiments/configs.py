"""Finds the configs that ship with the package."""

from pathlib import Path
from typing import Any

import yaml

from fairbench.errors import FairbenchError

PACKAGE = Path(__file__).parents[1]
# A wheel holds the configs inside the package, a checkout beside it.
CONFIGS = PACKAGE / "configs" if (PACKAGE / "configs").is_dir() else PACKAGE.parent / "configs"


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


def shipped(dataset: str, method: str, profile: str) -> Path:
    """A dataset with a `paper` folder has other networks in that profile; the rest have one setting."""
    folder = CONFIGS / dataset
    if (folder / profile).is_dir():
        folder /= profile
    return folder / f"{method}.yaml"


def labels(config: Path) -> dict[str, str]:
    """The dataset, method and profile of a config, going by where shipped configs are kept."""
    folder = config.resolve().parent
    paper = folder.name == "paper"
    dataset = folder.parent if paper else folder
    profile = "custom" if dataset.parent != CONFIGS.resolve() else "paper" if paper else "quick"
    return {"dataset": dataset.name, "method": config.stem, "profile": profile}
