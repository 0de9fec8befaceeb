"""The methods as scikit-learn estimators."""

from fairbench.estimator.classifier import FairClassifier
from fairbench.estimator.encoder import FairEncoder

__all__ = ["FairClassifier", "FairEncoder"]
