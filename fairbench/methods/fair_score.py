import hashlib
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.description import Description
from fairbench.data.split import Split
from fairbench.errors import FairbenchError
from fairbench.methods.boosted import arrays, category_shares, fit_trees, logit_trees
from fairbench.methods.untrained import FittedAtOnce
from fairbench.nn.trees import Trees

FOLDS = 3
STEPS = 60
MOST_LEVELS = 64
SMALLEST_LEVEL = 0.03


class Beliefs:
    """Trees for p(y | x) and p(s | x), and each training row's probabilities from trees that never saw it.

    They do not depend on the fairness weight, so a process keeps its last ones for the next trial.
    """

    last: "tuple[object, Beliefs] | None" = None

    def __init__(self, train: Split, data: Description, seed: int) -> None:
        (x, y, s), weights = arrays(train), train.row_weights
        self.projection = category_shares(x, y, s, data)
        features, places = x @ self.projection, (np.arange(2), np.arange(2, 2 + data.groups))
        self.trees = [
            tree
            for labels, own in zip((y, s), places, strict=True)
            for tree in logit_trees(fit_trees(features, labels, weights, seed), own.tolist(), 2 + data.groups)
        ]
        self.held_out = np.zeros((len(x), 2 + data.groups), np.float32)
        folds = np.random.default_rng(seed).permutation(len(x)) % FOLDS
        for held in (folds == fold for fold in range(FOLDS)):
            features = x @ category_shares(x[~held], y[~held], s[~held], data)
            for labels, own in zip((y, s), places, strict=True):
                model = fit_trees(
                    features[~held], labels[~held], None if weights is None else weights[~held], seed
                )
                known = own[model.classes_]
                self.held_out[np.ix_(held, known)] = model.predict_proba(features[held])[:, : len(known)]

    @classmethod
    def of(cls, train: Split, data: Description, seed: int) -> "Beliefs":
        parts = (part for part in (*arrays(train), train.row_weights) if part is not None)
        key = (data, seed, *(hashlib.sha256(np.ascontiguousarray(part).data).digest() for part in parts))
        if cls.last is None or cls.last[0] != key:
            cls.last = key, cls(train, data, seed)
        return cls.last[1]


class FairScore(FittedAtOnce):
    """This project's own method: an ordered score of a few levels, whose DP can be certified.

    `docs/certificates.md` describes it. Boosted trees estimate p(y | x) and p(s | x). Between each two levels
    is a cut b_i, at a quantile of p(y | x), and one is at the threshold. A row passes cut i if

        p(y | x) - b_i - sum_g m_ig (p(g | x) / P(g) - 1) > 0

    which is the most accurate rule for its cost under a penalty on DP (Menon and Williamson, FAT* 2018:
    https://proceedings.mlr.press/v81/menon18a.html). The Lagrange multiplier m_ig is l P(g) times the gap
    that it leaves between group g and all rows. It releases the share of positives in the row's level.

    Args:
        strength: l, the fairness weight.
        levels: The number of values that the score takes.

    Example:
        >>> method = FairScore(data=describe(x, y, s), strength=30)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 1])
    """

    card = MethodCard(
        name="fair-score",
        version=1,
        position=18,
        under_certify=True,
        left_out_of=["reproduce"],
        presets={"table": Preset(space={"strength": Range(0.1, 300)})},
    )
    dial = "strength"
    caveat = "This project's own method."
    encodes = True
    is_finite = True
    two_classes_only = True
    cuts: Tensor
    multipliers: Tensor
    shares: Tensor
    values: Tensor

    def __init__(self, data: Description | dict[str, Any], strength: float = 30.0, levels: int = 8) -> None:
        super().__init__(data)
        if not (strength >= 0 and 2 <= levels <= MOST_LEVELS):
            raise FairbenchError(f"strength must be 0 or more, and levels from 2 to {MOST_LEVELS}.")
        self.strength, self.latents = strength, 1
        self.trees = Trees()
        self.register_buffer("cuts", torch.zeros(levels - 1))
        self.register_buffer("multipliers", torch.zeros(self.groups, levels - 1))
        self.register_buffer("shares", torch.ones(self.groups))
        self.register_buffer("values", torch.zeros(levels))

    @property
    def levels(self) -> int:
        return len(self.values)

    def level(self, p: Tensor) -> Tensor:
        """The number of cuts that each row passes, from p(y | x) and p(s | x) side by side."""
        return (p[:, 1:2] - self.cuts > (p[:, 2:] / self.shares - 1) @ self.multipliers).sum(1)

    def beliefs(self, x: Tensor) -> Tensor:
        logits = self.trees(x)
        return torch.cat([logits[:, :2].softmax(1), logits[:, 2:].softmax(1)], 1)

    def code(self, x: Tensor) -> Tensor:
        return self.values[self.level(self.beliefs(x)), None]

    def fit_on(self, train: Split, seed: int) -> None:
        beliefs, threshold = Beliefs.of(train, self.data, seed), self.data.threshold
        self.trees.hold(beliefs.projection, beliefs.trees)
        p = torch.from_numpy(beliefs.held_out)
        weights = torch.ones(len(train)) if train.weights is None else train.weights
        sizes = train.s.bincount(weights, self.groups)[:, None]
        self.shares.copy_(sizes[:, 0].clamp(min=1e-9) / sizes.sum())
        cuts = np.quantile(p[:, 1], np.linspace(0, 1, self.levels + 1)[1:-1])
        if SMALLEST_LEVEL < (p[:, 1] > threshold).float().mean() < 1 - SMALLEST_LEVEL:
            cuts[np.abs(cuts - threshold).argmin()] = threshold
        self.cuts.copy_(torch.from_numpy(cuts))

        # By Rprop, whose steps go by signs alone: the gaps are step functions of the multipliers.
        solver = torch.optim.Rprop([self.multipliers], 0.01, step_sizes=(1e-7, 0.1))
        for _ in range(STEPS):
            counts = (train.s * self.levels + self.level(p)).bincount(weights, self.groups * self.levels)
            below = counts.view(self.groups, -1).cumsum(1)[:, :-1]
            gaps = (below.sum(0) / sizes.sum() - below / sizes).nan_to_num()
            self.multipliers.grad = self.multipliers - self.strength * self.shares[:, None] * gaps
            solver.step()
        self.multipliers.grad = None

        positives, rows = (self.level(p).bincount(own, self.levels) for own in (weights * train.y, weights))
        rising = (positives / rows).nan_to_num().cummax(0).values
        self.values.copy_(0.999 * rising + torch.linspace(0, 0.001, self.levels))
