"""Losses of discriminators and adversaries, and of the encoders that try to fool them."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot, softplus


def shuffle_blocks(blocks: Sequence[Tensor]) -> Tensor:
    """A sample of the product of the blocks' marginals: each block's rows move whole, and on their own."""
    return torch.cat([block[torch.randperm(len(block), device=block.device)] for block in blocks], 1)


def shuffle_columns(z: Tensor) -> Tensor:
    """A sample of the product of every dimension's marginal."""
    keys = torch.rand_like(z)
    if keys.is_cpu and keys.dtype == torch.float32 and not torch.compiler.is_compiling():
        return z.gather(0, torch.from_numpy(keys.numpy().argsort(0)))  # Five times as fast as torch's.
    return z.gather(0, keys.argsort(0))


def discriminator_loss(real: Tensor, shuffled: Tensor) -> Tensor:
    """The cross-entropy of logits that should be high on real rows. At its optimum a logit is the log ratio
    of the two densities, so the mean logit of the real rows estimates their total correlation.
    """
    return (softplus(-real).mean() + softplus(shuffled).mean()) / 2


def adversary_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """The cross-entropy of logits that are added to the batch's log base rates.

    An adversary that can read nothing then outputs the uniform distribution that `confusion` asks for.
    Without this it outputs the base rates, and under skewed labels the encoder chases a goal out of its
    reach by moving all of its latents ever further out.
    """
    counts = one_hot(labels, logits.shape[1]).sum(0) + 1
    return cross_entropy(logits + counts.log(), labels)


def confusion(logits: Tensor) -> Tensor:
    """The cross-entropy against a uniform target: ln K at its least."""
    return -logits.log_softmax(1).mean()


def divergence_from_uniform(logits: Tensor) -> Tensor:
    """KL(softmax(logits) || uniform)."""
    log_p = logits.log_softmax(1)
    return (log_p.exp() * log_p).sum(1).mean() + math.log(logits.shape[1])
