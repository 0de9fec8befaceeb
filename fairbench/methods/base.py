"""The contract of a method: its networks, its loss terms and its representation."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from types import FrameType
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from fairbench.catalog.cards import MethodCard
from fairbench.catalog.entries import is_ours, row_name
from fairbench.data.description import Description
from fairbench.data.plain import as_inputs
from fairbench.data.split import Split, as_stored
from fairbench.errors import FairbenchError
from fairbench.nn.backbones import IMAGENET_RESNET, Backbone, BackboneName
from fairbench.nn.bins import Bins
from fairbench.nn.gaussian import Gaussian
from fairbench.nn.noise import RowNoise
from fairbench.nn.pretrained import Pretrained
from fairbench.training.module import TrainingModule

Release = Literal["mean", "sample", "preimage"]
MOST_LOG_VARIANCE = 40.0
"""Of a released sample. A row far from the training rows could otherwise overflow."""


def outermost_call(method: object) -> FrameType | None:
    """That of `__init__`. Its arguments alone rebuild the method, since a subclass may fix the others."""
    frame = sys._getframe(1)
    while (
        frame.f_back
        and frame.f_back.f_code.co_name == "__init__"
        and frame.f_back.f_locals.get("self") is method
    ):
        frame = frame.f_back
    return frame


def plain(value: Any) -> Any:
    if isinstance(value, Description):
        return asdict(value)
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


class Method(TrainingModule):
    """A way to learn a representation `z` of `x` that is useful for `y` and fair to the groups `s`.

    A subclass builds its networks from `self.backbone`, and gives `losses` and `code`. Calling a trained
    method on a batch of inputs gives their representations.

    Args:
        data: What `fairbench.describe` gives, or a data module's `description`. The command line links it.
        backbone: The kind of encoder and decoder.
        hidden: An MLP's hidden widths (128-64 for tables, 256-256 for images), or `conv`'s channels.
        bins: For a table, the pieces of each numeric column's piecewise-linear encoding. 0 is none.
        latents: The size of the whole latent space.
        lr: Adam's peak learning rate.
        adversary_lr: The peak learning rate of adversaries and discriminators, if it is not `lr`.
        kernel_lr: If given, batch-normalised convolutions learn by Muon at this peak rate, not by Adam.
        weight_decay: Decoupled weight decay, of all but the adversaries.
        beta2: The decay of Adam's second moment.
        release: The representation: the posterior's mean, a sample of it, or the `preimage`, which is the
            mean decoded with zeros for the rest of the latent.
        decoder_scale: The decoder's widths, as a multiple of the backbone's usual ones.
        pretrained: The timm model that the `pretrained` backbone starts from. `fit` downloads its weights.
        dropped_stages: How many of that model's last stages are left out.
        pretrained_lr: The peak learning rate of that model, if it is not `lr`.
    """

    card: ClassVar[MethodCard]
    """Its name, version, presets and search space. A user's own method may do without."""
    variants: ClassVar[Sequence[MethodCard]] = ()
    """Further rows of the tables that this class gives."""
    dial: ClassVar[str | None] = None
    """The argument that is its fairness weight: the axis of its trade-off curve."""
    needs_s: ClassVar[bool] = False
    """Whether it reads `s` at inference."""
    caveat: str | None = None
    """A footnote for every table that shows it."""
    encodes: ClassVar[bool] = True
    """Whether it has an encoder that `transform` can apply."""
    is_finite: ClassVar[bool] = False
    """Whether its representation takes at most `self.levels` values, so that its DP can be certified."""
    decodes: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = row_name(
                cls.card.name if "card" in vars(cls) else cls.__name__.lower(), cls.__module__
            )

    def __init__(
        self,
        data: Description | dict[str, Any],
        backbone: BackboneName = "mlp",
        hidden: Sequence[int] | None = None,
        bins: int = 0,
        latents: int = 32,
        lr: float = 3e-3,
        adversary_lr: float | None = None,
        kernel_lr: float | None = None,
        weight_decay: float = 0.0,
        beta2: float = 0.999,
        release: Release = "mean",
        decoder_scale: float = 1.0,
        pretrained: str = IMAGENET_RESNET,
        dropped_stages: int = 0,
        pretrained_lr: float | None = None,
    ) -> None:
        super().__init__(
            Description.of(data), lr, adversary_lr, kernel_lr, weight_decay, beta2, pretrained_lr
        )
        self.save_hyperparameters(frame=outermost_call(self), logger=False)
        # A checkpoint holds plain values only.
        self.hparams.update({name: plain(value) for name, value in self.hparams.items()})
        if latents < 1 or not lr > 0:
            raise FairbenchError(f"latents and lr must be above 0, and are {latents} and {lr}.")
        if release == "preimage" and not self.decodes:
            raise FairbenchError(f"{type(self).__name__} has no decoder, and so no preimage to release.")
        self.backbone = Backbone(
            backbone, hidden, self.data, bins, decoder_scale, (pretrained, dropped_stages)
        )
        self.classes = self.data.classes
        self.groups = self.data.groups
        self.latents = latents
        self.release = release

    def code(self, x: Tensor) -> Gaussian | Tensor:
        """The part of the latent that it releases: a posterior, or a tensor if it is deterministic."""
        raise NotImplementedError

    def start_at(self, x: Tensor) -> None:
        for module in self.modules():
            if isinstance(module, Bins):
                module.start_at(x)
            elif isinstance(module, Pretrained):
                module.fetch()

    def prefers_bfloat16(self, on_gpu: bool) -> bool:
        """Whether `fit` trains it in mixed precision by default, on a device that has instructions for that.

        Only where results are known to hold: with MLPs on Colored MNIST, FairFactorVAE's are worse. On a GPU
        a small network's casts would take longer than its convolutions.
        """
        backbone = self.backbone
        is_small = backbone.name in ("pooled", "conv") and not backbone.decodes_by_mlp
        suits = backbone.name == "pretrained" or (is_small and not on_gpu)
        return suits and is_ours(type(self).__module__)

    def row_weights(self, y: Tensor, s: Tensor) -> Tensor | None:
        """Weights for the probe's training rows, for a method that works by weighting them."""
        return None

    def views(self) -> Mapping[str, Callable[[Split], Tensor] | None]:
        """Further representations for the probe to score under the three-way protocol. None is its own."""
        return {}

    def row_noise(self) -> RowNoise | None:
        """The noise of its samples, keyed by its weights as they are now. None if it releases no sample."""
        if self.release != "sample":
            return None
        return RowNoise(self.parameters(), self.backbone.inputs).to(self.device)

    def release_of(self, x: Tensor, noise: RowNoise | None) -> Tensor:
        """The representations of a batch. Every interface comes here for the choice of mean or sample."""
        code = self.code(x)
        if isinstance(code, Tensor):
            return code.float()
        if noise is None:
            return code.mean
        finite = code._replace(log_var=code.log_var.clamp(max=MOST_LOG_VARIANCE))
        return finite.sample(noise(x, code.mean.shape[1]))

    def forward(self, x: Tensor) -> Tensor:
        """The representation of each row, which depends on that row alone, even in training mode."""
        with self.evaluating():
            return self.release_of(as_inputs(torch.as_tensor(x, device=self.device)), self.row_noise())

    def predict_step(self, batch: Any, batch_idx: int = 0, dataloader_idx: int = 0) -> Tensor:
        """A batch needs no labels."""
        return self(batch if isinstance(batch, Tensor) else batch["x" if isinstance(batch, Mapping) else 0])

    @torch.no_grad()
    def encode(self, split: Split) -> Tensor:
        """The representations of a whole split, on the CPU. Images are in their stored form."""
        noise = self.row_noise()
        return split.mapped(lambda batch: as_stored(self.release_of(batch.x, noise)), self.device)
