from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from fairbench.evaluation.counts import count_metrics


class FairnessMetric(Metric):
    """Acc, EOD, DP and their parts. Its only state is counts, so any batching gives the same result."""

    full_state_update = False
    is_differentiable = False
    counts: Tensor

    def __init__(self, classes: int = 2, groups: int = 2, **options: Any) -> None:
        super().__init__(**options)
        self.add_state("counts", torch.zeros(groups, classes, classes, dtype=torch.long), "sum")

    def update(self, prediction: Tensor, y: Tensor, s: Tensor) -> None:
        groups, classes, _ = self.counts.shape
        for name, labels, size in (("prediction", prediction, classes), ("y", y, classes), ("s", s, groups)):
            if ((labels < 0) | (labels >= size)).any():
                raise ValueError(f"{name} must be coded from 0 to {size - 1}.")
        cells = (s * classes + y) * classes + prediction
        self.counts += torch.bincount(cells, minlength=self.counts.numel()).view_as(self.counts)

    def compute(self) -> dict[str, Tensor]:
        return {
            name: torch.as_tensor(value) for name, value in count_metrics(self.counts.cpu().numpy()).items()
        }
