"""What the autoencoders share: a latent space in named blocks, and a decoder that reads them."""

from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from fairbench.data.split import Batch, Split, as_stored
from fairbench.errors import FairbenchError
from fairbench.methods.base import Method
from fairbench.nn.decoders import ImageDecoder, TableDecoder
from fairbench.nn.gaussian import Gaussian
from fairbench.nn.noise import RowNoise


class Autoencoder(Method):
    """A method with a decoder. The names of its latent blocks drive Table 2's swap and the paper's figures.

    Args:
        squared_share: For images, the share of training that starts on the squared reconstruction error,
            before the absolute one takes over.
        pixel_weight: For images, the weight of that error. The higher, the more latents the KL leaves in use.
    """

    decodes = True
    released: ClassVar[str]
    """The block that goes downstream."""
    sensitive: ClassVar[str | None]
    """The block that carries `s`, if there is one."""

    blocks: dict[str, int]
    """The size of each Gaussian block, in the order in which the decoder reads them."""
    encoder: torch.nn.Module
    decoder: ImageDecoder | TableDecoder

    def __init__(self, squared_share: float = 0.0, pixel_weight: float = 1.0, **shared: Any) -> None:
        super().__init__(**shared)
        if not pixel_weight > 0:
            raise FairbenchError(f"pixel_weight must be above 0, not {pixel_weight}.")
        self.squared_share = squared_share
        self.pixel_weight = pixel_weight

    def start_at(self, x: Tensor) -> None:
        super().start_at(x)
        if isinstance(self.decoder, ImageDecoder):
            self.decoder.start_at(x.mean(0))

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        for decoder in self.children():
            if isinstance(decoder, ImageDecoder):
                decoder.squared = self.steps_done < self.squared_share
                decoder.weight = self.pixel_weight

    def divide(self, names: tuple[str, ...], size: int | None) -> dict[str, int]:
        """Blocks of `size` (by default a quarter of the latents) for `names`, after a z_x of all the rest."""
        size = self.latents // 4 if size is None else size
        if size < 1 or size * len(names) >= self.latents:
            raise FairbenchError(
                f"{self.name} needs {len(names)} blocks of {max(size, 1)} and room for z_x, "
                f"which {self.latents} latents cannot hold."
            )
        return {"z_x": self.latents - size * len(names), **dict.fromkeys(names, size)}

    @property
    def sizes(self) -> list[int]:
        return list(self.blocks.values())

    def posterior(self, x: Tensor) -> Gaussian:
        """Of all Gaussian blocks, side by side."""
        return Gaussian.from_output(self.encoder(x))

    def kl_terms(self, kl: Tensor) -> dict[str, Tensor]:
        """A term for each block, from the KL of each dimension. One near zero marks an empty block."""
        return {
            f"kl_{name}": part.sum() for name, part in zip(self.blocks, kl.split(self.sizes), strict=True)
        }

    def code(self, x: Tensor) -> Gaussian | Tensor:
        return self.posterior(x).split(self.sizes)[list(self.blocks).index(self.released)]

    def means(self, batch: Batch) -> dict[str, Tensor]:
        """Everything that the decoder reads, by name and in order, without noise."""
        return dict(zip(self.blocks, self.posterior(batch.x).mean.split(self.sizes, 1), strict=True))

    def decode(self, codes: dict[str, Tensor]) -> Tensor:
        return self.decoder(torch.cat(list(codes.values()), 1))

    def null_sample(self, batch: Batch, kept: str) -> Tensor:
        """Inputs decoded from the block `kept` alone, with zeros for the others."""
        output = self.decode({name: z * (name == kept) for name, z in self.means(batch).items()})
        return output if self.backbone.images else self.decoder.harden(output)  # type: ignore[operator]

    @torch.no_grad()
    def preimages(self, split: Split, kept: str) -> Tensor:
        """Each row's null-sample, in the form in which the data are stored."""
        return torch.cat([as_stored(self.null_sample(b, kept)).cpu() for b in split.batches(self.device)])

    def release_of(self, x: Tensor, noise: RowNoise | None) -> Tensor:
        if self.release != "preimage":
            return super().release_of(x, noise)
        unread = x.new_zeros(x.shape[0], dtype=torch.long)
        return self.null_sample(Batch(x, unread, unread), self.released)


class Conditional(Autoencoder):
    """An autoencoder with one latent block. Its decoder is also given s, so the block need not hold it."""

    released = "z"
    sensitive = "s"

    def __init__(self, **shared: Any) -> None:
        super().__init__(**shared)
        self.blocks = {"z": self.latents}
        self.encoder = self.backbone.encoder(2 * self.latents)
        self.decoder = self.backbone.decoder(self.latents + self.groups)

    def means(self, batch: Batch) -> dict[str, Tensor]:
        return {**super().means(batch), "s": one_hot(batch.s, self.groups).float()}

    def error(self, z: Tensor, batch: Batch) -> Tensor:
        return self.decoder.error(torch.cat([z, one_hot(batch.s, self.groups)], 1), batch.x)
