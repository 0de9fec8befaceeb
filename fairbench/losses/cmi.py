"""The two conditional entropies of FADES (Jang and Wang 2024, Eqs. 2, 5 and 6)."""

from torch import Tensor


def mean_entropy(p: Tensor) -> Tensor:
    return -(p * p.clamp_min(1e-12).log()).sum(0).mean()


def conditional_entropies(logits: Tensor, groups: Tensor) -> tuple[Tensor, Tensor]:
    """H(prediction | z_R) and H(prediction | z_R, group). Their difference is the CMI.

    Args:
        logits: (classes, sets, k, i): the head's output for row k's z_R with row i's own code.
        groups: (sets, rows): the attribute that the prediction should be independent of, given z_R.
    """
    same = (groups[:, :, None] == groups[:, None, :]).to(logits.dtype)
    p = logits.softmax(0)
    return mean_entropy(p.mean(3)), mean_entropy((p * same).sum(3) / same.sum(2))
