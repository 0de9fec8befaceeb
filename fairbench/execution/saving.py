"""Has Lightning write checkpoints that are whole or absent."""

import io
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from fairbench.execution.checkpoints import read_checkpoint
from fairbench.files import replacing
from fairbench.results.records import CHECKPOINT

MOST_STEPS_LOST, ON_A_GPU = 400, 2500


class Saver(ModelCheckpoint):
    """Keeps `last.ckpt`, at the ends of epochs. It passes over short ones, which take less than a save."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, Path(CHECKPOINT).stem, enable_version_counter=False)
        self.saved_at = 0

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        step, steps = trainer.global_step, trainer.estimated_stepping_batches
        spacing = ON_A_GPU if pl_module.on_gpu else min(MOST_STEPS_LOST, steps // 8)
        if trainer.should_stop or step >= min(steps, self.saved_at + spacing):
            self.saved_at = step
            super().on_train_epoch_end(trainer, pl_module)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """After the last step nothing reads the optimiser's moments, which are two thirds of the file."""
        for optimizer in checkpoint.get("optimizer_states", []):
            if trainer.global_step >= trainer.estimated_stepping_batches:
                optimizer["state"] = {}

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """Mark the saved epoch as over. Under `max_steps` Lightning would end it a second time."""
        loop = checkpoint["loops"]["fit_loop"]
        for counts in loop["epoch_progress"].values():
            counts["completed"] = counts["processed"]
        batches = loop["epoch_loop.batch_progress"]
        batches.update(current=dict.fromkeys(batches["current"], 0), is_last_batch=False)
        self.saved_at = checkpoint["global_step"]


class SafeCheckpointIO(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        # Through memory, because torch's own writer reports a full disk as an obscure RuntimeError.
        buffer = io.BytesIO()
        torch.save(checkpoint, buffer)
        with replacing(Path(path)) as partial:
            partial.write_bytes(buffer.getbuffer())

    def load_checkpoint(
        self, path: Any, map_location: Any = None, weights_only: Any = None
    ) -> dict[str, Any]:
        return read_checkpoint(Path(path))
