"""The arrays behind the paper's figures, from validation rows."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.manifold import TSNE
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from fairbench.data.split import Batch, Split
from fairbench.evaluation.applying import classify
from fairbench.evaluation.attackers import auc
from fairbench.evaluation.classifier import fit_mlp
from fairbench.methods import Autoencoder, Method

PAIRS = 8
STEPS = 8
MAP_ROWS = 400
TRAIN_ROWS = 4000

Grid = dict[str, np.ndarray]
"""Rows of images, (count, H, W, 3) in [0, 1], by their labels."""


def as_pixels(x: Tensor) -> np.ndarray:
    return ((x.permute(0, 2, 3, 1) + 1) / 2).clamp(0, 1).cpu().numpy()


def opposite_pairs(split: Split, device: torch.device) -> tuple[Batch, Batch]:
    """Sources from several pairs (y, s), each with a reference that differs in both if one does."""
    split = split.subset(np.random.default_rng(0).permutation(len(split)))  # Files come sorted by label.
    cells = (split.y * (split.s.max() + 1) + split.s).numpy()
    members = [np.flatnonzero(cells == cell) for cell in dict.fromkeys(cells)]
    sources = [members[i % len(members)].take(i // len(members), mode="wrap") for i in range(PAIRS)]
    references = []
    for index, source in enumerate(sources):
        difference = 2 * (split.s != split.s[source]) + (split.y != split.y[source])
        references.append(np.flatnonzero(difference == difference.max()).take(-1 - index, mode="wrap"))
    return split.batch(torch.tensor(sources), device), split.batch(torch.tensor(references), device)


@torch.no_grad()
def counterfactuals(method: Autoencoder, split: Split) -> Grid:
    """Figure 4: each source, decoded with some of its reference's latent blocks."""
    source, reference = opposite_pairs(split, method.device)
    own, other = method.means(source), method.means(reference)
    swaps: list[tuple[str, ...]] = [(name,) for name in own if len(own) > 1 and name != "z_r"]
    if "z_r" in own:
        swaps.append(("z_a", "z_r"))
    rows = {"source": source.x, "reference": reference.x, "reconstruction": method.decode(own)}
    for names in swaps:
        rows[f"swap {', '.join(names)}"] = method.decode(own | {name: other[name] for name in names})
    return {label: as_pixels(x) for label, x in rows.items()}


@torch.no_grad()
def interpolation(method: Autoencoder, split: Split) -> Grid:
    """Figure 6: a source, its sensitive block moving in steps to the reference's, then the reference."""
    assert method.sensitive is not None
    source, reference = opposite_pairs(split, method.device)
    own, goal = method.means(source), method.means(reference)[method.sensitive]
    steps = [
        method.decode(own | {method.sensitive: own[method.sensitive].lerp(goal, share)})
        for share in np.linspace(0, 1, STEPS)
    ]
    walks = torch.stack([source.x, *steps, reference.x], 1)
    return {f"{row + 1}: s {source.s[row]} to {reference.s[row]}": as_pixels(walks[row]) for row in range(4)}


@torch.no_grad()
def null_samples(method: Autoencoder, splits: dict[str, Split]) -> Grid:
    """Some images of each split, above the preimages of their released and of their sensitive block."""
    assert method.sensitive is not None
    rows = {}
    for label, split in splits.items():
        batch, _ = opposite_pairs(split, method.device)
        rows[label] = batch.x
        for kept in (method.released, method.sensitive):
            rows[f"{label}, {kept} alone"] = method.null_sample(batch, kept)
    return {label: as_pixels(x) for label, x in rows.items()}


@dataclass(frozen=True)
class CodeViews:
    maps: dict[str, np.ndarray]
    """The t-SNE of each latent block, for rows with the labels `y` and `s`."""
    y: np.ndarray
    s: np.ndarray
    predictive: dict[str, tuple[float, float]]
    """The AUC with which an MLP reads y, and s, from each block."""


@torch.no_grad()
def code_means(method: Method, split: Split) -> dict[str, np.ndarray]:
    if not isinstance(method, Autoencoder):
        return {"z": method.encode(split).numpy()}
    parts = [method.means(batch) for batch in split.batches(method.device)]
    # "s" is a label that some decoders are given, not a latent block.
    return {name: torch.cat([part[name] for part in parts]).cpu().numpy() for name in parts[0] if name != "s"}


def code_views(method: Method, val: Split, train: Split) -> CodeViews:
    generator = np.random.default_rng(0)
    val, train = (split.subset(generator.permutation(len(split))[:TRAIN_ROWS]) for split in (val, train))
    known, unseen = code_means(method, train), code_means(method, val)
    maps, predictive = {}, {}
    for name in known:
        scaler = StandardScaler().fit(known[name])
        z, new = scaler.transform(known[name]), scaler.transform(unseen[name])
        y_auc, s_auc = (
            auc(truth.numpy(), classify(fit_mlp(z, labels.numpy(), classes=classes, layers=3, seed=0), new))
            for labels, truth, classes in ((train.y, val.y, method.classes), (train.s, val.s, method.groups))
        )
        predictive[name] = y_auc, s_auc
        shown = new[:MAP_ROWS]
        embedding = TSNE(perplexity=min(30, len(shown) / 3), max_iter=500, init="random", random_state=0)
        maps[name] = embedding.fit_transform(shown)
    return CodeViews(maps, val.y[:MAP_ROWS].numpy(), val.s[:MAP_ROWS].numpy(), predictive)
