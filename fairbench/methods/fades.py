from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.split import Batch
from fairbench.errors import FairbenchError
from fairbench.losses.adversarial import discriminator_loss, shuffle_blocks
from fairbench.losses.cmi import conditional_entropies
from fairbench.methods.autoencoder import Autoencoder
from fairbench.nn.heads import Adversary, PairHead


class FADES(Autoencoder):
    """FADES: fair disentanglement with sensitive relevance. Releases z_y.

    Jang and Wang, CVPR 2024:
    https://openaccess.thecvf.com/content/CVPR2024/html/Jang_FADES_Fair_Disentanglement_with_Sensitive_Relevance_CVPR_2024_paper.html

    The latent is [z_x, z_y, z_r, z_a]. One head predicts y from [z_y, z_r], another s from [z_a, z_r], so
    that z_r can take what y and s share. TC is the total correlation. With H0 = H(prediction | z_r) and
    H1 = H(prediction | z_r, the other label), each a mean over both heads, H0 - H1 is a conditional mutual
    information (CMI), and the objective is:

        reconstruction + KL + w (CE_y + a CE_s) + l_TC TC(z_y, z_r, z_a) + l_CMI (H0 - H1) - l_CMI beta H0

    The bottleneck is scaled by l_CMI as in the authors' code; Eq. 8 prints it without. Departures: the
    discriminator learns in the encoder's step, all terms are on from the first epoch, and the pairs of
    Eq. 2 are taken within sets of `pair_rows` rows.

    Args:
        code_size: The size of each of z_y, z_r and z_a. By default a quarter of the latents.
        head_hidden: The hidden width of the heads and of the discriminator.
        label_weight: w.
        sensitive_share: a. The authors' code has 0.5, and their paper 1.
        cmi_weight: l_CMI.
        tc_weight: l_TC.
        beta: The strength of the bottleneck that keeps z_r from taking all of y and s.
        pair_rows: The most rows paired with each other. Fewer is faster, but with many groups biases H1
            down. The batch size gives the authors' estimator.
        with_cmi: If not, H0 - H1 is left out, and l_CMI weighs the bottleneck alone.

    Example:
        >>> method = FADES(data=describe(x, y, s), cmi_weight=1000)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 8])
    """

    card = MethodCard(
        name="fades",
        title="FADES",
        version=1,
        position=1,
        presets={
            "table": Preset(
                settings={"beta": 0.5},
                search={"cmi_weight": [0, 100, 300, 3000], "weight_decay": [0, 1]},
                space={
                    "cmi_weight": Range(10, 100_000),
                    "beta": Range(0.05, 1),
                    "label_weight": Range(10, 1000),
                    "tc_weight": Range(1, 100),
                    "code_size": Range(1, 8, whole=True),
                    "release": ["mean", "sample"],
                },
            ),
            "images": Preset(
                settings={
                    "code_size": 16,
                    "head_hidden": 64,
                    "label_weight": 10000,
                    "cmi_weight": 10000,
                    "tc_weight": 100,
                    "beta": 0.5,
                },
                search={"cmi_weight": [1000, 10000, 100000]},
                space={
                    "cmi_weight": Range(300, 300_000),
                    "label_weight": Range(1000, 30_000),
                    "release": ["mean", "sample"],
                },
                wide={
                    "cmi_weight": Range(1000, 1_000_000),
                    "beta": Range(0.4, 1),
                    "tc_weight": Range(10, 3000),
                    "code_size": [16, 4, 2],
                },
            ),
            "images/paper": Preset(
                settings={"code_size": 32, "head_hidden": 256},
                search={"cmi_weight": [0, 100, 1000, 10000], "label_weight": [1000, 4000]},
            ),
            "small-images": Preset(
                settings={
                    "head_hidden": 16,
                    "label_weight": 600,
                    "sensitive_share": 1,
                    "cmi_weight": 10,
                    "tc_weight": 3,
                    "beta": 0.5,
                },
                search={"label_weight": [300, 600], "weight_decay": [0.05, 0.3]},
                space={
                    "cmi_weight": Range(3, 1000),
                    "label_weight": Range(100, 2000),
                    "tc_weight": Range(1, 100),
                },
            ),
        },
    )
    variants = (
        MethodCard(
            name="fades-ablated",
            position=20,
            role="control",
            follows="fades",
            left_out_of=["tune", "compare"],
            fixed={"cmi_weight": 0, "tc_weight": 0},
            presets={
                "table": Preset(),
                "images": Preset(),
                "small-images": Preset(),
            },
        ),
        MethodCard(
            name="fades-no-cmi",
            position=20,
            role="control",
            follows="fades",
            left_out_of=["tune", "compare"],
            fixed={"with_cmi": False},
            presets={"table": Preset(), "images": Preset()},
        ),
    )
    dial = "cmi_weight"
    released = "z_y"
    sensitive = "z_a"

    def __init__(
        self,
        code_size: int | None = None,
        head_hidden: int = 32,
        label_weight: float = 30.0,
        sensitive_share: float = 0.5,
        cmi_weight: float = 100.0,
        tc_weight: float = 10.0,
        beta: float = 0.1,
        pair_rows: int = 64,
        with_cmi: bool = True,
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        if pair_rows < 2:
            raise FairbenchError(f"pair_rows must be at least 2, not {pair_rows}.")
        self.blocks = self.divide(("z_y", "z_r", "z_a"), code_size)
        size = self.blocks["z_y"]
        self.encoder = self.backbone.encoder(2 * self.latents)
        self.decoder = self.backbone.decoder(self.latents)
        self.head_y = PairHead(size, size, head_hidden, self.classes)
        self.head_s = PairHead(size, size, head_hidden, self.groups)
        self.discriminator = Adversary(3 * size, head_hidden, head_hidden, 1)
        self.label_weight = label_weight
        self.sensitive_weight = label_weight * sensitive_share
        self.cmi_weight = cmi_weight
        self.tc_weight = tc_weight
        self.beta = beta
        self.pair_rows = pair_rows
        self.with_cmi = with_cmi

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        posterior = self.posterior(batch.x)
        z = self.sample(posterior)
        _, z_y, z_r, z_a = self.gather(z).split(self.sizes, 1)
        y, s = self.gather(batch.y), self.gather(batch.s)

        h0_y, h1_y = self.entropies(self.head_y, z_y, z_r, s)
        h0_s, h1_s = self.entropies(self.head_s, z_a, z_r, y)
        joint = torch.cat([z_y, z_r, z_a], 1)
        shuffled = shuffle_blocks([z_y, z_r, z_a])
        return {
            "reconstruction": self.decoder.error(z, batch.x),
            **self.kl_terms(posterior.kl()),
            "target": self.label_weight * cross_entropy(self.head_y(z_y, z_r), y),
            "sensitive": self.sensitive_weight * cross_entropy(self.head_s(z_a, z_r), s),
            "cmi": self.with_cmi * self.cmi_weight / 2 * (h0_y - h1_y + h0_s - h1_s),
            "bottleneck": -self.cmi_weight * self.beta / 2 * (h0_y + h0_s),
            "total_correlation": self.tc_weight * self.discriminator.frozen(joint).mean(),
            "discriminator": discriminator_loss(*self.discriminator.real_and_shuffled(joint, shuffled)),
        }

    def entropies(self, head: PairHead, u: Tensor, z_r: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
        """H0 and H1 of one head, over equal sets of at most `pair_rows` rows."""
        if not self.cmi_weight:
            return u.new_zeros(()), u.new_zeros(())
        sets = -(-len(u) // self.pair_rows)
        rows = len(u) // sets
        u, z_r, other = (t[: sets * rows].unflatten(0, (sets, rows)) for t in (u, z_r, other))
        return conditional_entropies(head.pairs(u, z_r), other)
