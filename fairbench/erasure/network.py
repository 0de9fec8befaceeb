"""An eraser's network."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from fairbench.data.split import Split
from fairbench.nn.noise import RowNoise

WIDTH = 128


def small_network(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, outputs)
    )


class Erasure(nn.Module):
    """Embeddings to embeddings of the same shape. `fit_erasure` fills it.

    Inside, a row is its leading principal components, in units of the input's `scale`. It takes the affine
    map of the group that the `router` guesses, then the `correction`, and last its noise.
    """

    centre: Tensor
    scale: Tensor
    axes: Tensor
    maps: Tensor
    shifts: Tensor
    deviations: Tensor

    def __init__(self, dimensions: int, components: int, groups: int) -> None:
        super().__init__()
        self.router = nn.Linear(dimensions, groups)
        self.correction = small_network(components + groups, components)
        for name, shape in {
            "centre": (dimensions,),
            "scale": (),
            "axes": (dimensions, components),
            "maps": (groups, components, components),
            "shifts": (groups, components),
            "deviations": (components,),
        }.items():
            self.register_buffer(name, torch.zeros(shape))

    @classmethod
    def from_state(cls, state: Mapping[str, Tensor]) -> "Erasure":
        erasure = cls(len(state["centre"]), len(state["deviations"]), len(state["shifts"]))
        erasure.load_state_dict({key: value for key, value in state.items() if not key.startswith("noise.")})
        return erasure.finished()

    def finished(self) -> "Erasure":
        """Its weights, as they are now, become the key of its noise."""
        self.noise = RowNoise([*self.parameters(), self.centre], len(self.centre))
        return self.eval().requires_grad_(False)

    def scaled(self, z: Tensor) -> Tensor:
        return (z - self.centre) / self.scale

    def routed(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Scaled rows after their maps, and the correction's inputs."""
        u, guesses = x @ self.axes, self.router(x).softmax(1)
        routes, moved = guesses.argmax(1)[:, None], torch.zeros_like(u)
        for group, (matrix, shift) in enumerate(zip(self.maps, self.shifts, strict=True)):
            moved = moved + (routes == group) * (u @ matrix + shift)
        return moved, torch.cat([u, 6 * guesses - 3], 1)

    def forward(self, z: Tensor) -> Tensor:
        x = self.scaled(z)
        moved, inputs = self.routed(x)
        erased = moved + self.correction(inputs) + self.deviations * self.noise(x, len(self.deviations))
        return self.centre + self.scale * erased @ self.axes.T

    def applied(self, z: Tensor) -> Tensor:
        """Each row's result is the same to the last bit, whichever rows it comes with."""
        return Split.unlabelled(z).mapped(lambda batch: self(batch.x))
