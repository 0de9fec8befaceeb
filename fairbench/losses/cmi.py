"""The two conditional entropies of FADES (Jang and Wang 2024, Eqs. 2, 5 and 6)."""

import torch
from torch import Tensor

from fairbench.losses.precision import without_autocast


def entropy(p: Tensor, dim: int) -> Tensor:
    return -(p * p.clamp_min(1e-12).log()).sum(dim)


@without_autocast
def conditional_entropies(logits: Tensor, groups: Tensor) -> tuple[Tensor, Tensor]:
    """H(prediction | z_R) and H(prediction | z_R, group). Their difference is the CMI.

    Args:
        logits: (sets, k, classes, i): the head's output for row k's z_R with row i's own code.
        groups: (sets, rows): the attribute that the prediction should be independent of, given z_R.
    """
    same = (groups[:, :, None] == groups[:, None, :]).to(logits.dtype)
    weights = torch.stack([torch.ones_like(same), same], -1)
    marginals = logits.softmax(2) @ (weights / weights.sum(2, keepdim=True))
    given_r, given_r_and_group = entropy(marginals, 2).mean((0, 1))
    return given_r, given_r_and_group
