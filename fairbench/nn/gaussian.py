from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor


class Gaussian(NamedTuple):
    """A diagonal Gaussian for each row."""

    mean: Tensor
    log_var: Tensor

    @classmethod
    def from_output(cls, output: Tensor) -> "Gaussian":
        """Read a network's output as means, then log-variances."""
        # Unclamped: a log-variance past a clamp would get no gradient from the KL, and stay there.
        return cls(*output.float().chunk(2, 1))

    def split(self, sizes: Sequence[int]) -> list["Gaussian"]:
        return list(map(Gaussian, self.mean.split(sizes, 1), self.log_var.split(sizes, 1)))

    def sample(self, noise: Tensor) -> Tensor:
        return torch.addcmul(self.mean, noise, (self.log_var / 2).exp())

    def relative_to(self, prior: "Gaussian") -> "Gaussian":
        """In the units in which `prior` is standard, so that `kl` gives the divergence from it."""
        return Gaussian((self.mean - prior.mean) / (prior.log_var / 2).exp(), self.log_var - prior.log_var)

    def kl(self, prior_mean: Tensor | float = 0.0) -> Tensor:
        """KL(self || N(prior_mean, I)) of each dimension, as a mean over rows."""
        return ((self.mean - prior_mean).square() + self.log_var.exp() - self.log_var).mean(0) / 2 - 0.5
