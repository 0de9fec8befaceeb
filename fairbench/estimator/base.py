"""What the scikit-learn estimators share: reading `X`, and training a method on it."""

import logging
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from lightning import Trainer
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted

from fairbench.catalog import entries
from fairbench.catalog.datasets import stand_in
from fairbench.catalog.lengths import most_bins, training_length
from fairbench.catalog.metrics import EVEN
from fairbench.catalog.recipes import Recipe
from fairbench.data.base import FairDataModule, Splits
from fairbench.data.reading.frames import frame_cells
from fairbench.data.reading.in_memory import GivenLabels, as_frame, read_inputs
from fairbench.data.split import Split
from fairbench.data.table import TableEncoding
from fairbench.errors import FairbenchError, InputError, require_known
from fairbench.execution.surroundings import interruptible, slurm_settings
from fairbench.machine import threads
from fairbench.methods import Method


class InMemory(FairDataModule):
    def __init__(self, rows: Split, batch_size: int, seed: int) -> None:
        super().__init__(batch_size, seed)
        self.rows = rows

    def load(self) -> Splits:
        return Splits(self.rows, self.rows.subset(slice(0)), self.rows.subset(slice(0)))


class FairEstimator(BaseEstimator):
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sensitive_features": True}

    def __init__(
        self,
        method: str | type[Method],
        settings: dict[str, Any] | None,
        max_steps: int | None,
        random_state: Any,
    ) -> None:
        self.method = method
        self.settings = settings
        self.max_steps = max_steps
        self.random_state = random_state

    def takes(self, kind: type[Method]) -> bool:
        raise NotImplementedError

    def recipe(self) -> tuple[type[Method], dict[str, Any]]:
        """The method's class, and the settings that it starts from."""
        if not isinstance(self.method, str):
            return self.method, {}
        card = entries.methods()[require_known(self.method, entries.methods(), "method")]
        if not self.takes(kind := entries.import_class(card.class_path, "Method")):
            raise FairbenchError(
                f"{type(self).__name__} cannot use {self.method}, which needs s or has no encoder."
            )
        return kind, dict(Recipe(stand_in(images=False), card).config()["model"].get("init_args", {}))

    def table(self, X: Any) -> pd.DataFrame:
        if isinstance(X, np.ndarray):  # For scikit-learn's own words on a wrong shape or complex numbers.
            check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
        return as_frame(X)

    def learn(
        self,
        frame: pd.DataFrame,
        targets: GivenLabels | None,
        classes: np.ndarray,
        groups: GivenLabels | None,
        weights: np.ndarray | None = None,
        threshold: float = EVEN,
    ) -> Split:
        """Fit the reading and the method. Returns the training rows."""
        kind, settings = self.recipe()
        s = groups.codes("groups") if groups else 0 * classes
        self.reading_, inputs = read_inputs(frame, list(filter(None, [groups, targets])))
        self.n_features_in_ = frame.shape[1]
        if all(isinstance(name, str) for name in frame):
            self.feature_names_in_ = np.array(frame.columns, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.encoding_ = TableEncoding.fit(inputs)
        self.seed_ = int(check_random_state(self.random_state).randint(2**31))
        data = self.encoding_.describe(int(classes.max()) + 1, max(2, int(s.max()) + 1))
        rows = Split.whole(self.encoding_(inputs), classes, s, weights)
        if "bins" in settings:
            settings["bins"] = most_bins(len(rows), settings["bins"])
        settings |= self.settings or {}
        with torch.random.fork_rng(devices=[]), threads(1):
            torch.default_generator.manual_seed(self.seed_)
            self.module_ = self.trained(kind(data=replace(data, threshold=threshold), **settings), rows)
        return rows

    def trained(self, module: Method, rows: Split) -> Method:
        batch_size, steps = training_length(len(rows))
        logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
        with (
            warnings.catch_warnings(action="ignore"),
            tempfile.TemporaryDirectory() as folder,
            interruptible(),
        ):
            trainer = Trainer(
                accelerator="cpu",
                devices=1,
                max_epochs=-1,
                max_steps=self.max_steps or steps,
                barebones=True,
                limit_val_batches=0,
                **slurm_settings([], Path(folder)),
            )
            trainer.fit(module, datamodule=InMemory(rows, batch_size, self.seed_))
        module.trainer = None  # It holds the training rows, which a pickled encoder must not.
        return module.eval().requires_grad_(False)

    def frame(self, X: Any) -> pd.DataFrame:
        """New rows. An array's columns are those of the training rows, in their order."""
        check_is_fitted(self)
        frame = self.table(X)
        if not hasattr(X, "columns") and isinstance(frame.columns, pd.RangeIndex):
            if frame.shape[1] != self.n_features_in_:
                raise InputError(
                    f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
            known = getattr(self, "feature_names_in_", self.reading_.columns)
            frame.columns = known if len(known) == frame.shape[1] else frame.columns
        return frame

    def inputs(self, X: Any) -> pd.DataFrame:
        frame = self.frame(X)
        return self.reading_.read(frame_cells("X", frame, first_row=0)) if len(frame) else frame
