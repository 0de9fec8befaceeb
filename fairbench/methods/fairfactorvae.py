from typing import Any

from torch import Tensor

from fairbench.data.split import Batch
from fairbench.losses.adversarial import adversary_loss, confusion, discriminator_loss, shuffle_columns
from fairbench.methods.autoencoder import Autoencoder
from fairbench.nn.heads import Adversary


class FairFactorVAE(Autoencoder):
    """FactorVAE with an adversary for s. Releases all of z, and never sees y.

    A discriminator tells z from z with every dimension shuffled, and the encoder pushes the adversary's
    output to uniform:

        REC + KL + gamma TC(z) + lambda CE(adv(z), uniform)

    The objective is rebuilt from the FADES paper's description. Neither the original's full text nor its
    code was available, so it may differ from what its authors ran.

    Args:
        head_hidden: The width of the two hidden layers of the discriminator and the adversary.
        tc_weight: gamma.
        confusion_weight: lambda.
    """

    name = "fairfactorvae"
    trains_on_y = False
    dial = "confusion_weight"
    caveat = "Rebuilt from its description; no code or full text was available."
    released = "z"
    sensitive = None

    def __init__(
        self, head_hidden: int = 64, tc_weight: float = 1.0, confusion_weight: float = 10.0, **shared: Any
    ) -> None:
        super().__init__(**shared)
        self.blocks = {"z": self.latents}
        self.encoder = self.backbone.encoder(2 * self.latents)
        self.decoder = self.backbone.decoder(self.latents)
        self.discriminator = Adversary(self.latents, head_hidden, head_hidden, 1)
        self.adversary = Adversary(self.latents, head_hidden, head_hidden, self.groups)
        self.tc_weight = tc_weight
        self.confusion_weight = confusion_weight

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        posterior = self.posterior(batch.x)
        z = self.sample(posterior)
        joint = self.gather(z)
        shuffled = shuffle_columns(joint.detach())
        return {
            "reconstruction": self.decoder.error(z, batch.x),
            **self.kl_terms(posterior.kl()),
            "total_correlation": self.tc_weight * self.discriminator.frozen(joint).mean(),
            "confusion": self.confusion_weight * confusion(self.adversary.frozen(joint)),
            "discriminator": discriminator_loss(*self.discriminator.real_and_shuffled(joint, shuffled)),
            "adversary": adversary_loss(self.adversary.learning(joint), self.gather(batch.s)),
        }
