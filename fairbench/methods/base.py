"""The base class that trains every method: one forward pass, one backward pass, one optimiser."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import torch
from lightning import LightningModule
from lightning.pytorch.strategies import SingleDeviceStrategy
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.nn.utils import clip_grad_norm_, clip_grad_value_

from fairbench.data.base import FairDataModule
from fairbench.data.loader import derive_seed
from fairbench.data.split import Batch, Split
from fairbench.errors import FairbenchError
from fairbench.methods.optimizer import Optimizer
from fairbench.methods.replay import Replay
from fairbench.methods.schedule import Schedule, Stage
from fairbench.nn.backbones import Backbone, BackboneName
from fairbench.nn.bins import Bins
from fairbench.nn.gaussian import Gaussian
from fairbench.nn.heads import Opponent
from fairbench.nn.noise import RowNoise

Release = Literal["mean", "sample", "preimage"]
MOST_LOG_VARIANCE = 40.0
"""Of a released sample. A row far from the training rows could otherwise overflow."""


class Method(LightningModule):
    """A way to learn a code `z` of `x` that is useful for `y` and fair to the groups `s`.

    A subclass builds its networks from `self.backbone`, and gives `losses` and `code`.

    Args:
        data: The data module's description. The command line links it.
        backbone: The kind of encoder and decoder.
        hidden: An MLP's hidden widths (128-64 for tables, 256-256 for images), or `conv`'s channels.
        bins: For a table, the pieces of each numeric column's piecewise-linear encoding. 0 is none.
        latents: The size of the whole latent space.
        lr: Adam's peak learning rate.
        adversary_lr: The peak learning rate of adversaries and discriminators, if it is not `lr`.
        kernel_lr: If given, batch-normalised convolutions learn by Muon at this peak rate, not by Adam.
        weight_decay: Decoupled weight decay, of all but the adversaries.
        beta2: The decay of Adam's second moment.
        release: What the probe and the attackers get: the posterior's mean, a sample of it, or the
            `preimage`, which is the mean decoded with zeros for every other code.
    """

    name: str
    trains_on_y: ClassVar[bool] = True
    """If not, it learns from the meta set where the data have one."""
    needs_s: ClassVar[bool] = False
    """Whether it reads `s` at inference."""
    dial: ClassVar[str | None] = None
    """The argument that is its fairness weight: the axis of its trade-off curve."""
    caveat: str | None = None
    """A footnote for every table that shows it."""
    decodes: ClassVar[bool] = False

    def __init__(
        self,
        data: dict[str, Any],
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
    ) -> None:
        super().__init__()
        self.save_hyperparameters(logger=False)
        if latents < 1 or not lr > 0:
            raise FairbenchError(f"latents and lr must be above 0, and are {latents} and {lr}.")
        if release == "preimage" and not self.decodes:
            raise FairbenchError(f"{type(self).__name__} has no decoder, and so no preimage to release.")
        self.backbone = Backbone(backbone, hidden, data, bins)
        self.classes: int = data["classes"]
        self.groups: int = data["groups"]
        self.latents = latents
        self.lr = lr
        self.adversary_lr = lr if adversary_lr is None else adversary_lr
        self.kernel_lr = kernel_lr
        self.weight_decay = weight_decay
        self.beta2 = beta2
        self.release = release
        self.history: list[dict[str, float]] = []
        """Each epoch's mean of each loss term."""
        self.is_new = True
        """False once it holds trained weights, which no initialisation from the data may overwrite."""
        self.stages: list[Stage] = []
        """For training in stages. `losses` reads `self.stage`, the index of the current one."""
        self.stage = 0
        self._terms: dict[tuple[str, ...], list[Tensor]] = {}
        self._idle: list[Tensor] = []
        self._rank, self._ranks = 0, 1  # Asking the trainer would break a compiled graph.
        self._replay: Replay | None = None
        self.compiles = False
        self.cuda_graphs = True

    # What a method declares.

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """The named, weighted terms whose sum is minimised. Keep shapes static: no masks, no `.item()`."""
        raise NotImplementedError

    def code(self, x: Tensor) -> Gaussian | Tensor:
        """The code that it releases: a posterior, or a plain tensor if the encoder is deterministic."""
        raise NotImplementedError

    def finish(self, train: Split) -> None:
        """Fit anything closed-form, into buffers, after the last step and before the last save."""

    def start_at(self, x: Tensor) -> None:
        """Set the initial weights that depend on the data, from some training rows."""
        for module in self.modules():
            if isinstance(module, Bins):
                module.start_at(x)

    def row_weights(self, y: Tensor, s: Tensor) -> Tensor | None:
        """Weights for the probe's training rows, for a method that works by weighting them."""
        return None

    @property
    def replayable(self) -> bool:
        """Whether a GPU may replay `losses` as a CUDA graph, which runs none of its Python code again.

        Set it to True if that code reads no Python value that changes, except numbers that are attributes of
        the method or of its children. A change in one of those starts a new graph.
        """
        return type(self).__module__.startswith("fairbench.")

    # What its losses may use.

    def noise(self, like: Tensor, draw: Callable[..., Tensor] = torch.randn) -> Tensor:
        """Drawn for the global batch, so that a row's noise is the same on any number of devices."""
        return draw(self._ranks, *like.shape, device=like.device)[self._rank]

    def sample(self, posterior: Gaussian) -> Tensor:
        return posterior.sample(self.noise(posterior.mean))

    def gather(self, rows: Tensor) -> Tensor:
        """The global batch, with gradients, for terms that pair or shuffle rows."""
        if self._ranks == 1:
            return rows
        gathered = self.trainer.strategy.all_gather(rows, sync_grads=rows.requires_grad)
        if gathered.requires_grad:
            # The backward pass sends raw memory, and would silently scramble a transposed gradient.
            gathered.register_hook(Tensor.contiguous)
        return gathered.flatten(0, 1)

    # What it releases.

    def row_noise(self) -> RowNoise | None:
        """The noise of its samples, keyed by its weights as they are now. None if it releases no sample."""
        if self.release != "sample":
            return None
        return RowNoise(self.parameters(), self.backbone.inputs).to(self.device)

    def release_of(self, x: Tensor, noise: RowNoise | None) -> Tensor:
        """The released code of a batch. The probe, `transform` and an exported encoder all call this."""
        code = self.code(x)
        if isinstance(code, Tensor):
            return code.float()
        if noise is None:
            return code.mean
        finite = code._replace(log_var=code.log_var.clamp(max=MOST_LOG_VARIANCE))
        return finite.sample(noise(x, code.mean.shape[1]))

    @torch.no_grad()
    def encode(self, split: Split) -> Tensor:
        """The released code of each row, which depends on that row alone."""
        noise = self.row_noise()
        return torch.cat([self.release_of(batch.x, noise).cpu() for batch in split.batches(self.device)])

    # Lightning's hooks.

    @property
    def dataset(self) -> FairDataModule:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    @property
    def steps_done(self) -> float:
        """The share of training that is over."""
        return self.global_step / self.trainer.estimated_stepping_batches

    def setup(self, stage: str) -> None:
        if self.trainer.strategy.root_device.type == "cuda":
            self.to(memory_format=torch.channels_last)  # As the images are.
        if stage == "fit" and self.is_new:
            rows = self.dataset.training_rows(self.trains_on_y)
            most = 512 if self.backbone.images else 2**15
            self.start_at(rows.batch(slice(None, None, 1 + len(rows) // most)).x)

    def parameter_groups(self) -> list[dict[str, Any]]:
        parts = list(self.modules())
        opposed = [p for part in parts if isinstance(part, Opponent) for p in part.parameters()]
        # A convolution without a bias is batch-normalised, so the size of its steps is all that matters.
        normalised = [part.weight for part in parts if isinstance(part, nn.Conv2d) and part.bias is None]
        kernels = normalised if self.kernel_lr else []
        taken = {*opposed, *kernels}
        groups: list[dict[str, Any]] = [
            {"params": [p for p in self.parameters() if p not in taken]},
            {"params": opposed, "lr": self.adversary_lr, "weight_decay": 0.0},
            {"params": kernels, "lr": self.kernel_lr, "orthogonal": True},
        ]
        return [group for group in groups if group["params"]]

    def configure_optimizers(self) -> OptimizerLRScheduler:
        # Under float16 a fused optimiser unscales the gradients itself, too late for clipping.
        fused = self.trainer.precision != "16-mixed"
        betas = (0.9, self.beta2)
        optimizer = Optimizer(
            self.parameter_groups(), self.lr, betas, weight_decay=self.weight_decay, fused=fused
        )
        self._schedule = Schedule(self.stages, self.trainer.estimated_stepping_batches)
        # A lambda, since the scheduler would put a callable object's attributes in the checkpoint.
        rates = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: self._schedule.factor(step))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": rates, "interval": "step"}}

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
        self._rank, self._ranks = self.global_rank, self.trainer.world_size
        if self.compiles:
            self.losses = torch.compile(self.losses, dynamic=False)  # type: ignore[method-assign]
        if self.trainer.accumulate_grad_batches > 1:
            raise FairbenchError(
                "accumulate_grad_batches would change the loss terms that pair or shuffle rows. "
                "Raise data.batch_size instead."
            )

    def on_train_epoch_start(self) -> None:
        # Checkpoints hold no random state, so a resumed epoch is exact only if each has its own seed.
        torch.manual_seed(derive_seed(self.dataset.seed, self.current_epoch, 1))

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        stage = self._schedule.stage(self.global_step) if self.stages else 0
        if batch_idx == 0 or stage != self.stage:
            self.enter(stage)

    def enter(self, stage: int) -> None:
        """Freeze the networks of the other stages, their batch statistics included."""
        self.stage, self._idle = stage, []
        for index, (_, networks) in enumerate(self.stages):
            for network in networks:
                network.train(index == stage)
                self._idle += [] if index == stage else network.parameters()

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        if replay := self.current_replay():
            names, values = replay(batch)
        else:
            terms = self.losses(batch)
            names, values = tuple(terms), torch.stack(list(terms.values()))
        # Logged once an epoch: a call of `self.log` for each term would double a small model's step.
        self._terms.setdefault(names, []).append(values.detach())
        if self._idle and self._ranks > 1:  # DDP waits for a gradient of every parameter.
            return values.sum() + 0 * torch.stack([parameter.sum() for parameter in self._idle]).sum()
        return values.sum()

    def current_replay(self) -> Replay | None:
        # DDP and float16's scaler both work inside Lightning's own backward pass.
        plain = (
            isinstance(self.trainer.strategy, SingleDeviceStrategy) and self.trainer.precision != "16-mixed"
        )
        if self.cuda_graphs and self.replayable and self.on_gpu and plain:
            parts = (self, *self.children())
            phase = [
                value for part in parts for value in vars(part).values() if isinstance(value, int | float)
            ]
            if self._replay is None or self._replay.phase != phase:
                self._replay = Replay(self.losses, self.parameters(), phase)
        return self._replay

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        if self._replay:
            self._replay.hand_over()
        else:
            super().backward(loss, *args, **kwargs)

    def on_before_optimizer_step(self, optimizer: Any) -> None:
        for parameter in self._idle:
            parameter.grad = None  # A gradient of zero would still let momentum and weight decay move it.

    def on_train_epoch_end(self) -> None:
        means: dict[str, float] = {}
        for names, values in self._terms.items():
            steps = self.trainer.strategy.reduce(torch.stack(values), reduce_op="mean")
            if broken := (~steps.isfinite()).nonzero().tolist():
                step, term = broken[0]
                raise FairbenchError(
                    f"The loss term '{names[term]}' of {self.name} became {steps[step, term].item()} in step "
                    f"{step + 1} of epoch {self.current_epoch + 1}. Lower model.lr or that term's weight."
                )
            means |= dict(zip(names, steps.mean(0).tolist(), strict=True))
        self._terms.clear()
        self.history.append(means)
        for logger in self.loggers:
            logger.log_metrics({f"loss/{k}": v for k, v in self.history[-1].items()}, self.global_step)
        if self.trainer.should_stop or self.steps_done >= 1:
            self.eval()
            self.finish(self.dataset.training_rows(self.trains_on_y))
            self.train()

    def on_train_end(self) -> None:
        self._replay = None

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        """The probe callback does the testing."""

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = self.history

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]
