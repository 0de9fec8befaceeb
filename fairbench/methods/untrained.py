"""The base of the controls that take no gradient step."""

from typing import Any

from fairbench.data.description import Description
from fairbench.methods.base import Method


class Untrained(Method):
    """A control with no network of its own."""

    encodes = False

    def __init__(self, data: Description | dict[str, Any]) -> None:
        super().__init__(data)

    def configure_optimizers(self) -> None:
        """There is nothing to optimise."""

    def training_step(self, batch: Any, batch_idx: int) -> None:
        self.trainer.should_stop = True

    def validation_step(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> None:
        """It has no loss."""
