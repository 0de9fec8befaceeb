from typing import Any

from torch import Tensor

from fairbench.data.split import Batch
from fairbench.losses.adversarial import adversary_loss, confusion
from fairbench.methods.autoencoder import Conditional
from fairbench.nn.heads import Adversary


class CVAE(Conditional):
    """The conditional VAE that Kehrenberg et al. (ECCV 2020) set against their INN. It never sees y.

    The decoder reads [z, s], and an adversary keeps s out of z. Its null-sample is z decoded with no s:

        REC + beta KL + lambda CE(adv(z), uniform)

    Departure: the encoder pushes the adversary to the base rates; the authors reverse its gradient.

    Args:
        kl_weight: beta.
        confusion_weight: lambda.
        head_hidden: The width of the adversary's two hidden layers.
    """

    name = "cvae"
    trains_on_y = False
    dial = "confusion_weight"

    def __init__(
        self, kl_weight: float = 0.1, confusion_weight: float = 10.0, head_hidden: int = 128, **shared: Any
    ) -> None:
        super().__init__(**shared)
        self.adversary = Adversary(self.latents, head_hidden, head_hidden, self.groups)
        self.kl_weight = kl_weight
        self.confusion_weight = confusion_weight

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        posterior = self.posterior(batch.x)
        z = self.sample(posterior)
        joint = self.gather(z)
        return {
            "reconstruction": self.error(z, batch),
            **self.kl_terms(self.kl_weight * posterior.kl()),
            "confusion": self.confusion_weight * confusion(self.adversary.frozen(joint)),
            "adversary": adversary_loss(self.adversary.learning(joint), self.gather(batch.s)),
        }
