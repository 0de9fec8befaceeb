from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from fairbench.catalog.cards import MethodCard, Preset, Range
from fairbench.data.description import Description
from fairbench.data.split import Split
from fairbench.errors import FairbenchError
from fairbench.methods.boosted import arrays
from fairbench.methods.untrained import FittedAtOnce
from fairbench.nn.trees import Tree, Trees

BINS = 255
MOST_LEAVES = 1000


@dataclass(frozen=True)
class Feature:
    """A column, as each training row's bin or category."""

    bins: np.ndarray
    start: int
    """Its first input."""
    edges: np.ndarray | None
    """A number's highest value in each bin."""
    width: int


@dataclass(frozen=True)
class Leaf:
    rows: np.ndarray
    path: dict[int, int]
    gain: float = 0.0
    """Of its best split, which sends the bins `left` of `feature` one way."""
    feature: Feature | None = None
    left: np.ndarray | None = None


def features_of(x: np.ndarray, data: Description) -> Iterator[Feature]:
    for start in range(data.numeric):
        edges = np.unique(np.quantile(x[:, start], np.linspace(0, 1, BINS), method="lower"))
        yield Feature(np.searchsorted(edges, x[:, start]), start, edges, len(edges))
    starts = np.cumsum([data.numeric, *data.categories])
    for start, width in zip(starts, data.categories, strict=False):
        yield Feature(x[:, start : start + width].argmax(1), start, None, width)


def gini(counts: np.ndarray) -> np.ndarray:
    """Times the number of rows, from counts along the last axis."""
    rows = counts.sum(-1)
    return rows - (counts**2).sum(-1) / rows.clip(1)


class FARE(FittedAtOnce):
    """Fairness with restricted encoders: a decision tree, whose few leaves let its DP be certified.

    Jovanović et al., ICML 2023: https://arxiv.org/abs/2210.07213

    The tree grows best leaf first. A column's categories are put in the order of their mean y before a split.
    The impurity is

        (1 - alpha) Gini(y) + alpha (its highest value - Gini(s))

    Departures: a leaf's representation is its shares of the classes, not its median row. Both only name the
    leaf, and the probe reads the shares better. Numbers are split at 255 quantiles.

    Args:
        strength: alpha / (1 - alpha), the fairness weight.
        leaves: The most leaves.
        leaf_rows: The fewest training rows in one.

    Example:
        >>> method = FARE(data=describe(x, y, s), leaves=4, leaf_rows=10)
        >>> trainer.fit(method, DataLoader(TensorDataset(x, y, s), 64))
        >>> method(x).shape
        torch.Size([200, 1])
    """

    card = MethodCard(
        name="fare",
        title="FARE",
        version=1,
        position=18,
        under_certify=True,
        left_out_of=["reproduce", "compare"],
        presets={
            "table": Preset(
                space={
                    "strength": Range(0.3, 100),
                    "leaves": Range(2, 50, whole=True),
                    "leaf_rows": [100, 1000],
                }
            )
        },
    )
    dial = "strength"
    encodes = True
    is_finite = True

    def __init__(
        self, data: Description | dict[str, Any], strength: float = 4.0, leaves: int = 8, leaf_rows: int = 100
    ) -> None:
        super().__init__(data)
        if not (strength >= 0 and 2 <= leaves <= MOST_LEAVES and leaf_rows >= 1):
            raise FairbenchError(
                f"strength must be 0 or more, leaves 2 to {MOST_LEAVES}, and leaf_rows 1 or more."
            )
        self.alpha = strength / (1 + strength)
        self.leaves, self.leaf_rows, self.latents = leaves, leaf_rows, self.classes - 1
        self.tree = Trees()

    @property
    def levels(self) -> int:
        return len(self.tree.values[0].unique(dim=0))

    def code(self, x: Tensor) -> Tensor:
        return self.tree(x)

    def impurity(self, counts: np.ndarray) -> np.ndarray:
        """Times the rows and less a constant, from counts of shape (..., classes, groups)."""
        return (1 - self.alpha) * gini(counts.sum(-1)) - self.alpha * gini(counts.sum(-2))

    def leaf(
        self, rows: np.ndarray, path: dict[int, int], features: list[Feature], pairs: np.ndarray
    ) -> Leaf:
        """With its best split. `pairs` numbers each training row's (class, group)."""
        best, size = Leaf(rows, path), self.classes * self.groups
        for feature in features:
            flat = np.bincount(feature.bins[rows] * size + pairs[rows], minlength=feature.width * size)
            counts = flat.reshape(-1, self.classes, self.groups)
            order = np.arange(feature.width)
            if feature.edges is None:
                order = np.argsort(
                    counts.sum(2) @ np.arange(self.classes) / counts.sum((1, 2)).clip(1), kind="stable"
                )
            left = counts[order].cumsum(0)
            gains = self.impurity(left[-1]) - self.impurity(left) - self.impurity(left[-1] - left)
            gains[np.minimum(left.sum((1, 2)), len(rows) - left.sum((1, 2))) < self.leaf_rows] = 0
            if gains.max() > best.gain:
                best = Leaf(rows, path, gains.max(), feature, order[: gains.argmax() + 1])
        return best

    def fit_on(self, train: Split, seed: int) -> None:
        x, y, s = arrays(train.resampled())
        features, pairs = list(features_of(x, self.data)), y * self.groups + s
        leaves = [self.leaf(np.arange(len(x)), {}, features, pairs)]
        # Each test is a feature of its own: a number, or less 1 for each category that goes left.
        projection, thresholds = np.zeros((x.shape[1], self.leaves - 1)), np.full(self.leaves - 1, -0.5)
        for test in range(self.leaves - 1):
            leaves.sort(key=lambda leaf: leaf.gain)
            rows, path, feature, left = (
                getattr(leaves[-1], name) for name in ("rows", "path", "feature", "left")
            )
            if feature is None:
                break
            if feature.edges is None:
                projection[feature.start + left, test] = -1
            else:
                projection[feature.start, test], thresholds[test] = 1, feature.edges[left[-1]]
            holds = np.isin(feature.bins[rows], left)
            leaves[-1:] = (
                self.leaf(rows[holds == (side > 0)], path | {test: side}, features, pairs) for side in (1, -1)
            )
        tests = np.arange(len(leaves) - 1)
        paths = np.array([[leaf.path.get(test, 0) for test in range(len(tests))] for leaf in leaves])
        shares = np.array(
            [np.bincount(y[leaf.rows], minlength=self.classes) / len(leaf.rows) for leaf in leaves]
        )
        self.tree.hold(projection, [Tree(tests, thresholds[tests], paths, shares[:, 1:])])
