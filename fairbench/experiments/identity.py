"""What makes two runs the same run."""

import hashlib
import inspect
from pathlib import Path
from typing import Any

from fairbench.methods import Method
from fairbench.methods.autoencoder import Conditional
from fairbench.records import digest

RESULTS_VERSION = 1
"""Raise this when a change to shared code changes results, so that old runs are not taken for new ones."""

TRAINING_KEYS = (
    *("max_epochs", "min_epochs", "max_steps", "min_steps", "max_time", "fast_dev_run", "precision"),
    *("limit_train_batches", "overfit_batches", "gradient_clip_val", "gradient_clip_algorithm"),
    *("accumulate_grad_batches", "callbacks", "plugins"),
)
"""The trainer's settings that can change a result. Devices, loggers and paths cannot."""


def file_hash(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def setting_id(config: dict[str, Any], method: Method, fingerprint: str) -> str:
    """A hash of all that decides a run's result, except its seed."""
    own = [kind for kind in type(method).__mro__ if kind not in Conditional.__mro__]
    given = config["data"].get("init_args", {}).items()
    data_args = {key: value for key, value in given if key != "root" and value is not None}
    data_args.pop("table", None)  # The fingerprint covers what was read, from wherever and however.
    return digest(
        {
            "version": RESULTS_VERSION,
            "model": config["model"],
            "source": sorted({file_hash(inspect.getfile(kind)) for kind in own}),
            "data": [config["data"]["class_path"], data_args, fingerprint],
            "trainer": {key: config["trainer"][key] for key in TRAINING_KEYS},
        }
    )
