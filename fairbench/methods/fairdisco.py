from typing import Any

from torch import Tensor
from torch.nn.functional import one_hot

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.split import Batch
from fairbench.losses.dependence import distance_covariance
from fairbench.methods.autoencoder import Conditional
from fairbench.methods.base import Release


class FairDisCo(Conditional):
    """Fair representations by distance covariance. Releases a sample of z, and never sees y.

    Liu et al., KDD 2022: https://doi.org/10.1145/3534678.3539302

    The decoder reads [z, s], so z has no need to hold s. V is the squared distance between the joint
    density of (z, s) and the product of its marginals, in closed form for Gaussian posteriors:

        reconstruction + KL + beta V

    Departures: V is multiplied by (4 pi)^(d/2), so the authors' beta of 1e7 at 8 latents is 400 here. V
    counts each row's overlap with itself, so a smaller batch needs a smaller beta. The encoder does not
    read s, and numeric columns are not made categorical.

    Args:
        dependence_weight: beta.
        latents: Keep it near 8. In many dimensions no two posteriors overlap, and V no longer sees s.
        scaled: If not, V lacks that factor, as the authors' does. In many dimensions a scaled V caps
            what z may hold at a few nats. An unscaled one vanishes, which leaves a conditional VAE. Its
            overlaps are capped at 1, unlike the authors', since one narrow posterior would ruin the run.
        release: A sample, as the authors release. The means can leak what samples hide.

    Example:
        >>> method = FairDisCo(data=describe(x, y, s), dependence_weight=30)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 8])
    """

    card = MethodCard(
        name="fairdisco",
        title="FairDisCo",
        version=1,
        position=5,
        presets={
            "table": Preset(
                search={"dependence_weight": [0, 1, 10, 1000], "weight_decay": [0, 1]},
                space={
                    "dependence_weight": Range(0.1, 1000),
                    "latents": Range(4, 16, whole=True),
                    "release": ["sample", "mean"],
                },
            ),
            "images": Preset(
                settings={"latents": 10, "dependence_weight": 32},
                search={"dependence_weight": [3, 32, 320]},
                space={
                    "dependence_weight": Range(3, 3000),
                    "latents": Range(8, 128, whole=True),
                    "release": ["sample", "mean"],
                },
                wide={"latents": [512, 128, 32, 10], "scaled": [False, True], "release": ["mean", "sample"]},
            ),
            "images/paper": Preset(
                search={"dependence_weight": [0, 1, 32, 10000], "lr": [0.0003, 0.001]},
                wide={"latents": [512, 128, 10], "scaled": [False, True], "release": ["mean", "sample"]},
            ),
            "small-images": Preset(
                search={"dependence_weight": [0.1, 10], "weight_decay": [0.05, 0.3]},
                space={"dependence_weight": Range(0.01, 100)},
            ),
        },
    )
    trains_on_y = False
    dial = "dependence_weight"

    def __init__(
        self,
        dependence_weight: float = 10.0,
        latents: int = 8,
        release: Release = "sample",
        scaled: bool = True,
        **shared: Any,
    ) -> None:
        super().__init__(latents=latents, release=release, **shared)
        self.dependence_weight = dependence_weight
        self.scaled = scaled

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        posterior = self.posterior(batch.x)
        s = one_hot(batch.s, self.groups).float()
        mean, variance, s = map(self.gather, (posterior.mean, posterior.log_var.exp(), s))
        return {
            "reconstruction": self.error(self.sample(posterior), batch),
            **self.kl_terms(posterior.kl()),
            "dependence": self.dependence_weight * distance_covariance(mean, variance, s, self.scaled),
        }
