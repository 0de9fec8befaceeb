"""Decoders, each with the reconstruction loss that suits its output."""

import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss, mse_loss, one_hot

from fairbench.losses.reconstruction import table_error


class TableDecoder(nn.Module):
    """Latents to a table's numeric values and category logits."""

    membership: Tensor

    def __init__(self, network: nn.Module, categories: list[int]) -> None:
        super().__init__()
        self.network = network
        self.categories = categories
        membership = torch.eye(len(categories)).repeat_interleave(
            torch.tensor(categories, dtype=torch.long), 0
        )
        self.register_buffer("membership", membership, persistent=False)

    def forward(self, z: Tensor) -> Tensor:
        return self.network(z).float()

    def harden(self, output: Tensor) -> Tensor:
        """An output as a table's inputs: each categorical column takes its likeliest value."""
        values, *columns = output.split([output.shape[1] - sum(self.categories), *self.categories], 1)
        return torch.cat([values, *(one_hot(logits.argmax(1), logits.shape[1]) for logits in columns)], 1)

    def error(self, z: Tensor, x: Tensor) -> Tensor:
        return table_error(self(z), x, self.membership)


class ImageDecoder(nn.Module):
    """Latents to images in [-1, 1]. The loss is the absolute error, summed over pixels."""

    offset: Tensor

    def __init__(self, network: nn.Module, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.network = network
        self.squared = False
        """Use the squared error. Early on, the absolute one can drive dark pixels into tanh's flat tail."""
        self.register_buffer("offset", torch.zeros(shape))

    def start_at(self, mean_image: Tensor) -> None:
        self.offset.copy_(mean_image.clamp(-0.9, 0.9).atanh())

    def forward(self, z: Tensor) -> Tensor:
        return (self.network(z).float() + self.offset).tanh_()

    def error(self, z: Tensor, x: Tensor) -> Tensor:
        return (mse_loss if self.squared else l1_loss)(self(z), x, reduction="sum") / len(x)
