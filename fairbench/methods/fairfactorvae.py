from typing import Any

from torch import Tensor

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.split import Batch
from fairbench.losses.adversarial import adversary_loss, confusion, discriminator_loss, shuffle_columns
from fairbench.methods.autoencoder import Autoencoder
from fairbench.nn.heads import Adversary


class FairFactorVAE(Autoencoder):
    """FactorVAE with an adversary for s. Releases all of z, and never sees y.

    Liu, Sun and Zhao, "Fair transfer learning with factor variational auto-encoder", Neural Processing
    Letters 55(3), 2023. Neither its full text nor its code was available, so this may differ from what its
    authors ran. It is rebuilt from the description in the FADES paper:
    https://openaccess.thecvf.com/content/CVPR2024/html/Jang_FADES_Fair_Disentanglement_with_Sensitive_Relevance_CVPR_2024_paper.html

    A discriminator estimates the total correlation (TC) by telling z from z with every dimension shuffled,
    and the encoder pushes the adversary's output to uniform:

        reconstruction + KL + gamma TC(z) + lambda CE(adv(z), uniform)

    Args:
        head_hidden: The width of the two hidden layers of the discriminator and the adversary.
        tc_weight: gamma.
        confusion_weight: lambda.

    Example:
        >>> method = FairFactorVAE(data=describe(x, y, s), confusion_weight=100)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 32])
    """

    card = MethodCard(
        name="fairfactorvae",
        title="FairFactorVAE",
        version=1,
        position=6,
        presets={
            "table": Preset(
                settings={"adversary_lr": 0.01, "tc_weight": 10},
                search={"confusion_weight": [0, 10, 100, 10000], "weight_decay": [0, 1]},
                space={
                    "confusion_weight": Range(3, 100_000),
                    "tc_weight": Range(0.3, 40),
                    "latents": Range(2, 32, whole=True),
                    "release": ["mean", "sample"],
                },
            ),
            "images": Preset(
                settings={
                    "adversary_lr": 0.005,
                    "head_hidden": 256,
                    "tc_weight": 10,
                    "confusion_weight": 100,
                },
                search={"confusion_weight": [100, 1000, 10000]},
                space={
                    "confusion_weight": Range(100, 100_000),
                    "tc_weight": Range(1, 40),
                    "release": ["mean", "sample"],
                },
                wide={"confusion_weight": Range(30, 100_000), "tc_weight": [1, 0.1, 10]},
            ),
            "images/paper": Preset(
                settings={"adversary_lr": 0.001},
                search={"confusion_weight": [0, 100, 1000, 10000], "tc_weight": [10, 40]},
                wide={"confusion_weight": Range(30, 100_000), "tc_weight": [1, 0.1, 10]},
            ),
            "small-images": Preset(
                settings={"tc_weight": 3},
                search={"confusion_weight": [3, 30], "weight_decay": [0.05, 0.3]},
                space={"confusion_weight": Range(1, 300), "tc_weight": Range(0.1, 10)},
            ),
        },
    )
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
