"""The base class that trains every method: one forward pass, one backward pass, one optimiser."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.nn.utils import clip_grad_norm_, clip_grad_value_

from fairbench.data.base import FairDataModule
from fairbench.data.loader import derive_seed
from fairbench.data.split import Batch, Split
from fairbench.errors import FairbenchError
from fairbench.nn.backbones import Backbone, BackboneName
from fairbench.nn.gaussian import Gaussian
from fairbench.nn.heads import Adversary

Release = Literal["mean", "sample"]

WARM_UP = 0.03
"""The share of the steps over which the learning rate rises, before its cosine decay to zero."""


class Method(LightningModule):
    """A way to learn a code `z` of `x` that is useful for `y` and fair to the groups `s`.

    A subclass builds its networks from `self.backbone`, and gives `losses` and `code`.

    Args:
        data: The data module's description. The command line links it.
        backbone: The kind of encoder and decoder.
        hidden: An MLP's hidden widths (128-64 for tables, 256-256 for images), or `conv`'s channels.
        latents: The size of the whole latent space.
        lr: Adam's peak learning rate.
        adversary_lr: The peak learning rate of adversaries and discriminators, if it is not `lr`.
        weight_decay: Decoupled weight decay.
        beta2: The decay of Adam's second moment.
        release: Whether the probe and the attackers get the posterior's mean or a sample of it.
    """

    name: str
    trains_on_y: ClassVar[bool] = True
    needs_s: ClassVar[bool] = False
    """Whether it reads `s` at inference."""
    dial: ClassVar[str | None] = None
    """The argument that is its fairness weight: the axis of its trade-off curve."""
    caveat: ClassVar[str | None] = None
    """A footnote for every table that shows it."""

    def __init__(
        self,
        data: dict[str, Any],
        backbone: BackboneName = "mlp",
        hidden: Sequence[int] | None = None,
        latents: int = 32,
        lr: float = 3e-3,
        adversary_lr: float | None = None,
        weight_decay: float = 0.0,
        beta2: float = 0.999,
        release: Release = "mean",
    ) -> None:
        super().__init__()
        self.save_hyperparameters(logger=False)
        if latents < 1 or not lr > 0:
            raise FairbenchError(f"latents and lr must be above 0, and are {latents} and {lr}.")
        self.backbone = Backbone(backbone, hidden, data)
        self.classes: int = data["classes"]
        self.groups: int = data["groups"]
        self.latents = latents
        self.lr = lr
        self.adversary_lr = lr if adversary_lr is None else adversary_lr
        self.weight_decay = weight_decay
        self.beta2 = beta2
        self.release = release
        self.history: list[dict[str, float]] = []
        """Each epoch's mean of each loss term."""
        self._terms: list[Tensor] = []
        self._term_names: list[str] = []

    # What a method declares.

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """The named, weighted terms whose sum is minimised. Keep shapes static: no masks, no `.item()`."""
        raise NotImplementedError

    def code(self, x: Tensor) -> Gaussian | Tensor:
        """The code that it releases: a posterior, or a plain tensor if the encoder is deterministic."""
        raise NotImplementedError

    def finish(self, train: Split) -> None:
        """Fit anything closed-form, into buffers, after the last step and before the last save."""

    def row_weights(self, y: Tensor, s: Tensor) -> Tensor | None:
        """Weights for the probe's training rows, for a method that works by weighting them."""
        return None

    # What its losses may use.

    def sample(self, posterior: Gaussian) -> Tensor:
        """Noise is drawn for the global batch, so a row's sample is the same on any number of devices."""
        rows, size = posterior.mean.shape
        ranks = 1 if self._trainer is None else self.trainer.world_size
        return posterior.sample(torch.randn(ranks, rows, size, device=self.device)[self.global_rank])

    def gather(self, rows: Tensor) -> Tensor:
        """The global batch, with gradients, for terms that pair or shuffle rows."""
        if self._trainer is None or self.trainer.world_size == 1:
            return rows
        gathered = self.trainer.strategy.all_gather(rows, sync_grads=rows.requires_grad)
        if gathered.requires_grad:
            # The backward pass sends raw memory, and would silently scramble a transposed gradient.
            gathered.register_hook(Tensor.contiguous)
        return gathered.flatten(0, 1)

    @torch.no_grad()
    def encode(self, split: Split, seed: int) -> Tensor:
        """The released code of each row. The noise of a sample depends only on `seed` and the row."""
        codes = [self.code(batch.x) for batch in split.batches(self.device)]
        if isinstance(codes[0], Tensor):
            return torch.cat(codes).float().cpu()  # type: ignore[arg-type]
        posterior = Gaussian(*(torch.cat(parts).cpu() for parts in zip(*codes, strict=True)))
        if self.release == "mean":
            return posterior.mean
        generator = torch.Generator().manual_seed(seed)
        return posterior.sample(torch.randn(posterior.mean.shape, generator=generator))

    # Lightning's hooks.

    @property
    def dataset(self) -> FairDataModule:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    @property
    def steps_done(self) -> float:
        """The share of training that is over."""
        return self.global_step / self.trainer.estimated_stepping_batches

    def configure_optimizers(self) -> OptimizerLRScheduler:
        opposed = [
            p for module in self.modules() if isinstance(module, Adversary) for p in module.parameters()
        ]
        taken = set(opposed)
        groups: list[dict[str, Any]] = [{"params": [p for p in self.parameters() if p not in taken]}]
        if opposed:
            groups.append({"params": opposed, "lr": self.adversary_lr})
        # Under float16 a fused optimiser unscales the gradients itself, too late for clipping.
        fused = self.trainer.precision != "16-mixed"
        betas = (0.9, self.beta2)
        optimizer = torch.optim.AdamW(groups, self.lr, betas, weight_decay=self.weight_decay, fused=fused)
        steps = max(1, self.trainer.estimated_stepping_batches)

        def factor(step: int) -> float:
            return min(1, (step + 1) / (WARM_UP * steps)) * (1 + math.cos(math.pi * step / steps)) / 2

        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def configure_gradient_clipping(
        self,
        optimizer: Any,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        # By group, since one norm over all parameters would couple the encoder to its adversaries.
        clip = clip_grad_value_ if gradient_clip_algorithm == "value" else clip_grad_norm_
        if gradient_clip_val:
            for group in optimizer.param_groups:
                clip(group["params"], gradient_clip_val)

    def on_fit_start(self) -> None:
        if self.trainer.accumulate_grad_batches > 1:
            raise FairbenchError(
                "accumulate_grad_batches would change the loss terms that pair or shuffle rows. "
                "Raise data.batch_size instead."
            )

    def on_train_epoch_start(self) -> None:
        # Checkpoints hold no random state, so a resumed epoch is exact only if each has its own seed.
        torch.manual_seed(derive_seed(self.dataset.seed, self.current_epoch, 1))

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        terms = self.losses(batch)
        values = torch.stack(list(terms.values()))
        # Logged once an epoch: a call of `self.log` for each term would double a small model's step.
        self._term_names = list(terms)
        self._terms.append(values.detach())
        return values.sum()

    def on_train_epoch_end(self) -> None:
        steps = self.trainer.strategy.reduce(torch.stack(self._terms), reduce_op="mean")
        self._terms.clear()
        if broken := (~steps.isfinite()).nonzero().tolist():
            step, term = broken[0]
            raise FairbenchError(
                f"The loss term '{self._term_names[term]}' of {self.name} became {steps[step, term].item()} "
                f"in step {step + 1} of epoch {self.current_epoch + 1}. Lower model.lr or that term's weight."
            )
        self.history.append(dict(zip(self._term_names, steps.mean(0).tolist(), strict=True)))
        for logger in self.loggers:
            logger.log_metrics({f"loss/{k}": v for k, v in self.history[-1].items()}, self.global_step)
        if self.trainer.should_stop or self.steps_done >= 1:
            self.eval()
            self.finish(self.dataset.splits.train)
            self.train()

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        """The probe callback does the testing."""

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = self.history

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]
