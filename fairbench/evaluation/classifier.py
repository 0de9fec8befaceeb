"""Trains the networks of the probe and of the attackers."""

import copy
import math
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from fairbench.data.split import as_input
from fairbench.nn.readout import Readout

Classifier = Callable[[np.ndarray], np.ndarray]
"""Representations to class probabilities."""

MAX_EPOCHS = 100
PATIENCE = 5

PIXELS_SEEN = 140_000 * 32**2
IMAGE_BATCH = 64


def descend(
    optimizer: torch.optim.Optimizer,
    batches: Iterable[Tensor],
    loss: Callable[[Tensor], Tensor],
    schedule: torch.optim.lr_scheduler.LRScheduler | None = None,
) -> None:
    """A step on each batch of row numbers. The probe, the attackers and the oracles all train by this."""
    for rows in batches:
        optimizer.zero_grad()
        loss(rows).backward()
        optimizer.step()
        if schedule:
            schedule.step()


def fit_mlp(
    z: np.ndarray,
    labels: np.ndarray,
    *,
    classes: int,
    layers: int,
    seed: int,
    weights: np.ndarray | None = None,
) -> Readout:
    """Train until the loss on a held-out tenth of the rows stops falling, and keep the best epoch.

    The caller's random state is left as it was.
    """
    inputs, targets = torch.from_numpy(z), torch.from_numpy(labels)
    row_weights = torch.ones(len(z)) if weights is None else torch.from_numpy(weights)
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        readout = Readout(z.shape[1], classes, layers)
        network = readout.network
        optimizer = torch.optim.Adam(network.parameters(), 5e-3, fused=True)
        held, kept = torch.randperm(len(z)).tensor_split([max(1, len(z) // 10)])
        # 32 steps an epoch, up to batches of 512, which grow again past 256 steps.
        batch_size = max(16, min(512, len(kept) // 32), len(kept) // 256)

        def loss(rows: Tensor) -> Tensor:
            x, y, weight = (part.index_select(0, rows) for part in (inputs, targets, row_weights))
            return (cross_entropy(network(x), y, reduction="none") * weight).mean()

        best, best_epoch, best_network = float("inf"), 0, network
        for epoch in range(MAX_EPOCHS):
            descend(optimizer, kept[torch.randperm(len(kept))].split(batch_size), loss)
            with torch.no_grad():
                held_loss = loss(held).item()
            if held_loss < best - 1e-4:
                best, best_epoch, best_network = held_loss, epoch, copy.deepcopy(network)
            elif epoch - best_epoch >= PATIENCE:
                break
    readout.network = best_network
    return readout.eval().requires_grad_(False)


def one_cycle(
    network: nn.Module, batches: list[Tensor], loss: Callable[[Tensor], Tensor], lr: float, warm_up: float
) -> None:
    """One pass over `batches`, while the learning rate rises to `lr` and falls."""
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, lr, len(batches), pct_start=warm_up)
    descend(optimizer, batches, loss, schedule)


def fit_cnn(
    images: np.ndarray, labels: np.ndarray, *, classes: int, seed: int, weights: np.ndarray | None = None
) -> Readout:
    """Train on uint8 (rows, H, W, channels) for one cycle of the learning rate, of 3 to 20 epochs.

    Each batch shifts by up to a pixel. It trains on any GPU that the process uses, and returns on the CPU.
    """
    device = torch.device("cuda" if torch.cuda.is_initialized() else "cpu")
    inputs, targets = torch.from_numpy(images), torch.from_numpy(labels)
    row_weights = torch.ones(len(images)) if weights is None else torch.from_numpy(weights)
    epochs = min(20, max(3, PIXELS_SEEN // math.prod(images.shape[:3])))
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        readout = Readout(images.shape[-1], classes, layers=0)
        network = readout.network.to(device)
        parts = math.ceil(len(inputs) / IMAGE_BATCH)
        batches = [rows for _ in range(epochs) for rows in torch.randperm(len(inputs)).tensor_split(parts)]

        def loss(rows: Tensor) -> Tensor:
            parts = (inputs, targets, row_weights)
            x, y, weight = (part.index_select(0, rows).to(device, non_blocking=True) for part in parts)
            x = x.roll(torch.randint(-1, 2, (2,)).tolist(), (1, 2))
            return (cross_entropy(network(as_input(x)), y, reduction="none") * weight).mean()

        one_cycle(network, batches, loss, 3e-3, 0.15)
    return readout.cpu().eval().requires_grad_(False)
