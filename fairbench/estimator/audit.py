"""The figures of `fairbench audit`, from arrays."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairbench.data.parts import TEST, TRAIN, VAL, partition_units
from fairbench.data.reading.frames import frame_cells
from fairbench.data.reading.in_memory import GivenLabels, as_frame, read_inputs, units_of
from fairbench.data.reading.labels import threshold_for
from fairbench.data.table import TableEncoding
from fairbench.errors import value_errors
from fairbench.evaluation.evaluate import Codes, evaluate_codes, leakages
from fairbench.machine import threads


@dataclass(frozen=True)
class Audit:
    """On the test rows. Without y there is only `leakage`, and a gap that is undefined there is None."""

    leakage: float | None
    acc: float | None = None
    eod: float | None = None
    dp: float | None = None
    metrics: dict[str, Any] = field(default_factory=dict, repr=False)
    """These and all others, by name."""


@value_errors()
def audit(z: Any, s: Any, y: Any = None, *, seed: int = 0) -> Audit:
    """How well new attackers read `s` from the representations `z`, and how fair a classifier of `y` is.

    Give it only rows that did not train the encoder. A fifth of them is scored.

    Args:
        z: An array, a tensor or a data frame, with a row for each sample.
        s: Each row's group, or several columns whose combinations are the groups.
        y: Each row's class.
        seed: Draws the validation rows and the classifiers' weights, and never the test rows.
    """
    frame = as_frame(z)
    groups = GivenLabels.of(s, "s", z, len(frame)).codes("groups")
    classes = 0 * groups if y is None else GivenLabels.of(y, "y", z, len(frame)).codes("classes")
    inputs = read_inputs(frame, [])[1]
    units = units_of(frame_cells("z", frame, first_row=0), inputs, classes, groups)
    parts = partition_units(classes, groups, 0, seed, units)
    encoded = TableEncoding.fit(inputs, np.flatnonzero(parts == TRAIN))(inputs).numpy()
    train, val, test = (Codes(encoded, classes, groups, units)[parts == part] for part in (TRAIN, VAL, TEST))
    shared: dict[str, Any] = {"groups": int(groups.max()) + 1, "seed": seed}
    with threads(1):
        if y is None:
            metrics = leakages(train, {"val": val, "test": test}, **shared)["test"]
        else:
            shared |= {"classes": int(classes.max()) + 1, "threshold": threshold_for(classes, None, None)}
            metrics = evaluate_codes(train, val, test, **shared)["test"].metrics
    return Audit(metrics["leakage"], metrics.get("acc"), metrics.get("eod"), metrics.get("dp"), metrics)
