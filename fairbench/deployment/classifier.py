"""A finished run's classifier, for new rows. As with its encoder, loading it runs no code from the run."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from fairbench.data.split import Split, as_stored
from fairbench.deployment.encoder import Encoder, read_run
from fairbench.deployment.export import Released
from fairbench.errors import FairbenchError
from fairbench.evaluation.applying import class_scores
from fairbench.execution.checkpoints import is_intact
from fairbench.methods import Method
from fairbench.nn.readout import Readout
from fairbench.results import records
from fairbench.results.predictions import PREDICTED


def read_classifier(folder: Path) -> dict[str, Any]:
    path = folder / records.CLASSIFIER
    if not is_intact(path):
        config, checkpoint = (
            shlex.quote(str(folder / name)) for name in (records.CONFIG, records.CHECKPOINT)
        )
        raise FairbenchError(
            f"{path} is {'damaged' if path.exists() else 'absent, as in runs of release 0.1.0'}. "
            "If you trust the run, this makes it from the run's data: "
            f"fairbench test --config {config} --ckpt_path {checkpoint}"
        )
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        return {
            "classes": list(stored["classes"]),
            "probe": stored["probe"] and Readout.from_state(stored["probe"]),
        }
    except Exception as error:
        raise FairbenchError(f"{path} is not a fairbench classifier of tensors and plain values.") from error


class Decided(Released):
    """The number of each row's class, and the probability of each class."""

    def __init__(self, method: Method, limits: torch.Tensor | None, probe: Readout | None) -> None:
        super().__init__(method, limits)
        self.probe = probe

    def forward(self, x: torch.Tensor) -> Any:
        method: Any = self.method
        if self.probe is None:
            scores = method.scores_of(self.clipped(x), None, self.noise)
        else:
            scores = self.probe(as_stored(super().forward(x)))
        return method.data.decide(scores), scores


@dataclass(frozen=True)
class Classifier(Encoder):
    classes: list[str]
    probe: Readout | None
    """None if the method predicts y itself."""

    @classmethod
    def load(cls, folder: Path, model: str | None = None) -> "Classifier":
        method, state = read_run(folder, model)
        if method.needs_s:
            raise FairbenchError(f"{method.name} reads the group of each row, which `predict` never does.")
        return cls(method, state, **read_classifier(folder))

    def outputs(self, rows: Split) -> pd.DataFrame:
        """The score is the probability of the second of two classes, or else of the predicted class."""
        scores = class_scores(self.method, self.probe, rows)
        predicted = self.method.data.decide(scores)
        labels = pd.Categorical.from_codes(predicted, self.classes)
        score = scores[:, 1] if len(self.classes) == 2 else scores.max(1)
        return pd.DataFrame(dict(zip(PREDICTED, (labels, score), strict=True)))

    def program(self) -> Released:
        return Decided(self.method, self.limits, self.probe)

    def preparation(self) -> dict[str, Any]:
        return super().preparation() | {"classes": self.classes, "threshold": self.method.data.threshold}
