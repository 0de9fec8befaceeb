"""The two conditional entropies of FADES (Jang and Wang 2024, Eqs. 2, 5 and 6)."""

import torch
from torch import Tensor


def conditional_entropies(logits: Tensor, groups: Tensor) -> tuple[Tensor, Tensor]:
    """H(prediction | z_R) and H(prediction | z_R, group). Their difference is the CMI.

    Args:
        logits: (classes, sets, k, i): the head's output for row k's z_R with row i's own code. A single
            logit is that of the second of two classes against the first.
        groups: (sets, rows): the attribute that the prediction should be independent of, given z_R.
    """
    numbers = groups.to(logits.dtype)
    same = (numbers[:, :, None] - numbers[:, None, :]).eq_(0)  # Far faster than a mask of booleans.
    p = logits.sigmoid() if len(logits) == 1 else logits.softmax(0)
    means = torch.stack([p.sum(3) / p.shape[3], (p * same).sum(3) / same.sum(2)])
    if len(logits) == 1:
        means = torch.cat([1 - means, means], 1)
    overall, within = (means * means.clamp_min(1e-12).log()).sum((1, 2, 3)) / -groups.numel()
    return overall, within
