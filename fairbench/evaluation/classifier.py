"""The MLP that the probe and one of the attackers train on codes."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from fairbench.nn.heads import mlp

Classifier = Callable[[np.ndarray], np.ndarray]
"""Codes to class probabilities."""

WIDTH = 64
MAX_EPOCHS = 100
PATIENCE = 5


def fit_mlp(
    z: np.ndarray,
    labels: np.ndarray,
    *,
    classes: int,
    layers: int,
    seed: int,
    weights: np.ndarray | None = None,
) -> Classifier:
    """Train until the loss on a held-out tenth of the rows stops falling, and keep the best epoch.

    The caller's random state is left as it was.
    """
    inputs, targets = torch.from_numpy(z), torch.from_numpy(labels)
    row_weights = torch.ones(len(z)) if weights is None else torch.from_numpy(weights)
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        network = nn.Sequential(*mlp([z.shape[1], *[WIDTH] * (layers - 1), classes]))
        optimizer = torch.optim.Adam(network.parameters(), 5e-3, fused=True)
        held, kept = torch.randperm(len(z)).tensor_split([max(1, len(z) // 10)])
        batch_size = min(512, max(16, len(kept) // 32))

        def loss(rows: torch.Tensor) -> torch.Tensor:
            errors = cross_entropy(network(inputs[rows]), targets[rows], reduction="none")
            return (errors * row_weights[rows]).mean()

        best, best_epoch, best_network = float("inf"), 0, network
        for epoch in range(MAX_EPOCHS):
            for rows in kept[torch.randperm(len(kept))].split(batch_size):
                optimizer.zero_grad()
                loss(rows).backward()
                optimizer.step()
            held_loss = loss(held).item()
            if held_loss < best - 1e-4:
                best, best_epoch, best_network = held_loss, epoch, copy.deepcopy(network)
            elif epoch - best_epoch >= PATIENCE:
                break
    return lambda codes: best_network(torch.from_numpy(codes)).softmax(1).detach().numpy()
