"""A fair encoder as a scikit-learn transformer."""

import logging
import warnings
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from lightning import Trainer
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fairbench import methods
from fairbench.data.base import FairDataModule, Splits
from fairbench.data.cells import as_cells
from fairbench.data.columns import as_trained, typed
from fairbench.data.labels import require_few
from fairbench.data.loader import seed_for
from fairbench.data.split import TEST, TRAIN, VAL, Split, partition
from fairbench.data.table import TableEncoding
from fairbench.data.values import Notation
from fairbench.errors import require_known
from fairbench.evaluation.evaluate import Codes, evaluate_codes
from fairbench.evaluation.probe import threads
from fairbench.experiments import configs
from fairbench.experiments.compare import for_rows, training_length
from fairbench.methods import Method
from fairbench.report.published import METHODS

NAMES = (*METHODS, "erm", "reweighting", "leace")


class InMemory(FairDataModule):
    def __init__(self, rows: Split, batch_size: int, seed: int) -> None:
        super().__init__(batch_size, seed)
        self.rows = rows

    def load(self) -> Splits:
        return Splits(self.rows, self.rows.subset(slice(0)), self.rows.subset(slice(0)))


def label_codes(labels: Any, name: str, kind: str) -> np.ndarray:
    """The combinations of one or more columns, numbered."""
    if labels is None:
        raise ValueError(f"FairEncoder needs {name}.")
    frame = pd.DataFrame(labels).reset_index(drop=True)
    parts = [Notation(missing=()).categories(as_cells(column)) for _, column in frame.items()]
    if any((part == "").any() for part in parts):
        raise ValueError(f"{name} has missing values. Drop those rows, or give them a label of their own.")
    codes = frame.groupby(parts, observed=True).ngroup()
    require_few(codes, name, kind)
    if codes.max() < 1:
        raise ValueError(f"{name} needs at least two values.")
    return codes.to_numpy(np.int64)


class FairEncoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learns codes of a table's rows that are useful for `y` and fair to the groups in `sensitive_features`.

    `X` may hold text and missing values. A column with the name of `y` or of a sensitive feature is not read.

    Args:
        method: A method's name, which starts from its settings for Adult, or a subclass of `Method`.
        settings: The method's arguments, such as `{"cmi_weight": 1000}`.
        max_steps: By default as in `fairbench compare`, going by the number of rows.
        random_state: Draws the initial weights, the batches, and the noise of a method that releases samples.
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

    def cells(self, X: Any, reset: bool) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            X = validate_data(self, X, reset=reset, accept_sparse=True, dtype=None, ensure_all_finite=False)
            X = pd.DataFrame(
                X.toarray() if issparse(X) else X, columns=getattr(self, "feature_names_in_", None)
            )
        elif reset:
            validate_data(self, X, skip_check_array=True)
        return X.rename(columns=str).reset_index(drop=True).infer_objects()

    def fit(self, X: Any, y: Any = None, sensitive_features: Any = None) -> "FairEncoder":
        kind, settings = self.method, {}
        if isinstance(kind, str):
            config = configs.shipped("adult", require_known(kind, NAMES, "method"), "quick")
            model = configs.read(config)["model"]
            kind, settings = getattr(methods, model["class_path"].rpartition(".")[2]), model["init_args"]
        assert not isinstance(kind, str)
        s = label_codes(sensitive_features, "sensitive_features", "groups")
        classes = label_codes(y, "y", "classes") if kind.trains_on_y else 0 * s
        cells = self.cells(X, reset=True)
        check_consistent_length(cells, classes, s)
        given = [
            pd.DataFrame(labels)
            for labels in (y, sensitive_features)
            if isinstance(labels, pd.Series | pd.DataFrame)
        ]
        hidden = {name for labels in given for name in labels if isinstance(name, str)}
        columns = {name: typed(as_cells(cells[name]), Notation()) for name in cells if name not in hidden}
        self.kinds_ = {name: read_as for name, (read_as, _) in columns.items()}
        inputs = pd.DataFrame({name: values for name, (_, values) in columns.items()})
        self.encoding_ = TableEncoding.fit(inputs)
        self.seed_ = int(check_random_state(self.random_state).randint(2**31))
        data = self.encoding_.description | {"classes": int(classes.max()) + 1, "groups": int(s.max()) + 1}
        rows = Split.whole(self.encoding_(inputs), classes, s)
        settings = for_rows(settings, len(rows)) | (self.settings or {})
        with torch.random.fork_rng(devices=[]), threads(1):
            torch.default_generator.manual_seed(self.seed_)
            self.module_ = self.trained(kind(data=data, **settings), rows)
        self._n_features_out = self.module_.encode(rows.subset(slice(2)), 0).shape[1]
        return self

    def trained(self, module: Method, rows: Split) -> Method:
        batch_size, steps = training_length(len(rows))
        logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
        with warnings.catch_warnings(action="ignore"):
            trainer = Trainer(
                accelerator="cpu", devices=1, max_epochs=-1, max_steps=self.max_steps or steps, barebones=True
            )
            trainer.fit(module, datamodule=InMemory(rows, batch_size, self.seed_))
        module.trainer = None  # It holds the training rows, which a pickled encoder must not.
        return module.eval().requires_grad_(False)

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        cells, notation = self.cells(X, reset=False), Notation()
        if absent := [name for name in self.kinds_ if name not in cells]:
            raise ValueError(f"X lacks the columns {', '.join(absent)}.")
        inputs = {
            name: as_trained(as_cells(cells[name]), notation, kind) for name, kind in self.kinds_.items()
        }
        x = self.encoding_(pd.DataFrame(inputs))
        return self.module_.encode(Split.unlabelled(x), seed_for(x, self.seed_)).numpy()

    def evaluate(self, X: Any, y: Any, sensitive_features: Any) -> dict[str, Any]:
        """The benchmark's metrics for rows that `fit` has not seen. A fifth of them is scored."""
        z, classes = self.transform(X), label_codes(y, "y", "classes")
        s = label_codes(sensitive_features, "sensitive_features", "groups")
        parts = partition(classes, s, self.seed_, self.seed_)
        train, val, test = (
            Codes(z[parts == i], classes[parts == i], s[parts == i]) for i in (TRAIN, VAL, TEST)
        )
        sizes: dict[str, Any] = {"classes": int(classes.max()) + 1, "groups": int(s.max()) + 1}
        return evaluate_codes(train, val, test, seed=self.seed_, **sizes)["test"].metrics
