from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.split import Batch
from fairbench.losses.discrepancy import mean_discrepancy
from fairbench.methods.autoencoder import Conditional
from fairbench.methods.base import Release
from fairbench.nn.gaussian import Gaussian
from fairbench.nn.heads import Head

MOST_LOG_VARIANCE = 4.0


def bounded(output: Tensor) -> Gaussian:
    """Each level reads a sample of the last, so with many latents free variances soon overflow."""
    mean, log_var = Gaussian.from_output(output)
    return Gaussian(mean, MOST_LOG_VARIANCE * (log_var / MOST_LOG_VARIANCE).tanh())


class VFAE(Conditional):
    """The variational fair autoencoder. Releases a sample of z.

    Louizos et al., ICLR 2016: https://arxiv.org/abs/1511.00830

    The decoder reads [z, s]. The prior of z is itself learnt, from y and a second latent u, and the maximum
    mean discrepancy (MMD) compares the groups' z:

        reconstruction + KL(u) + KL(q(z|x) || p(z|u, y)) + alpha CE(q(y|z), y) + beta MMD^2

    Departures: the encoder does not read s, the variances of u and of the prior are bounded, and the MMD is
    exact, where the authors use random features.

    Args:
        label_weight: alpha.
        discrepancy_weight: beta.
        head_hidden: The hidden width of the networks between z, u and y.
        release: A sample, as the authors release.

    Example:
        >>> method = VFAE(data=describe(x, y, s), discrepancy_weight=10)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 32])
    """

    card = MethodCard(
        name="vfae",
        title="VFAE",
        version=2,
        position=11,
        presets={
            "table/null-sampling": Preset(
                search={"discrepancy_weight": [10, 100], "label_weight": [1, 10]},
                space={
                    "discrepancy_weight": Range(3, 3000),
                    "label_weight": Range(0.3, 30),
                    "release": ["sample", "mean"],
                },
            ),
            "images/null-sampling": Preset(
                settings={"label_weight": 100, "discrepancy_weight": 1000},
                space={
                    "discrepancy_weight": Range(100, 100_000),
                    "label_weight": Range(10, 1000),
                    "release": ["sample", "mean"],
                },
            ),
            "small-images/null-sampling": Preset(
                settings={"label_weight": 10},
                search={"discrepancy_weight": [100, 1000]},
                space={
                    "discrepancy_weight": Range(100, 100_000),
                    "label_weight": Range(1, 100),
                    "release": ["sample", "mean"],
                },
            ),
        },
    )
    dial = "discrepancy_weight"

    def __init__(
        self,
        label_weight: float = 1.0,
        discrepancy_weight: float = 100.0,
        head_hidden: int = 100,
        release: Release = "sample",
        **shared: Any,
    ) -> None:
        super().__init__(release=release, **shared)
        self.up = Head(self.latents + self.classes, head_hidden, 2 * self.latents)
        self.down = Head(self.latents + self.classes, head_hidden, 2 * self.latents)
        self.head = Head(self.latents, self.classes)
        self.label_weight = label_weight
        self.discrepancy_weight = discrepancy_weight

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        posterior = self.posterior(batch.x)
        z, y = self.sample(posterior), one_hot(batch.y, self.classes).float()
        upper = bounded(self.up(torch.cat([z, y], 1)))
        prior = bounded(self.down(torch.cat([self.sample(upper), y], 1)))
        s = one_hot(self.gather(batch.s), self.groups).float()
        return {
            "reconstruction": self.error(z, batch),
            "kl_z": posterior.relative_to(prior).kl().sum(),
            "kl_u": upper.kl().sum(),
            "target": self.label_weight * cross_entropy(self.head(z), batch.y),
            "discrepancy": self.discrepancy_weight * mean_discrepancy(self.gather(z), s, 2.0 * self.latents),
        }
