"""The files of a run folder, and the record in `metrics.json`. `docs/commands.md` gives the format."""

import json
import platform
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fairbench import __version__
from fairbench.errors import DamagedFileError, FairbenchError
from fairbench.files import write_text

FORMAT = 2
EVALUATION = 3
"""Raise this when the same weights would get other metrics. `fit` then scores finished runs again."""

CONFIG = "config.yaml"
CHECKPOINT = "last.ckpt"
METRICS = "metrics.json"
PREDICTIONS = "predictions.csv"
CLASSIFIER = "classifier.pt"
FIGURES = "figures"

CAPTIONS = {
    "null-samples.jpeg": "Originals, above the null-samples that keep one latent block and zero the other.",
    "counterfactuals.jpeg": "Figure 4. Each source, decoded with the named blocks of the reference below it.",
    "interpolation.jpeg": "Figure 6. The sensitive block moves from the left image's to the right image's.",
    "tsne.png": "t-SNE of each latent block's means, coloured by y and by s.",
    "codes.png": "How well each latent block's means predict y and s: an MLP's AUC on validation rows.",
}
"""Of the files under `FIGURES`."""
PLOTS = ("tsne.png", "codes.png")
"""Those that show none of the data's images."""

Metrics = Mapping[str, Any]
"""One split's, by name. Which there are depends on the method and the protocol."""


@dataclass(frozen=True)
class ModelFacts:
    backbone: str | None
    latents: int | None
    sensitive_size: int | None
    release: str | None
    trains_on_y: bool
    needs_s: bool
    dial: str | None
    weight: float | None
    """The value of the `dial`."""
    caveat: str | None


@dataclass(frozen=True, kw_only=True)
class Record:
    dataset: str
    method: str
    seed: int
    setting: str
    """The hash of all that decides its result, except the seed."""
    evaluation: int = 1
    brief: bool | None = None
    """True if only the probe has scored it: no attacker, and no further label."""
    model: ModelFacts
    data: Mapping[str, Any]
    """The data module's `provenance`."""
    versions: Mapping[str, str]
    device: str
    devices: int
    threads: int
    precision: str | None = None
    """Of training. Format 1 did not record it."""
    seconds: float
    history: list[dict[str, float]]
    val: Metrics
    test: Metrics | None = None

    def metrics(self, split: str) -> Metrics:
        return self.val if split == "val" else self.test or {}


def versions() -> dict[str, str]:
    packages = ("torch", "lightning", "torchvision", "scikit-learn", "numpy", "pandas", "optuna")
    return {"fairbench": __version__, "python": platform.python_version()} | {
        name: version(name) for name in packages
    }


def has_whole_config(folder: Path) -> bool:
    """Its last setting is `threads`."""
    path = folder / CONFIG
    return path.is_file() and re.search(rb"(?m)^threads: .*\n", path.read_bytes()) is not None


def write_record(folder: Path, record: Record) -> None:
    values = {key: value for key, value in asdict(record).items() if value is not None}
    write_text(folder / METRICS, json.dumps({"format": FORMAT, **values}, indent=1, allow_nan=False) + "\n")


def read_record(folder: Path) -> Record | None:
    """The record of a finished run, or None if the run has not finished."""
    if (stored := read_versioned(folder / METRICS)) is None:
        return None
    try:
        return Record(model=ModelFacts(**stored.pop("model")), **stored)
    except (KeyError, TypeError) as error:
        raise DamagedFileError(f"{folder / METRICS} is damaged ({error}).") from error


def read_versioned(path: Path) -> dict[str, Any] | None:
    """A JSON file's values, without its `format`."""
    if not path.is_file():
        return None
    try:
        stored = json.loads(path.read_bytes())
        version = stored.pop("format")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedFileError(f"{path} is damaged, or is not a fairbench record ({error}).") from error
    if version > FORMAT:
        raise FairbenchError(f"{path} has format {version}, from a newer fairbench. Upgrade to read it.")
    return stored
