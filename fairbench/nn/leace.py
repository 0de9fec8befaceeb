"""LEACE (Belrose et al. 2023), by its authors' library."""

from collections.abc import Iterable
from unittest.mock import patch

import torch
from torch import Tensor
from torch.nn.functional import one_hot


def leace_projection(parts: Iterable[tuple[Tensor, Tensor]], width: int, groups: int) -> Tensor:
    """The matrix that hides s from linear attackers, from parts (rows, s). It acts on centred columns."""
    # The library decorates two helpers that we never call with `torch.jit.script`, which torch has removed.
    with patch.object(torch.jit, "script", lambda function: function, create=True):
        from concept_erasure import LeaceFitter

    # The default tolerance would leave a weakly encoded group, such as a rare one, unerased.
    fitter = LeaceFitter(width, groups, dtype=torch.double, svd_tol=1e-6)
    for rows, s in parts:
        fitter.update(rows.double(), one_hot(s, groups).double())
    return fitter.eraser.P
