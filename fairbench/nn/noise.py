"""The noise of a released sample: a secret function of the row, and of nothing else."""

import hashlib
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

WORD = 2**32 - 1
SIGMA = (0x61707865, 0x3320646E, 0x79622D32, 0x6B206574)
"""ChaCha's first four words."""
ROUNDS = 8
GRID = 1024
"""Inputs are hashed in steps of 1 / GRID, so that rounding in a caller's preparation draws no new noise."""


def chacha(key: Tensor, blocks: Tensor, rounds: int = ROUNDS) -> Tensor:
    """ChaCha's block function (RFC 8439) on 32-bit words held as int64: (8,) and (4, n) to (16, n).

    It is written in tensor operations because an exported encoder can call no library.
    """

    def mixed(total: Tensor, added: Tensor, turned: Tensor, bits: int) -> tuple[Tensor, Tensor]:
        total = (total + added) & WORD
        turned = turned ^ total
        return total, ((turned << bits) & WORD) | (turned >> (32 - bits))

    fixed = torch.cat([key.new_tensor(SIGMA), key])
    start = torch.cat([fixed[:, None].expand(-1, blocks.shape[1]), blocks])
    a, b, c, d = start.chunk(4)
    for index in range(rounds):
        for first, second in ((16, 12), (8, 7)):
            a, d = mixed(a, b, d, first)
            c, b = mixed(c, d, b, second)
        shift = 1 if index % 2 else -1  # Rounds take columns and diagonals in turn.
        b, c, d = b.roll(shift, 0), c.roll(2, 0), d.roll(-shift, 0)
    return (torch.cat([a, b, c, d]) + start) & WORD


class RowNoise(nn.Module):
    """Standard normal values that a row always gets, and that nobody can compute without the weights.

    Fresh noise could be averaged away over several releases, and seeded noise could be subtracted. Here a
    secret matrix hashes the row to four words, and a cipher turns those into the noise.

    Args:
        weights: A trained method's, which are the secret. Their order does not count.
        inputs: The number of values in a row.
    """

    key: Tensor
    matrix: Tensor

    def __init__(self, weights: Iterable[Tensor], inputs: int) -> None:
        super().__init__()
        arrays = (weight.detach().float().cpu().contiguous().numpy() for weight in weights)
        secret = hashlib.shake_256(b"".join(sorted(hashlib.sha256(array.data).digest() for array in arrays)))
        stream = secret.digest(32 + 8 * inputs)
        self.register_buffer("key", torch.tensor(np.frombuffer(stream[:32], "<u4").astype(np.int64)))
        matrix = np.frombuffer(stream[32:], "<u2").reshape(inputs, 4)
        self.register_buffer("matrix", torch.tensor(matrix.astype(np.float64)))

    def forward(self, x: Tensor, size: int) -> Tensor:
        # Whole numbers whose sums stay under 2**53, so the product is exact in any order and on any device.
        steps = (x.flatten(1) * GRID).round().clamp(-(2**20), 2**20).double()
        hashed = (steps @ self.matrix).long().T
        counters = torch.arange(-(-size // 16), device=x.device)
        words = chacha(self.key, ((hashed[:, :, None] + counters) & WORD).flatten(1))
        uniform = (words.T.reshape(-1, 16 * len(counters))[:, :size].double() + 0.5) / 2**32
        return torch.special.ndtri(uniform).float()
