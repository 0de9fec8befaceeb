"""The eraser as a scikit-learn transformer."""

from typing import Any, ClassVar

import numpy as np
import torch
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fairbench.catalog.metrics import ERASING
from fairbench.data.reading.frames import plain_array
from fairbench.data.reading.in_memory import GivenLabels
from fairbench.erasure.fitting import fit_erasure
from fairbench.errors import value_errors


class Eraser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Hides the groups in embeddings from nonlinear attackers too, and keeps the embeddings' shape.

    It needs no target, and only `fit` needs the sensitive features. `docs/erasure.md` describes it.

    Args:
        strength: The share of the variance that noise replaces. More leaks less, and changes more.
        random_state: Draws the initial weights and the batches.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sensitive_features": True}

    def __init__(self, strength: float = ERASING, random_state: Any = 0) -> None:
        self.strength = strength
        self.random_state = random_state

    def rows(self, X: Any, reset: bool) -> torch.Tensor:
        rows = validate_data(
            self, plain_array(X), reset=reset, dtype=np.float32, force_writeable=True, order="C"
        )
        return torch.from_numpy(rows)

    @value_errors()
    def fit(self, X: Any, y: Any = None, sensitive_features: Any = None) -> "Eraser":
        """`y` is never read."""
        z = self.rows(X, reset=True)
        s = GivenLabels.of(sensitive_features, "sensitive_features", X, len(z)).codes("groups")
        seed = int(check_random_state(self.random_state).randint(2**31))
        self.erasure_ = fit_erasure(z, torch.tensor(s), self.strength, seed)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.erasure_.applied(self.rows(X, reset=False)).numpy()
