"""Checkpoints that are whole or absent, and that run no code when loaded."""

import io
import zipfile
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from fairbench.data import module_names
from fairbench.errors import FairbenchError
from fairbench.files import replacing
from fairbench.results.records import CHECKPOINT

MOST_STEPS_LOST = 400


class Saver(ModelCheckpoint):
    """Keeps `last.ckpt`, at the ends of epochs. It passes over short ones, which take less than a save."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, Path(CHECKPOINT).stem, enable_version_counter=False)
        self.saved_at = 0

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        step, steps = trainer.global_step, trainer.estimated_stepping_batches
        if trainer.should_stop or step >= min(steps, self.saved_at + min(MOST_STEPS_LOST, steps // 8)):
            self.saved_at = step
            super().on_train_epoch_end(trainer, pl_module)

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


def is_intact(path: Path) -> bool:
    """By the checksums of its zip archive, which torch does not read."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, EOFError, ValueError, NotImplementedError):
        return False


def data_state(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """What one of our data modules has stored in it."""
    return next((checkpoint[name] for name in module_names() if name in checkpoint), {})


def read_checkpoint(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise FairbenchError(f"There is no checkpoint at {path}.")
    problem = (
        f"{path} is not a fairbench checkpoint: it is damaged, or holds more than tensors and plain values."
    )
    if not is_intact(path):
        raise FairbenchError(problem)
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:
        raise FairbenchError(problem) from error
    if not isinstance(checkpoint, dict) or not {"state_dict", "history"} <= checkpoint.keys():
        raise FairbenchError(problem)
    return checkpoint
