"""Checkpoints that are whole or absent, and that run no code when loaded."""

import io
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins import TorchCheckpointIO

from fairbench.errors import FairbenchError
from fairbench.files import replacing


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


def read_checkpoint(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise FairbenchError(f"There is no checkpoint at {path}.")
    problem = (
        f"{path} is not a fairbench checkpoint: it is damaged, or holds more than tensors and plain values."
    )
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:
        raise FairbenchError(problem) from error
    if not isinstance(checkpoint, dict) or not {"state_dict", "history"} <= checkpoint.keys():
        raise FairbenchError(problem)
    return checkpoint
