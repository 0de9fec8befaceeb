"""Every metric of one trained method on one dataset."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from fairbench.catalog.metrics import VIEW_METRICS
from fairbench.data.base import FairDataModule
from fairbench.data.split import Split
from fairbench.evaluation.certificates import certified_dp, level_counts
from fairbench.evaluation.evaluate import Codes, Scored, evaluate_codes, score_predictions, transfer
from fairbench.evaluation.oracles import oracles_of, recovery
from fairbench.machine import threads
from fairbench.methods import Autoencoder, Method
from fairbench.methods.predictors import Predictor
from fairbench.methods.untrained import FittedAtOnce


def labelled(z: np.ndarray, rows: Split, data: FairDataModule) -> Codes:
    return Codes(z, rows.y.numpy(), rows.s.numpy(), data.units_of(rows), rows.row_weights)


def add_certificate(method: Method, data: FairDataModule, val_z: Tensor, results: dict[str, Scored]) -> None:
    """The certifying rows are encoded only when the test rows are. Before, only their groups' sizes count."""
    rows, groups, levels = data.splits.certify, method.groups, int(method.levels)  # type: ignore[arg-type]
    assert rows is not None
    seen = level_counts(val_z.numpy(), data.splits.val.s.numpy(), groups)
    results["val"].metrics["expected_dp"] = certified_dp(seen, levels, np.bincount(rows.s, minlength=groups))
    if "test" in results:
        counts = level_counts(method.encode(rows).numpy(), rows.s.numpy(), groups)
        results["test"].metrics.update(
            certified_dp=certified_dp(counts, levels), levels=levels, level_counts=counts.tolist()
        )


def evaluate(method: Method, data: FairDataModule, with_test: bool, brief: bool = False) -> dict[str, Scored]:
    """By split. Classifiers train on one thread: their sums then have one order, whatever the machine."""
    train = data.splits.train
    scored = {"val": data.splits.val} | ({"test": data.splits.test} if with_test else {})
    if isinstance(method, FittedAtOnce):
        with threads(1):
            method.fit_once(data.training_rows(method.trains_on_y), data.seed)
    if isinstance(method, Predictor):
        with threads(1):
            scores = {name: method.scores(split) for name, split in scored.items()}
            return {
                name: score_predictions(scores[name], labelled(scores[name], split, data), method.data)
                for name, split in scored.items()
            }
    splits = [train, *scored.values()]
    weights = method.row_weights(train.y, train.s)
    is_three_way = data.splits.meta is not None
    # Each paper's own classifier. On tables, the null-sampling paper's is logistic regression.
    layers = 3 if method.backbone.images else 1 if is_three_way else 2

    def probed(codes: list[Tensor]) -> dict[str, Scored]:
        pairs = zip(codes, splits, strict=True)
        with threads(1):
            return evaluate_codes(
                *(labelled(z.numpy(), rows, data) for z, rows in pairs),
                classes=method.classes,
                groups=method.groups,
                layers=layers,
                seed=data.seed,
                weights=None if weights is None else weights.numpy(),
                biased=data.biased,
                threshold=method.data.threshold,
                attacked=not brief,
            )

    codes = [method.encode(split) for split in splits]
    results = probed(codes)
    for label, values in ({} if brief else data.further_labels()).items():
        with threads(1):
            pairs = zip(codes, splits, strict=True)
            relabelled = [replace(labelled(z.numpy(), rows, data), y=values[rows.rows]) for z, rows in pairs]
            accuracies = transfer(relabelled, layers, data.seed)
        for own, accuracy in zip(results.values(), accuracies, strict=True):
            own.metrics.setdefault("transfer", {})[label] = accuracy
    if method.is_finite and data.splits.certify is not None:
        add_certificate(method, data, codes[1], results)
    if is_three_way and with_test:
        for view, encode in method.views().items():
            seen = results if encode is None else probed([encode(split) for split in splits])
            for name, own in results.items():
                own.metrics.update({f"{view}_{key}": seen[name].metrics[key] for key in VIEW_METRICS})
    if data.has_oracles and isinstance(method, Autoencoder):
        with threads(1):
            oracles = oracles_of(data)
            for name, split in scored.items():
                results[name].metrics.update(recovery(method, oracles, split))
    return results
