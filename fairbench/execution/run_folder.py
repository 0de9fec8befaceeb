"""What a run's folder holds: whether it is whole, whether it is current, and which rows it was made from."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from fairbench.data.assignment import CHANGED
from fairbench.data.base import FairDataModule
from fairbench.data.own import Table
from fairbench.errors import DamagedFileError, FairbenchError
from fairbench.evaluation.evaluate import Scored
from fairbench.execution.checkpoints import is_intact
from fairbench.files import replacing, write_text
from fairbench.results import records
from fairbench.results.predictions import read_predictions
from fairbench.results.records import Record


def whole_record(folder: Path) -> Record | None:
    """The run's record, unless it or a file that it rests on is damaged. A damaged checkpoint is removed."""
    checkpoint, predictions = folder / records.CHECKPOINT, folder / records.PREDICTIONS
    try:
        record = records.read_record(folder)
        if record and record.test and predictions.exists():
            read_predictions(predictions, record.data["test_rows"])
    except DamagedFileError:
        record = None
    if checkpoint.exists() and not is_intact(checkpoint):
        (folder / records.METRICS).unlink(missing_ok=True)  # First, or a stop here would leave it finished.
        checkpoint.unlink()
        return None
    return record


def set_aside(folder: Path, record: Record) -> None:
    """Copy an older evaluation's files to names of their own, before the run is scored again."""
    for path in (folder / records.METRICS, folder / records.PREDICTIONS):
        if path.exists():
            with replacing(path.with_stem(f"{path.stem}.v{record.evaluation}")) as partial:
                shutil.copyfile(path, partial)


def write_predictions(folder: Path, data: FairDataModule, scored: Scored) -> None:
    test = data.splits.test
    rows = pd.DataFrame({"y": test.y, "s": test.s, "prediction": data.description.decide(scored.scores)})
    rows = rows.join(pd.DataFrame(scored.scores).add_prefix("score_"))
    if test.weights is not None:
        rows["weight"] = test.row_weights
    if (units := data.units_of(test)) is not None:
        rows["unit"] = units
    write_text(folder / records.PREDICTIONS, rows.to_csv(index=False, float_format="%.6g"))


def write_classifier(folder: Path, data: FairDataModule, scored: Scored) -> None:
    """Tensors and plain values only."""
    names = data.class_names or list(map(str, range(data.description.classes)))
    with replacing(folder / records.CLASSIFIER) as partial, partial.open("wb") as file:
        torch.save({"classes": names, "probe": scored.probe and dict(scored.probe.state_dict())}, file)


def require_rows_of_format_1(folder: Path, data: FairDataModule) -> None:
    """Such a checkpoint does not remember its rows, but its run holds traces of them, which must all fit."""
    fits = []
    if (folder / records.PREDICTIONS).exists():
        test, scored = data.splits.test, read_predictions(folder / records.PREDICTIONS)
        fits.append(np.array_equal(scored[["y", "s"]].T, [test.y.numpy(), test.s.numpy()]))
    if isinstance(data, Table):
        training = data.task.inputs.iloc[data.places[0]]
        fits += [
            abs(np.nan_to_num(training[name].mean()) - mean) < 1e-9 * deviation
            for name, (mean, deviation) in data.encoding.moments.items()
        ]
    if not (fits and all(fits)):
        raise FairbenchError(f"The rows of {data.name} {CHANGED}")
