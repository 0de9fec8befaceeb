"""A fair encoder as a scikit-learn transformer."""

import logging
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from lightning import Trainer
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from fairbench.catalog import entries
from fairbench.catalog.datasets import stand_in
from fairbench.catalog.lengths import most_bins, training_length
from fairbench.catalog.recipes import Recipe
from fairbench.data.base import FairDataModule, Splits
from fairbench.data.description import Description
from fairbench.data.reading.columns import Reading
from fairbench.data.reading.frames import frame_cells
from fairbench.data.reading.in_memory import GivenLabels, as_frame, read_inputs, units_of
from fairbench.data.split import TEST, TRAIN, VAL, Split, partition_units
from fairbench.data.table import TableEncoding
from fairbench.errors import FairbenchError, InputError, require_known
from fairbench.evaluation.evaluate import Codes, evaluate_codes
from fairbench.execution.surroundings import interruptible, slurm_settings
from fairbench.machine import threads
from fairbench.methods import Method
from fairbench.nn import multipliers
from fairbench.training import schedule

# The modules and the class that a FairEncoder pickled with format 1 names.
sys.modules["fairbench.methods.schedule"] = schedule
sys.modules["fairbench.nn.prices"] = ModuleType("fairbench.nn.prices")
vars(sys.modules["fairbench.nn.prices"])["Prices"] = multipliers.LagrangeMultipliers


class InMemory(FairDataModule):
    def __init__(self, rows: Split, batch_size: int, seed: int) -> None:
        super().__init__(batch_size, seed)
        self.rows = rows

    def load(self) -> Splits:
        return Splits(self.rows, self.rows.subset(slice(0)), self.rows.subset(slice(0)))


@contextmanager
def value_errors() -> Iterator[None]:
    """scikit-learn's users catch ValueError."""
    try:
        yield
    except FairbenchError as error:
        raise InputError(*error.args) from None


class FairEncoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learns a representation of a table's rows that is useful for `y` and fair to `sensitive_features`.

    `X` is read as `fairbench compare` reads a file, so it may hold text, dates, embeddings and missing
    values. Identifiers are left out, and so is a column with the name or the values of `y` or of a sensitive
    feature.

    Args:
        method: A method's name, which starts from its settings for Adult, or a subclass of `Method`.
        settings: The method's arguments, such as `{"cmi_weight": 1000}`.
        max_steps: By default as in `fairbench compare`, going by the number of rows.
        random_state: Draws the initial weights and the batches.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sensitive_features": True}

    def __init__(
        self,
        method: str | type[Method] = "fades",
        settings: dict[str, Any] | None = None,
        max_steps: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.settings = settings
        self.max_steps = max_steps
        self.random_state = random_state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "kinds_" in state:  # Pickled with format 1.
            state["module_"].data = Description.of(state["module_"].backbone.data)
            state["encoding_"] = TableEncoding.from_state(vars(state["encoding_"]))
            state["reading_"] = Reading.from_state(
                asdict(state["encoding_"]) | {"kinds": state.pop("kinds_")}
            )
        super().__setstate__(state)

    @value_errors()
    def fit(self, X: Any, y: Any = None, sensitive_features: Any = None) -> "FairEncoder":
        kind, settings = self.method, {}
        if isinstance(kind, str):
            encoders = [name for name, card in entries.methods().items() if card.trains]
            card = entries.method(require_known(kind, encoders, "method"))
            model = Recipe(stand_in(images=False), card).config()["model"]
            kind, settings = entries.import_class(model["class_path"], "Method"), model["init_args"]
        assert not isinstance(kind, str)
        frame = as_frame(X)
        groups = GivenLabels.of(sensitive_features, "sensitive_features", X, len(frame))
        targets = None if y is None and not kind.trains_on_y else GivenLabels.of(y, "y", X, len(frame))
        s = groups.codes("groups")
        classes = targets.codes("classes") if targets and kind.trains_on_y else 0 * s
        self.reading_, inputs = read_inputs(frame, [groups, *filter(None, [targets])])
        self.n_features_in_ = frame.shape[1]
        if all(isinstance(name, str) for name in frame):
            self.feature_names_in_ = np.array(frame.columns, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.encoding_ = TableEncoding.fit(inputs)
        self.seed_ = int(check_random_state(self.random_state).randint(2**31))
        data = self.encoding_.describe(int(classes.max()) + 1, int(s.max()) + 1)
        rows = Split.whole(self.encoding_(inputs), classes, s)
        if "bins" in settings:
            settings["bins"] = most_bins(len(rows), settings["bins"])
        settings |= self.settings or {}
        with torch.random.fork_rng(devices=[]), threads(1):
            torch.default_generator.manual_seed(self.seed_)
            self.module_ = self.trained(kind(data=data, **settings), rows)
        self._n_features_out = self.module_.encode(rows.subset(slice(2))).shape[1]
        return self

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
        frame = as_frame(X)
        if not hasattr(X, "columns") and isinstance(frame.columns, pd.RangeIndex):
            if frame.shape[1] != self.n_features_in_:
                raise InputError(
                    f"X has {frame.shape[1]} features, but FairEncoder is expecting "
                    f"{self.n_features_in_} as input."
                )
            known = getattr(self, "feature_names_in_", self.reading_.columns)
            frame.columns = known if len(known) == frame.shape[1] else frame.columns
        return frame

    def encoded(self, inputs: pd.DataFrame) -> np.ndarray:
        return self.module_.encode(Split.unlabelled(self.encoding_(inputs))).numpy()

    @value_errors()
    def transform(self, X: Any) -> np.ndarray:
        frame = self.frame(X)
        if not len(frame):
            return np.empty((0, self._n_features_out), np.float32)
        return self.encoded(self.reading_.read(frame_cells("X", frame, first_row=0)))

    @value_errors()
    def evaluate(self, X: Any, y: Any, sensitive_features: Any) -> dict[str, Any]:
        """The benchmark's metrics for rows that `fit` has not seen. A fifth of them is scored."""
        frame = self.frame(X)
        targets = GivenLabels.of(y, "y", X, len(frame))
        groups = GivenLabels.of(sensitive_features, "sensitive_features", X, len(frame))
        classes, s = targets.codes("classes"), groups.codes("groups")
        cells = frame_cells("X", frame, first_row=0)
        inputs = self.reading_.read(cells)
        units = units_of(cells, inputs, classes, s)
        z, parts = self.encoded(inputs), partition_units(classes, s, self.seed_, self.seed_, units)
        train, val, test = (
            Codes(z[rows], classes[rows], s[rows], None if units is None else units[rows])
            for rows in (parts == TRAIN, parts == VAL, parts == TEST)
        )
        sizes: dict[str, Any] = {"classes": int(classes.max()) + 1, "groups": int(s.max()) + 1}
        return evaluate_codes(train, val, test, seed=self.seed_, **sizes)["test"].metrics
