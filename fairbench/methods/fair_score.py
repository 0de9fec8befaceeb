import hashlib
from typing import Any

import numpy as np
import torch
from sklearn.base import clone
from torch import Tensor
from torch.nn.functional import one_hot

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


def stretched(p: Tensor) -> Tensor:
    """With a slope of 1 at one half. It sets apart the many probabilities near 0 and 1."""
    return p.logit(1e-6) / 4


class Beliefs:
    """Trees for p(y | x) and p(s | x), and each training row's probabilities from trees that never saw it.

    They do not depend on the fairness weight, so a process keeps its last ones for the next trial.
    """

    last: "tuple[object, Beliefs] | None" = None

    def __init__(self, train: Split, data: Description, seed: int) -> None:
        (x, y, s), weights = arrays(train), train.row_weights
        self.projection = category_shares(x, y, s, data)
        features, places = x @ self.projection, (np.arange(2), np.arange(2, 2 + data.groups))
        models = [fit_trees(features, labels, weights, seed) for labels in (y, s)]
        self.trees = [
            tree
            for model, own in zip(models, places, strict=True)
            for tree in logit_trees(model, own.tolist(), 2 + data.groups)
        ]
        self.held_out = np.zeros((len(x), 2 + data.groups), np.float32)
        folds = np.random.default_rng(seed).permutation(len(x)) % FOLDS
        for held in (folds == fold for fold in range(FOLDS)):
            features = x @ category_shares(x[~held], y[~held], s[~held], data)
            for whole, labels, own in zip(models, (y, s), places, strict=True):
                # With as many trees, or its probabilities would spread otherwise than those of new rows.
                model = clone(whole).set_params(max_iter=whole.n_iter_, early_stopping=False)
                model.fit(features[~held], labels[~held], None if weights is None else weights[~held])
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

    `docs/certificates.md` describes it. Boosted trees estimate p(y | x) and p(s | x). A row's level is the
    number of cuts that it passes, and it passes cut i if

        logit p(y | x) / 4 - b_i - sum_g m_ig (p(g | x) / P(g) - 1) > 0

    Near one half, that is the most accurate rule under a penalty on DP (Menon and Williamson, FAT* 2018:
    https://proceedings.mlr.press/v81/menon18a.html). The Lagrange multiplier m_ig is l P(g) times the gap
    that it leaves between group g and all rows. One b_i is at the threshold, and the others keep the levels
    equal in size. It releases the share of positives in the row's level.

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
        version=2,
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

    def passes(self, p: Tensor) -> Tensor:
        """Whether each row passes each cut, from p(y | x) and p(s | x) side by side."""
        return stretched(p[:, 1:2]) - self.cuts > (p[:, 2:] / self.shares - 1) @ self.multipliers

    def level(self, p: Tensor) -> Tensor:
        return self.passes(p).sum(1)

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
        passing = torch.linspace(1, 0, self.levels + 1)[1:-1]
        cuts, is_free = np.quantile(p[:, 1], 1 - passing), torch.ones(self.levels - 1)
        if SMALLEST_LEVEL < (p[:, 1] > threshold).float().mean() < 1 - SMALLEST_LEVEL:
            nearest = np.abs(cuts - threshold).argmin()
            cuts[nearest], is_free[nearest] = threshold, 0
        self.cuts.copy_(stretched(torch.from_numpy(cuts)))

        # By Rprop, whose steps go by signs alone: the gaps are step functions of the multipliers.
        solver = torch.optim.Rprop([self.multipliers, self.cuts], 0.01, step_sizes=(1e-7, 0.1))
        members = one_hot(train.s, self.groups).T * weights
        for _ in range(STEPS):
            counts = members @ self.passes(p).float()
            overall = counts.sum(0) / sizes.sum()
            gaps = (counts / sizes - overall).nan_to_num()
            self.multipliers.grad = self.multipliers - self.strength * self.shares[:, None] * gaps
            self.cuts.grad = is_free * (passing - overall)
            solver.step()
        solver.zero_grad()

        positives, rows = (self.level(p).bincount(own, self.levels) for own in (weights * train.y, weights))
        rising = (positives / rows).nan_to_num().cummax(0).values
        self.values.copy_(0.999 * rising + torch.linspace(0, 0.001, self.levels))
