"""A fair classifier for scikit-learn."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from fairbench.data.reading.in_memory import GivenLabels
from fairbench.data.reading.labels import threshold_for
from fairbench.data.split import Split
from fairbench.errors import FairbenchError, value_errors
from fairbench.estimator.base import FairEstimator
from fairbench.evaluation.applying import class_scores
from fairbench.evaluation.evaluate import fit_probe
from fairbench.machine import threads
from fairbench.methods import Method
from fairbench.methods.predictors import Predictor


class FairClassifier(ClassifierMixin, FairEstimator):
    """A method and the benchmark's classifier on its representation, as `fairbench predict` applies them.

    `X` is read as by `FairEncoder`. Only `fit` needs the sensitive features.

    Args:
        method: The name of a method or a control, or a subclass of `Method`.
        settings: The method's arguments, such as `{"strength": 30, "parity": True}`.
        max_steps: By default as in `fairbench compare`, going by the number of rows.
        random_state: Draws the initial weights and the batches.
        threshold: The probability of `classes_[1]` above which that is predicted. By default 0.5, or its
            share of the rows if either class has under a tenth of them.
    """

    def __init__(
        self,
        method: str | type[Method] = "fades-plus",
        settings: dict[str, Any] | None = None,
        max_steps: int | None = None,
        random_state: Any = 0,
        threshold: float | None = None,
    ) -> None:
        super().__init__(method, settings, max_steps, random_state)
        self.threshold = threshold

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    @value_errors()
    def fit(
        self, X: Any, y: Any, sensitive_features: Any = None, row_weights: Any = None
    ) -> "FairClassifier":
        """`row_weights` are survey weights. Rows are drawn by them, so 2 only resembles a copy."""
        if y is None:
            raise FairbenchError("FairClassifier requires y to be passed, but the target y is None.")
        frame = self.table(X)
        targets = GivenLabels.of(y, "y", X, len(frame))
        labels = column_or_1d(np.asarray(y), warn=True)
        if pd.isna(labels).any():
            raise FairbenchError("y has missing values (NaN). Drop those rows.")
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise FairbenchError("y has one class, and needs two or more.")
        groups, weights = None, None
        if sensitive_features is None:  # scikit-learn's contract asks that X and y suffice.
            warnings.warn("With no sensitive_features, this classifier is fair to no group.", stacklevel=3)
        else:
            groups = GivenLabels.of(sensitive_features, "sensitive_features", X, len(frame))
        if row_weights is not None:
            weights = check_array(
                GivenLabels.of(row_weights, "row_weights", X, len(frame)).frame, dtype=np.float32
            )[:, 0]
            if not (weights > 0).all():
                raise FairbenchError("row_weights must all be above 0.")
        self.threshold_ = threshold_for(classes, weights, self.threshold)
        rows = self.learn(frame, targets, classes, groups, weights, self.threshold_)
        self.probe_ = None
        if not isinstance(self.module_, Predictor):
            own, given = self.module_.row_weights(rows.y, rows.s), rows.row_weights
            weights = given if own is None else own.numpy() * (1 if given is None else given)
            with threads(1):
                z = self.module_.encode(rows).numpy()
                self.probe_ = fit_probe(z, classes, len(self.classes_), 2, self.seed_, weights)
        return self

    def takes(self, kind: type[Method]) -> bool:
        return not kind.needs_s

    @value_errors()
    def predict_proba(self, X: Any) -> np.ndarray:
        if not len(inputs := self.inputs(X)):
            return np.empty((0, len(self.classes_)))
        return class_scores(self.module_, self.probe_, Split.unlabelled(self.encoding_(inputs))).astype(float)

    def predict(self, X: Any) -> np.ndarray:
        scores = self.predict_proba(X)
        return self.classes_[self.module_.data.decide(scores)]
