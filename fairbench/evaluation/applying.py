"""Applies a trained classifier. The probe and `predict` both come here, and so agree to the last bit."""

from typing import TYPE_CHECKING

import numpy as np
import torch

from fairbench.data.split import Split
from fairbench.nn.readout import Readout

if TYPE_CHECKING:
    from fairbench.methods import Method


@torch.no_grad()
def classify(readout: Readout, z: np.ndarray) -> np.ndarray:
    return Split.unlabelled(torch.from_numpy(z)).mapped(lambda batch: readout(batch.x)).numpy()


def class_scores(method: "Method", probe: Readout | None, rows: Split) -> np.ndarray:
    """Without a probe, the method is a `Predictor`."""
    return classify(probe, method.encode(rows).numpy()) if probe else method.scores(rows)  # type: ignore[operator]
