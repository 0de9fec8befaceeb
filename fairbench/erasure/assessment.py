"""What an eraser hides and what it keeps, on rows that it never saw."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import normalize

from fairbench.erasure.fitting import linear_erasure
from fairbench.errors import FairbenchError
from fairbench.evaluation.attackers import auc, fit_attackers
from fairbench.evaluation.evaluate import Codes, accuracy, fit_probe, standardiser

Erase = Callable[[np.ndarray], np.ndarray]

SHARES = (0.5, 0.3, 0.2)
MOST_ATTACKED, MOST_COMPARED = 20_000, 5000
"""Rows. With more, the attackers and the search for neighbours would take longer than the eraser."""
NEIGHBOURS = 10


@dataclass(frozen=True)
class Thirds:
    own: Codes
    """The eraser learns from these."""
    fresh: Codes
    test: Codes

    @classmethod
    def of(cls, rows: Codes, seed: int = 0) -> "Thirds":
        """Each has its share of each group, and the rows of one unit stay together."""
        keys = np.arange(len(rows.s)) if rows.units is None else rows.units
        _, first, unit_of_row = np.unique(keys, return_index=True, return_inverse=True)
        generator, parts = np.random.default_rng(seed), np.zeros(len(first), int)
        for group in np.unique(rows.s):
            own = generator.permutation(np.flatnonzero(rows.s[first] == group))
            parts[own] = np.searchsorted(np.cumsum(SHARES), (np.arange(len(own)) + 0.5) / len(own))
        order = generator.permutation(len(keys))
        thirds = [rows[order[parts[unit_of_row[order]] == part]] for part in range(len(SHARES))]
        if any((np.bincount(third.s) > 1).sum() < 2 for third in thirds):
            raise FairbenchError(f"{len(first):,} units are too few to hold out some of each group.")
        return cls(*thirds)


@dataclass(frozen=True)
class Assessment:
    leakage_own: float
    leakage_fresh: float
    """The AUC of the strongest attacker that learns from the eraser's own rows, and from others."""
    change: float
    """The mean squared distance of a row from its input, as a share of the input's variance."""
    neighbours: float
    """The share of a row's nearest others, by cosine, that stay so."""
    acc: float | None
    """The probe's, for a target that the eraser never saw."""

    @property
    def leakage(self) -> float:
        return max(self.leakage_own, self.leakage_fresh)


def leace(rows: Codes) -> Erase:
    centre = rows.z.mean(0)
    matrix = linear_erasure(torch.from_numpy(rows.z), torch.from_numpy(rows.s)).numpy()
    return lambda z: ((z - centre) @ matrix + centre).astype(np.float32)


def nearest(z: np.ndarray) -> torch.Tensor:
    unit = normalize(torch.from_numpy(z - z.mean(0)))
    return (unit @ unit.T).fill_diagonal_(-2).topk(min(NEIGHBOURS, len(z) - 1)).indices


def overlap(before: np.ndarray, after: np.ndarray) -> float:
    old, new = nearest(before[:MOST_COMPARED]), nearest(after[:MOST_COMPARED])
    return float((old[:, :, None] == new[:, None]).any(2).float().mean())


def strongest(known: Codes, test: Codes, groups: int, seed: int) -> float:
    """Each half of the test rows picks the attacker for the other. One that is reliably wrong leaks too."""
    standardised = standardiser(known.z)
    attackers = fit_attackers(standardised(known.z), known.s, groups=groups, seed=seed)
    order = np.argsort(test.s, kind="stable")
    guesses = [attack(standardised(test.z)) for attack in attackers.values()]
    gains = np.array(
        [[auc(test.s[half], own[half]) - 0.5 for own in guesses] for half in (order[::2], order[1::2])]
    )
    picks = np.abs(gains).argmax(1)
    return 0.5 + float(np.mean(np.sign(gains[[0, 1], picks]) * gains[[1, 0], picks]))


def assess(erase: Erase, rows: Thirds, seed: int = 0) -> Assessment:
    parts = [part[:MOST_ATTACKED] for part in (rows.own, rows.fresh, rows.test)]
    own, fresh, test = (Codes(erase(part.z), part.y, part.s) for part in parts)
    groups, classes = (1 + max(int(getattr(part, name).max()) for part in parts) for name in "sy")
    before, is_alike = parts[2].z, test.z.shape == parts[2].z.shape
    return Assessment(
        strongest(own, test, groups, seed),
        strongest(fresh, test, groups, seed),
        float(np.square(test.z - before).mean() / before.var(0).mean()) if is_alike else float("nan"),
        overlap(before, test.z),
        accuracy(fit_probe(own.z, own.y, classes, 2, seed), test) if classes > 1 else None,
    )
