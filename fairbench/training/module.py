"""The LightningModule that trains every method: one forward pass, one backward pass, one optimiser."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import TYPE_CHECKING, Any, ClassVar

import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_, clip_grad_value_

from fairbench.catalog.entries import is_ours
from fairbench.data.base import FairDataModule
from fairbench.data.description import Description
from fairbench.data.loader import derive_seed
from fairbench.data.plain import as_batch
from fairbench.data.split import Batch, Split
from fairbench.errors import FairbenchError
from fairbench.framework import LightningModule
from fairbench.nn.gaussian import Gaussian
from fairbench.training.loaders import data_of, own_data
from fairbench.training.optimizer import Optimizer, parameter_groups
from fairbench.training.replay import Replay
from fairbench.training.schedule import Schedule, Stage

if TYPE_CHECKING:
    from lightning.pytorch.utilities.types import OptimizerLRScheduler

NO_LENGTH = (
    "The learning rate's schedule needs the length of training: give trainer.max_steps, or "
    "trainer.max_epochs if the loader has a length. max_time alone is not enough."
)


class TrainingModule(LightningModule):
    """Minimises the sum of `losses`. `Method` documents the arguments."""

    name: str
    trains_on_y: ClassVar[bool] = True
    """If not, it learns from the meta set where the data have one."""
    renamed: ClassVar[tuple[tuple[str, str], ...]] = ()
    """The former and the present name of each network that older checkpoints and pickles call otherwise."""

    def __init__(
        self,
        data: Description,
        lr: float,
        adversary_lr: float | None,
        kernel_lr: float | None,
        weight_decay: float,
        beta2: float,
        pretrained_lr: float | None,
    ) -> None:
        super().__init__()
        self.data = data
        # Plain floats, since they reach the checkpoint, where a NumPy scalar would be refused as unsafe.
        self.lr = float(lr)
        self.adversary_lr = float(lr if adversary_lr is None else adversary_lr)
        self.pretrained_lr = float(lr if pretrained_lr is None else pretrained_lr)
        self.kernel_lr = float(kernel_lr or 0)
        self.weight_decay = float(weight_decay)
        self.beta2 = float(beta2)
        self.history: list[dict[str, float]] = []
        """Each epoch's mean of each loss term."""
        self.is_new = True
        """False once it holds weights that no initialisation from the data may overwrite."""
        self.stages: list[Stage] = []
        """For training in stages. `losses` reads `self.stage`, the index of the current one."""
        self.stage = 0
        self.compiles = False
        self.cuda_graphs = True
        self.finishes_checkpoints = True
        """Whether every checkpoint gets `finish`, since any may be the one that its user keeps."""
        self._terms: dict[tuple[str, ...], list[Tensor]] = {}
        self._idle: list[Tensor] = []
        self._rank, self._ranks = 0, 1  # Asking the trainer would break a compiled graph.
        self._replay: Replay | None = None
        self._is_finished, self._has_skipped = True, False

    # What a method declares.

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """The named, weighted terms whose sum is minimised. Keep shapes static: no masks, no `.item()`."""
        raise NotImplementedError

    def start_at(self, x: Tensor) -> None:
        """Set the initial weights that depend on the data, from some training rows."""

    def finish(self, train: Split) -> None:
        """Fit anything closed-form, into buffers, after the last step and before the last save."""

    @property
    def replayable(self) -> bool:
        """Whether a GPU may replay `losses` as a CUDA graph, which runs none of its Python code again.

        Set it to True if that code reads no Python value that changes, except numbers that are attributes of
        the method or of its children. A change in one of those starts a new graph.
        """
        return is_ours(type(self).__module__)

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

    @property
    def dataset(self) -> FairDataModule:
        return data_of(self.trainer, self.data)

    @property
    def steps_done(self) -> float:
        """The share of training that is over."""
        return self.global_step / self.trainer.estimated_stepping_batches

    # Lightning's hooks.

    def setup(self, stage: str) -> None:
        if self.trainer.strategy.root_device.type == "cuda":
            self.to(memory_format=torch.channels_last)  # As the images are.
        if self.trainer.precision.endswith("-true") and self.trainer.precision != "32-true":
            raise FairbenchError(
                "The weights stay in float32: use precision 32-true, bf16-mixed or 16-mixed."
            )
        if stage == "fit":
            x = self.dataset.training_sample(self.trains_on_y, 512 if self.data.shape else 2**15)
            if self.is_new:
                # `self.device` already names the trainer's device, where the weights have yet to move.
                self.start_at(x.to(next(self.parameters(), x).device))
            self.is_new = False

    def configure_optimizers(self) -> OptimizerLRScheduler:
        steps = self.trainer.estimated_stepping_batches
        if not 0 <= steps < math.inf:
            raise FairbenchError(NO_LENGTH)
        optimizer = Optimizer(
            parameter_groups(self, self.adversary_lr, self.kernel_lr, self.pretrained_lr),
            self.lr,
            (0.9, self.beta2),
            weight_decay=self.weight_decay,
            # Under float16 a fused optimiser unscales the gradients itself, too late for clipping.
            fused=self.trainer.precision != "16-mixed",
        )
        if self.trainer.precision == "bf16-mixed":
            optimizer.dtype = torch.bfloat16
        self._schedule = Schedule(self.stages, steps)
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
                "Raise the batch size instead."
            )

    def on_train_epoch_start(self) -> None:
        self._is_finished = False
        # Checkpoints hold no random state, so a resumed epoch is exact only if each has its own seed.
        if data := own_data(self.trainer):
            # On a CPU, `torch.manual_seed` would also format a traceback for each kind of accelerator.
            seeded = torch.default_generator if self.device.type == "cpu" else torch
            seeded.manual_seed(derive_seed(data.seed, self.current_epoch, 1))

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        stage = self._schedule.stage(self.global_step) if self.stages else 0
        if batch_idx == 0 or stage != self.stage:
            self.enter(stage)

    def enter(self, stage: int) -> None:
        """Freeze the networks of the other stages, their batch statistics included."""
        self.stage, self._idle = stage, []
        for index, declared in enumerate(self.stages):
            for network in declared.networks:
                network.train(index == stage)
                self._idle += [] if index == stage else network.parameters()

    def training_step(self, batch: Any, batch_idx: int) -> Tensor | None:
        batch = as_batch(batch)
        if len(batch.x) == 1 == self._ranks:  # What a loader has left over. BatchNorm needs two rows.
            self._has_skipped = True
            return None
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
        if not (self.on_gpu and self.cuda_graphs and self.replayable):
            return None
        from lightning.pytorch.strategies import SingleDeviceStrategy

        # DDP and float16's scaler both work inside Lightning's own backward pass, and only our own loader is
        # known to give batches of one size.
        is_single = isinstance(self.trainer.strategy, SingleDeviceStrategy)
        if is_single and self.trainer.precision != "16-mixed" and own_data(self.trainer):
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
        if self._has_skipped and not self._terms:
            raise FairbenchError("Every batch of this epoch had one row, and a step needs at least two.")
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
        logged = {f"loss/{name}": mean for name, mean in means.items()}
        self.trainer.callback_metrics.update({name: torch.tensor(mean) for name, mean in logged.items()})
        for logger in self.loggers:
            logger.log_metrics(logged, self.global_step)
        if self.trainer.should_stop or self.steps_done >= 1:
            self.finish_once()

    @property
    def awaits_finish(self) -> bool:
        return not self._is_finished and type(self).finish is not TrainingModule.finish

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """In evaluation mode, after which each network returns to its own."""
        modes = {module: module.training for module in self.modules()}
        self.eval()
        try:
            yield
        finally:
            for module, mode in modes.items():
                module.training = mode

    def finish_once(self) -> None:
        if self.awaits_finish:
            with self.evaluating():
                self.finish(self.dataset.training_rows(self.trains_on_y).resampled())
        self._is_finished = True

    def on_train_end(self) -> None:
        self.finish_once()  # A callback may have stopped training after the epoch's end.
        self._replay = None

    def validation_step(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> None:
        batch = as_batch(batch)
        loss = torch.stack(list(self.losses(batch).values())).sum()
        self.log("val/loss", loss, batch_size=len(batch.x), sync_dist=True)

    def test_step(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> None:
        """The probe callback does the testing."""

    # Checkpoints.

    def upgraded(self, weights: Mapping[str, Any]) -> Mapping[str, Any]:
        """Stored weights under their present names."""
        for former, present in self.renamed:
            weights = {re.sub(rf"^{former}\.", f"{present}.", name): value for name, value in weights.items()}
        return weights

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        self.is_new = False
        return super().load_state_dict(self.upgraded(state_dict), *args, **kwargs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        names = dict(self.renamed)
        networks = {names.get(name, name): network for name, network in state["_modules"].items()}
        super().__setstate__(state | {"_modules": networks})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = self.history
        if self.awaits_finish and self.finishes_checkpoints:
            unfinished = deepcopy(self.state_dict())
            self.finish_once()
            checkpoint["state_dict"] = deepcopy(self.state_dict())
            self.load_state_dict(unfinished)
            self._is_finished = False

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]
