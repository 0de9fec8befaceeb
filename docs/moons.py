"""Two moons, as an example of a dataset outside the package."""

import numpy as np
import torch
from sklearn.datasets import make_moons

from fairbench.data import Description, FairDataModule, Split, Splits


class Moons(FairDataModule):
    """y is the moon, and s is whether a point lies on the right."""

    description = Description(classes=2, groups=2, numeric=2)
    fingerprint = "made up"  # For data in files, a hash of those.

    def __init__(self, noise: float = 0.1, **shared):
        super().__init__(**shared)
        self.noise = noise

    def load(self):
        x, y = make_moons(3000, noise=self.noise, random_state=0)
        rows = Split.whole(torch.tensor(x).float(), y, x[:, 0] > 0.5)
        # The seed draws the validation rows, and never the test rows.
        train, val = np.split(np.random.default_rng(self.seed).permutation(2400), [1920])
        return Splits(rows.subset(train), rows.subset(val), rows.subset(slice(2400, None)))
