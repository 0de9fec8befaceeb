"""A finished run's encoder, for new rows. Loading one imports and runs nothing that the run's files name."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from fairbench import methods
from fairbench.catalog import configs, entries
from fairbench.data.decoding import decode
from fairbench.data.reading.cells import FileOptions
from fairbench.data.reading.columns import Reading
from fairbench.data.reading.new_rows import NewRows, image_rows, input_rows
from fairbench.data.split import Split
from fairbench.data.table import TableEncoding
from fairbench.deployment.export import Released, export
from fairbench.errors import FairbenchError
from fairbench.execution.checkpoints import data_state, read_checkpoint
from fairbench.machine import has_cuda
from fairbench.methods import Method
from fairbench.results import records

VALUES_AT_ONCE = 20_000_000
"""Of a table's inputs. All of a large one's would take gigabytes."""


def method_class(path: str, trusted: str | None) -> type[Method]:
    """One of ours, or the class that the user has named on the command line."""
    package, _, name = path.rpartition(".")
    if package.startswith("fairbench.methods") and name in entries.method_classes():
        return getattr(methods, name)
    if trusted is None:
        raise FairbenchError(
            f"This run's method is {path!r}, which is not fairbench's. If you trust it, give it as --model."
        )
    return entries.import_class(trusted, "Method")


def read_run(folder: Path, model: str | None) -> tuple[Method, dict[str, Any]]:
    """Its method, and the state of its data module."""
    record = records.read_record(folder) if folder.is_dir() else None
    if record is None:
        raise FairbenchError(f"{folder} is not the folder of a finished run, or of a comparison.")
    if not records.has_whole_config(folder):
        raise FairbenchError(f"{folder / records.CONFIG} is cut off. Run its command again to restore it.")
    checkpoint, config = (
        read_checkpoint(folder / records.CHECKPOINT),
        configs.read(folder / records.CONFIG),
    )
    try:
        kind = method_class(config["model"]["class_path"], model)
        method = kind(data=checkpoint["hyper_parameters"]["data"], **config["model"].get("init_args", {}))
        method.load_state_dict(checkpoint["state_dict"])
        state = data_state(checkpoint)
    except (KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise FairbenchError(f"The config and the checkpoint in {folder} do not fit: {error}") from error
    if not method.backbone.images and "moments" not in state:
        raise FairbenchError(f"The checkpoint in {folder} does not say how its table was prepared.")
    return method.eval().requires_grad_(False), state


@dataclass(frozen=True)
class Encoder:
    method: Method
    state: dict[str, Any]
    """The data module's, as the checkpoint keeps it."""

    @classmethod
    def load(cls, folder: Path, model: str | None = None) -> "Encoder":
        method, state = read_run(folder, model)
        if not method.encodes:
            raise FairbenchError(f"{method.name} has no encoder.")
        return cls(method, state)

    @property
    def encoding(self) -> TableEncoding:
        return TableEncoding.from_state(self.state)

    def read(self, path: Path, options: FileOptions, decimal: str | None, keep: list[str]) -> NewRows:
        reading = Reading.from_state(self.state)
        if self.method.backbone.images:
            return image_rows(path, reading, options, keep)
        rows = input_rows(path, reading, options, decimal, keep)
        return replace(rows, notes=rows.notes + self.encoding.notes(rows.inputs))

    def outputs(self, rows: Split) -> pd.DataFrame:
        return pd.DataFrame(self.method.encode(rows).flatten(1).numpy(), copy=False).add_prefix("z_")

    def apply(self, rows: NewRows) -> pd.DataFrame:
        """A row for each row. That of an image which is absent or unreadable is empty."""
        usable = rows.usable
        inputs = rows.inputs if usable.all() else rows.inputs[usable]
        if self.method.backbone.images:
            decoded = decode(inputs.iloc[:, 0].tolist(), self.method.data.row_shape[-1], self.crop)
            usable[usable] = [content is not None for content in decoded.hashes]
            stores: Iterable[torch.Tensor] = [torch.from_numpy(decoded.pixels)]
        else:
            step = max(1, VALUES_AT_ONCE // self.method.data.inputs)
            stores = (self.encoding(inputs[start : start + step]) for start in range(0, len(inputs), step))
        self.method.to("cuda" if has_cuda() else "cpu")
        outputs = pd.concat(self.outputs(Split.unlabelled(store)) for store in stores)
        return outputs.set_axis(rows.inputs.index[usable]).reindex(rows.inputs.index)

    @property
    def crop(self) -> bool:
        return self.state.get("crop", False)

    @property
    def limits(self) -> torch.Tensor | None:
        return None if self.method.backbone.images else self.encoding.bounds()

    def program(self) -> Released:
        return Released(self.method, self.limits)

    def preparation(self) -> dict[str, Any]:
        """Tells the caller of an export how to make its input."""
        if self.method.backbone.images:
            return {"shape": self.method.data.row_shape, "crop": self.crop}
        model = Reading.from_state(self.state).pretrained
        return asdict(self.encoding) | ({"pretrained": asdict(model)} if model else {})

    def export(self, path: Path) -> None:
        export(self.program(), self.preparation(), path)
