"""The base of the methods and controls that take no gradient step."""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor

from fairbench.data.description import Description
from fairbench.data.split import Split
from fairbench.errors import UnfitError
from fairbench.methods.base import Method
from fairbench.training.loaders import own_data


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


class FittedAtOnce(Untrained):
    """`fit_on` fills its buffers. One that starts empty takes its shape from that, or from a checkpoint."""

    tables_only: ClassVar[bool] = True
    two_classes_only: ClassVar[bool] = False
    is_fitted: Tensor

    def __init__(self, data: Description | dict[str, Any]) -> None:
        super().__init__(data)
        if self.tables_only and self.backbone.images:
            raise UnfitError(f"{self.name} runs on tables only.")
        if self.two_classes_only and self.classes != 2:
            raise UnfitError(f"{self.name} needs two classes, and this target has {self.classes}.")
        self.register_buffer("is_fitted", torch.tensor(False))

    def fit_on(self, train: Split, seed: int) -> None:
        raise NotImplementedError

    def fit_once(self, train: Split, seed: int) -> None:
        if not self.is_fitted:
            device = self.device
            self.cpu().fit_on(train, seed)
            self.to(device).is_fitted.fill_(True)

    def on_fit_start(self) -> None:
        data = own_data(self.trainer)
        self.fit_once(self.dataset.training_rows(self.trains_on_y), data.seed if data else 0)

    def upgraded(self, weights: Mapping[str, Any]) -> Mapping[str, Any]:
        """A checkpoint of format 1 holds nothing of a control, which the probe then fits again."""
        return weights or self.state_dict()

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        return super().load_state_dict(state_dict, *args, **kwargs | {"assign": True})

    def _load_from_state_dict(self, state_dict: Mapping[str, Any], prefix: str, *args: Any) -> None:
        for name, buffer in self.named_buffers():
            if prefix + name in state_dict and not buffer.numel():
                buffer.resize_(state_dict[prefix + name].shape)
        super()._load_from_state_dict(state_dict, prefix, *args)
