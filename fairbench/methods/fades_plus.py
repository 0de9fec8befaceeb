from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.catalog.metrics import EVEN
from fairbench.data.split import Batch
from fairbench.errors import FairbenchError
from fairbench.losses.gaps import kernel_gap
from fairbench.methods.autoencoder import Autoencoder
from fairbench.methods.base import Release
from fairbench.nn.gaussian import Gaussian
from fairbench.nn.multipliers import LagrangeMultipliers


class FADESPlus(Autoencoder):
    """This project's own method, not a published one. Releases z_y = [a decision, a sample of the content].

    It has no paper; `docs/fades-plus.md` describes it. Its decision rule follows Menon and Williamson, FAT*
    2018: https://proceedings.mlr.press/v81/menon18a.html

    The latent is [z_x, content, decision, z_a], and the last two are one quantised latent each. The encoder
    gives logits f for y and g for s, and p(y, s | x) is the softmax of f_y + g_s + log P(y, s). z_a is the
    likeliest group. The decision is the class that maximises a Lagrangian, whose multipliers rise until the
    groups' rates of each decision agree. The decoder trains on the true y and s, so the content need hold
    neither, and a maximum mean discrepancy (MMD) moves what still depends on s from the content to z_x:

        reconstruction + KL(z_x) + b KL(content) + w CE(y, s) + l k MMD^2(z_y between groups)

    Rates and MMD are taken within each class, or with `parity` over all rows.

    Args:
        strength: l, the fairness weight. The decision maximises accuracy - l / 2 (sum of squared rate gaps).
        parity: Aim at demographic parity, not at equalised odds.
        code_size: The size of the content. By default a quarter of the latents.
        label_weight: w.
        kernel_weight: k.
        kl_weight: b. The lower, the more the content holds. Near 1, z_x may take everything.
        smoothing: Label smoothing.
        biased: The training rows tie s to y and later rows will not, so decide without their base rates.
        quantise: If not, it releases the probability of each class, from which a probe can undo the rule.
        adversary_lr: The peak learning rate of the Lagrange multipliers.
        release: A sample. The content's means can leak what its samples hide.

    Example:
        >>> method = FADESPlus(data=describe(x, y, s), strength=20)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 10])
    """

    card = MethodCard(
        name="fades-plus",
        version=1,
        position=8,
        for_parity={"parity": True},
        presets={
            "table": Preset(
                search={"strength": [0, 7, 10, 100], "weight_decay": [0, 1]},
                space={
                    "strength": Range(1, 200),
                    "parity": [False, True],
                    "kernel_weight": Range(3, 200),
                    "code_size": Range(1, 8, whole=True),
                },
            ),
            "images": Preset(
                settings={
                    "code_size": 16,
                    "label_weight": 30000,
                    "kernel_weight": 600,
                    "kl_weight": 0.5,
                    "smoothing": 0.05,
                    "strength": 10,
                },
                search={"strength": [3, 10, 30]},
                space={"strength": Range(2, 150), "parity": [False, True], "kernel_weight": Range(100, 2000)},
                wide={"parity": [False]},
            ),
            "images/paper": Preset(
                settings={"code_size": 32},
                search={"strength": [0, 3, 10, 100], "label_weight": [30000, 120000]},
                wide={"parity": [False]},
            ),
            "small-images": Preset(
                settings={
                    "label_weight": 2000,
                    "adversary_lr": 0.001,
                    "code_size": 5,
                    "kl_weight": 0.5,
                    "smoothing": 0.1,
                    "strength": 1,
                },
                search={"kernel_weight": [100, 1000], "weight_decay": [0.05, 0.3]},
            ),
        },
    )
    variants = (
        MethodCard(
            name="fades-plus-parity",
            position=9,
            left_out_of=["tune", "compare"],
            fixed={"parity": True},
            presets={
                "table": Preset(search={"strength": [0, 20, 50, 100]}, metric="leakage_combined"),
            },
        ),
    )
    dial = "strength"
    released = "z_y"
    sensitive = "z_a"
    caveat = "This project's own method."
    renamed = (("prices", "multipliers"),)
    joint: Tensor

    def __init__(
        self,
        strength: float = 8.0,
        parity: bool = False,
        code_size: int | None = None,
        label_weight: float = 20.0,
        kernel_weight: float = 60.0,
        kl_weight: float = 0.2,
        smoothing: float = 0.0,
        biased: bool = False,
        quantise: bool = True,
        adversary_lr: float = 0.02,
        release: Release = "sample",
        **shared: Any,
    ) -> None:
        super().__init__(adversary_lr=adversary_lr, release=release, **shared)
        size = self.latents // 4 if code_size is None else code_size
        if not 0 < size < self.latents - 2:
            raise FairbenchError(f"{self.latents} latents cannot hold a content of {size} and three more.")
        if not (strength >= 0 and 0 <= smoothing < 1):
            raise FairbenchError("strength must be 0 or more, and smoothing from 0 to under 1.")
        self.blocks = {"z_x": self.latents - 2 - size, "z_y": size}
        self.outputs = [2 * sum(self.sizes), self.classes, self.groups]
        self.encoder = self.backbone.encoder(sum(self.outputs))
        self.decoder = self.backbone.decoder(sum(self.sizes) + self.classes + self.groups)
        self.multipliers = LagrangeMultipliers(1 if parity else self.classes, self.groups, self.classes)
        self.register_buffer("joint", torch.ones(self.classes, self.groups) / (self.classes * self.groups))
        self.strength = strength
        self.parity = parity
        self.label_weight = label_weight
        self.kernel_weight = kernel_weight
        self.kl_weight = kl_weight
        self.smoothing = smoothing
        self.biased = biased
        self.quantise = quantise

    def on_train_start(self) -> None:
        counts = self.dataset.training_counts(self.classes, self.groups) + 0.5  # No pair is impossible.
        self.joint.copy_(counts / counts.sum())
        self.multipliers.shares.copy_(self.joint.sum(0, keepdim=True) if self.parity else self.joint)

    def read(self, x: Tensor) -> tuple[Gaussian, Tensor]:
        """The posterior of [z_x, content], and the evidence f_y + g_s of shape (rows, classes, groups)."""
        gaussian, f, g = self.encoder(x).float().split(self.outputs, 1)
        return Gaussian.from_output(gaussian), f[:, :, None] + g[:, None, :]

    def beliefs(self, evidence: Tensor) -> Tensor:
        """p(y, s | x), without gradients."""
        prior = self.joint.sum(1, keepdim=True) * self.joint.sum(0) if self.biased else self.joint
        return (evidence.detach() + prior.log()).flatten(1).softmax(1).view_as(evidence)

    def decide(self, evidence: Tensor) -> Tensor:
        p = self.beliefs(evidence)
        gains = p.sum(2)
        if self.data.threshold != EVEN:
            gains = 2 * torch.stack(
                [self.data.threshold * gains[:, 0], (1 - self.data.threshold) * gains[:, 1]], 1
            )
        return one_hot((gains - self.multipliers(p)).argmax(1), self.classes).float()

    def code(self, x: Tensor) -> Gaussian:
        posterior, evidence = self.read(x)
        content = posterior.split(self.sizes)[1]
        label = self.decide(evidence) if self.quantise else self.beliefs(evidence).sum(2)
        exact = torch.full_like(label, -torch.inf)
        return Gaussian(torch.cat([label, content.mean], 1), torch.cat([exact, content.log_var], 1))

    def means(self, batch: Batch) -> dict[str, Tensor]:
        posterior, evidence = self.read(batch.x)
        z_x, content = posterior.mean.split(self.sizes, 1)
        z_a = one_hot(self.beliefs(evidence).sum(1).argmax(1), self.groups).float()
        return {"z_x": z_x, "z_y": torch.cat([self.decide(evidence), content], 1), "z_a": z_a}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        posterior, evidence = self.read(batch.x)
        z_x, content = self.sample(posterior).split(self.sizes, 1)
        y, s = one_hot(batch.y, self.classes).float(), one_hot(batch.s, self.groups).float()
        kl = self.kl_terms(posterior.kl())
        logits, pair = (evidence + self.joint.log()).flatten(1), batch.y * self.groups + batch.s

        stratum, group = self.gather(0 * batch.y if self.parity else batch.y), self.gather(batch.s)
        decision = self.gather(self.decide(evidence))
        z_y = torch.cat([2 * decision, self.gather(content)], 1)  # Doubled to stand out from unit noise.
        kernel = kernel_gap(z_y, stratum, group, self.multipliers.shares, self.blocks["z_y"])
        return {
            "reconstruction": self.decoder.error(torch.cat([z_x, y, content, s], 1), batch.x),
            "kl_z_x": kl["kl_z_x"],
            "kl_z_y": self.kl_weight * kl["kl_z_y"],
            "labels": self.label_weight * cross_entropy(logits, pair, label_smoothing=self.smoothing),
            "kernel": self.strength * self.kernel_weight * kernel,
            "multipliers": self.multipliers.loss(decision, stratum, group, self.strength),
        }
