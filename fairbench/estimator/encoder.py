"""A fair encoder as a scikit-learn transformer."""

import sys
from dataclasses import asdict
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from fairbench.data.description import Description
from fairbench.data.parts import TEST, TRAIN, VAL, partition_units
from fairbench.data.reading.columns import Reading
from fairbench.data.reading.frames import frame_cells
from fairbench.data.reading.in_memory import GivenLabels, units_of
from fairbench.data.split import Split
from fairbench.data.table import TableEncoding
from fairbench.errors import value_errors
from fairbench.estimator.base import FairEstimator
from fairbench.evaluation.evaluate import Codes, evaluate_codes
from fairbench.methods import Method
from fairbench.nn import multipliers
from fairbench.training import schedule

# The modules and the class that a FairEncoder pickled with format 1 names.
sys.modules["fairbench.methods.schedule"] = schedule
sys.modules["fairbench.nn.prices"] = ModuleType("fairbench.nn.prices")
vars(sys.modules["fairbench.nn.prices"])["Prices"] = multipliers.LagrangeMultipliers


class FairEncoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, FairEstimator):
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

    def __init__(
        self,
        method: str | type[Method] = "fades",
        settings: dict[str, Any] | None = None,
        max_steps: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(method, settings, max_steps, random_state)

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
        frame = self.table(X)
        groups = GivenLabels.of(sensitive_features, "sensitive_features", X, len(frame))
        trains_on_y = self.recipe()[0].trains_on_y
        targets = None if y is None and not trains_on_y else GivenLabels.of(y, "y", X, len(frame))
        classes = targets.codes("classes") if targets and trains_on_y else np.zeros(len(frame), np.int64)
        rows = self.learn(frame, targets, classes, groups)
        self._n_features_out = self.module_.encode(rows.subset(slice(2))).shape[1]
        return self

    def takes(self, kind: type[Method]) -> bool:
        return kind.encodes

    def encoded(self, inputs: pd.DataFrame) -> np.ndarray:
        return self.module_.encode(Split.unlabelled(self.encoding_(inputs))).numpy()

    @value_errors()
    def transform(self, X: Any) -> np.ndarray:
        inputs = self.inputs(X)
        return self.encoded(inputs) if len(inputs) else np.empty((0, self._n_features_out), np.float32)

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
        train, val, test = (Codes(z, classes, s, units)[parts == part] for part in (TRAIN, VAL, TEST))
        sizes: dict[str, Any] = {"classes": int(classes.max()) + 1, "groups": int(s.max()) + 1}
        return evaluate_codes(train, val, test, seed=self.seed_, **sizes)["test"].metrics
