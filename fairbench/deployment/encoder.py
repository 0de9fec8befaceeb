"""A finished run's encoder, for new rows. Loading one imports and runs nothing that the run's files name."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from fairbench import methods
from fairbench.catalog import configs, entries
from fairbench.data.decoding import decode
from fairbench.data.reading.cells import FileOptions
from fairbench.data.reading.columns import Reading
from fairbench.data.reading.new_rows import NewRows, image_rows, table_rows
from fairbench.data.split import Split
from fairbench.data.table import TableEncoding
from fairbench.deployment.export import export
from fairbench.errors import FairbenchError
from fairbench.execution.checkpoints import data_state, read_checkpoint
from fairbench.machine import has_cuda
from fairbench.methods import Method
from fairbench.results import records
from fairbench.results.selection import run_folder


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


@dataclass(frozen=True)
class Encoder:
    method: Method
    state: dict[str, Any]
    """The data module's, as the checkpoint keeps it."""

    @classmethod
    def load(cls, folder: Path, model: str | None = None) -> "Encoder":
        """From a run's folder, or from that of a comparison, which gives its pick."""
        folder = run_folder(folder)
        record = records.read_record(folder) if folder.is_dir() else None
        if record is None:
            raise FairbenchError(f"{folder} is not the folder of a finished run, or of a comparison.")
        if not records.has_whole_config(folder):
            raise FairbenchError(
                f"{folder / records.CONFIG} is cut off. Run its command again to restore it."
            )
        checkpoint, config = (
            read_checkpoint(folder / records.CHECKPOINT),
            configs.read(folder / records.CONFIG),
        )
        try:
            kind = method_class(config["model"]["class_path"], model)
            if not kind.encodes:
                raise FairbenchError(f"{kind.name} has no encoder.")
            method = kind(data=checkpoint["hyper_parameters"]["data"], **config["model"].get("init_args", {}))
            method.load_state_dict(checkpoint["state_dict"])
            state = data_state(checkpoint)
        except (KeyError, TypeError, AttributeError, RuntimeError) as error:
            raise FairbenchError(f"The config and the checkpoint in {folder} do not fit: {error}") from error
        if not method.backbone.images and "moments" not in state:
            raise FairbenchError(f"The checkpoint in {folder} does not say how its table was prepared.")
        return cls(method.eval().requires_grad_(False), state)

    @property
    def encoding(self) -> TableEncoding:
        return TableEncoding.from_state(self.state)

    def read(self, path: Path, options: FileOptions, decimal: str | None, keep: list[str]) -> NewRows:
        reading = Reading.from_state(self.state)
        if self.method.backbone.images:
            return image_rows(path, reading, options, keep)
        rows = table_rows(path, reading, options, decimal, keep)
        return replace(rows, notes=rows.notes + self.encoding.notes(rows.inputs))

    def codes(self, rows: NewRows) -> pd.DataFrame:
        """A row for each row. That of an image which is absent or unreadable is empty."""
        usable = np.ones(len(rows.inputs), bool)
        if self.method.backbone.images:
            paths = rows.inputs.iloc[:, 0]
            usable = paths.notna().to_numpy(copy=True)
            decoded = decode(paths[usable].tolist(), self.method.data.row_shape[-1], self.crop)
            usable[usable] = [content is not None for content in decoded.hashes]
            store = torch.from_numpy(decoded.pixels)
        else:
            store = self.encoding(rows.inputs)
        self.method.to("cuda" if has_cuda() else "cpu")
        z = self.method.encode(Split.unlabelled(store)).flatten(1).numpy()
        return pd.DataFrame(z, rows.inputs.index[usable]).add_prefix("z_").reindex(rows.inputs.index)

    @property
    def crop(self) -> bool:
        return self.state.get("crop", False)

    def export(self, path: Path) -> None:
        if self.method.backbone.images:
            export(self.method, None, {"shape": self.method.data.row_shape, "crop": self.crop}, path)
        else:
            export(self.method, self.encoding.bounds(), asdict(self.encoding), path)
