"""The boosted trees that controls and `fair-score` share: scikit-learn fits them, and `Trees` holds them."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import block_diag
from sklearn.ensemble import HistGradientBoostingClassifier

from fairbench.data.description import Description
from fairbench.data.split import Split
from fairbench.nn.trees import Tree

PRIOR_ROWS = 20
"""A category's shares are drawn towards those of all rows, as if by so many more rows."""


def arrays(split: Split) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x, y, s = (part.numpy() for part in split.batch(slice(None)))
    return x, y, s


def category_shares(x: np.ndarray, y: np.ndarray, s: np.ndarray, data: Description) -> np.ndarray:
    """A matrix that turns each one-hot column into its category's shares of the classes and of the groups.

    Trees are as accurate on those, and on ACS over twenty times as fast.
    """
    labels = np.hstack(
        [np.eye(data.classes, dtype=x.dtype)[y, 1:], np.eye(data.groups, dtype=x.dtype)[s, 1:]]
    )
    hot = x[:, data.numeric :]
    shares = (hot.T @ labels + PRIOR_ROWS * labels.mean(0)) / (hot.sum(0)[:, None] + PRIOR_ROWS)
    columns = np.split(shares, np.cumsum(data.categories, dtype=int))[:-1]
    blocks = (column if len(column) > labels.shape[1] else np.eye(len(column)) for column in columns)
    return block_diag(np.eye(data.numeric), *blocks).astype(np.float32)


def fit_trees(
    features: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, seed: int
) -> HistGradientBoostingClassifier:
    return boosted_trees(seed, labels).fit(features, labels, weights)


def boosted_trees(seed: int, labels: np.ndarray) -> HistGradientBoostingClassifier:
    # Early stopping holds out a tenth of each label, which a tiny one cannot spare.
    can_stop = bool(np.unique(labels, return_counts=True)[1].min() >= 10)
    return HistGradientBoostingClassifier(
        max_iter=300 if can_stop else 100, early_stopping=can_stop, random_state=seed
    )


def tree_of(nodes: np.ndarray, output: np.ndarray) -> Tree:
    """From scikit-learn's nodes, in which a parent comes before its children."""
    is_leaf = nodes["is_leaf"].astype(bool)
    tests = nodes[~is_leaf]
    paths = np.zeros((len(nodes), len(tests)), np.int8)
    for test, node in enumerate(np.flatnonzero(~is_leaf)):
        children = [nodes["left"][node], nodes["right"][node]]
        paths[children] = paths[node]
        paths[children, test] = 1, -1
    return Tree(
        tests["feature_idx"],
        tests["num_threshold"],
        paths[is_leaf],
        np.outer(nodes["value"][is_leaf], output),
    )


def constant(values: np.ndarray) -> Tree:
    return Tree(np.zeros(0, int), np.zeros(0), np.zeros((1, 0), np.int8), values[None])


def trees_of(model: HistGradientBoostingClassifier, outputs: np.ndarray) -> Iterator[Tree]:
    """Its logits, each along its own row of `outputs`. Of two classes there is one: that of the second."""
    yield constant(model._baseline_prediction.ravel() @ outputs)
    for step in model._predictors:
        yield from (tree_of(tree.nodes, output) for tree, output in zip(step, outputs, strict=True))


def logit_trees(model: HistGradientBoostingClassifier, places: Sequence[int], size: int) -> Iterator[Tree]:
    """With each label's logit at its place among `size` outputs. A label that it never saw is ruled out."""
    outputs = np.eye(size)[list(places)]
    seen = outputs[model.classes_]
    yield constant(-1e4 * (outputs.sum(0) - seen.sum(0)))
    yield from trees_of(model, seen[1:] if len(seen) == 2 else seen)
