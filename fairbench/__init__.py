"""A benchmark suite for fair representation learning."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

MODULES = {
    "Eraser": "estimator.eraser",
    "FairClassifier": "estimator.classifier",
    "FairEncoder": "estimator.encoder",
    "FairnessMetric": "evaluation.metric",
    "Probe": "evaluation.probe",
    "audit": "estimator.audit",
    "describe": "data.description",
}


def __getattr__(name: str) -> Any:
    """The Python interface loads on first use, so that the command starts without torch."""
    if name not in MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{MODULES[name]}"), name)
