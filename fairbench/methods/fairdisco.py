from typing import Any

from torch import Tensor
from torch.nn.functional import one_hot

from fairbench.data.split import Batch
from fairbench.losses.dependence import distance_covariance
from fairbench.methods.autoencoder import Conditional
from fairbench.methods.base import Release


class FairDisCo(Conditional):
    """Fair representations by distance covariance (Liu et al., KDD 2022). Releases a sample; never sees y.

    The decoder reads [z, s], so z has no need to hold s. V is the squared distance between the joint
    density of (z, s) and the product of its marginals, in closed form for Gaussian posteriors:

        REC + KL + beta V

    Departures: V is multiplied by (4 pi)^(d/2), so the authors' beta of 1e7 at 8 latents is 400 here. V
    counts each row's overlap with itself, so a smaller batch needs a smaller beta. The encoder does not
    read s, and numeric columns are not binned.

    Args:
        dependence_weight: beta.
        latents: Keep it near 8. In many dimensions no two posteriors overlap, and V no longer sees s.
        release: A sample, as the authors release. The means can leak what samples hide.
    """

    name = "fairdisco"
    trains_on_y = False
    dial = "dependence_weight"

    def __init__(
        self, dependence_weight: float = 10.0, latents: int = 8, release: Release = "sample", **shared: Any
    ) -> None:
        super().__init__(latents=latents, release=release, **shared)
        self.dependence_weight = dependence_weight

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        posterior = self.posterior(batch.x)
        s = one_hot(batch.s, self.groups).float()
        dependence = distance_covariance(*map(self.gather, (posterior.mean, posterior.log_var.exp(), s)))
        return {
            "reconstruction": self.error(self.sample(posterior), batch),
            **self.kl_terms(posterior.kl()),
            "dependence": self.dependence_weight * dependence,
        }
