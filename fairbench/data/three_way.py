"""The null-sampling paper's protocol: an unlabelled meta set, a biased task set, and unbiased test rows."""

from dataclasses import replace

import numpy as np
import torch

from fairbench.data.split import Split
from fairbench.errors import FairbenchError


def unlabelled(split: Split) -> Split:
    """The rows with y gone, so that no method can read it."""
    return replace(split, y=torch.zeros_like(split.y))


def divide(train: Split, eta: float, groups: int, seed: int) -> tuple[Split, Split]:
    """A biased task set from one half of the rows, and the other half as the meta set.

    The task set keeps a share min(1, 2 (1 - eta)) of the rows with s = y, and min(1, 2 eta) of the others.
    With more classes than groups, s is compared with y modulo the number of groups.
    """
    generator = np.random.default_rng((seed, 5))
    meta, pool = map(train.subset, np.array_split(generator.permutation(len(train)), 2))
    aligned = (pool.s == pool.y % groups).numpy()
    task = pool.subset(generator.random(len(pool)) < np.where(aligned, 2 * (1 - eta), 2 * eta))
    if len(task.y.unique()) < 2:
        raise FairbenchError(f"At eta {eta:g} the task set has {len(task)} rows, and fewer than two classes.")
    return task, unlabelled(meta)
