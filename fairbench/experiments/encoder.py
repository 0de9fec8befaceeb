"""A finished run's encoder, for new rows. Loading one imports and runs nothing that the run's files name."""

import json
import pkgutil
import sys
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from fairbench import methods, records
from fairbench.data import MODULES
from fairbench.data.cells import FileOptions
from fairbench.data.decoding import decode
from fairbench.data.loader import seed_for
from fairbench.data.new_rows import NewRows, image_rows, table_rows
from fairbench.data.split import Split
from fairbench.data.table import TableEncoding
from fairbench.errors import FairbenchError
from fairbench.experiments import configs
from fairbench.experiments.checkpoints import read_checkpoint
from fairbench.files import replacing
from fairbench.methods import Method, Untrained
from fairbench.report.comparison import Account
from fairbench.report.verdict import picked_run

PREPROCESSING = "preprocessing.json"


def method_class(path: str, trusted: str | None) -> type[Method]:
    """One of ours, or the class that the user has named on the command line."""
    package, _, name = path.rpartition(".")
    if package.startswith("fairbench.methods") and name in methods.__all__:
        return getattr(methods, name)
    if trusted is None:
        raise FairbenchError(
            f"This run's method is {path!r}, which is not fairbench's. If you trust it, give it as --model."
        )
    sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(trusted)
    except (ImportError, AttributeError, ValueError) as error:
        raise FairbenchError(f"--model {trusted} cannot be imported: {error}") from error


class Released(nn.Module):
    def __init__(self, method: Method) -> None:
        super().__init__()
        self.method = method

    def forward(self, x: Tensor) -> Tensor:
        return self.method.release_of(x)


@dataclass(frozen=True)
class Encoder:
    method: Method
    state: dict[str, Any]
    """The data module's, as the checkpoint keeps it."""
    seed: int

    @classmethod
    def load(cls, folder: Path, model: str | None = None) -> "Encoder":
        """From a run's folder, or from that of a comparison, which gives its pick."""
        if Account.read(folder):
            folder = picked_run(folder)
        record = records.read_record(folder) if folder.is_dir() else None
        if record is None:
            raise FairbenchError(f"{folder} is not the folder of a finished run, or of a comparison.")
        checkpoint, config = (
            read_checkpoint(folder / records.CHECKPOINT),
            configs.read(folder / records.CONFIG),
        )
        try:
            kind = method_class(config["model"]["class_path"], model)
            if issubclass(kind, Untrained):
                raise FairbenchError(f"{kind.name} has no encoder.")
            method = kind(data=checkpoint["hyper_parameters"]["data"], **config["model"].get("init_args", {}))
            method.load_state_dict(checkpoint["state_dict"])
            state: dict[str, Any] = next((checkpoint[name] for name in MODULES if name in checkpoint), {})
        except (KeyError, TypeError, AttributeError, RuntimeError) as error:
            raise FairbenchError(f"The config and the checkpoint in {folder} do not fit: {error}") from error
        if not method.backbone.images and "moments" not in state:
            raise FairbenchError(f"The checkpoint in {folder} does not say how its table was prepared.")
        return cls(method.eval().requires_grad_(False), state, record["seed"])

    def read(self, path: Path, options: FileOptions, decimal: str | None, keep: list[str]) -> NewRows:
        if self.method.backbone.images:
            return image_rows(path, self.state, options, keep)
        return table_rows(path, self.state, options, decimal, keep)

    def codes(self, rows: NewRows) -> pd.DataFrame:
        """A row for each row. That of an image which is absent or unreadable is empty."""
        usable = np.ones(len(rows.inputs), bool)
        if self.method.backbone.images:
            paths = rows.inputs.iloc[:, 0]
            usable = paths.notna().to_numpy(copy=True)
            decoded = decode(paths[usable].tolist(), self.method.backbone.data["shape"][-1], self.crop)
            usable[usable] = [content is not None for content in decoded.hashes]
            store = torch.from_numpy(decoded.pixels)
        else:
            store = TableEncoding.from_state(self.state)(rows.inputs)
        self.method.to("cuda" if torch.cuda.is_available() else "cpu")
        z = self.method.encode(Split.unlabelled(store), seed_for(store, self.seed)).flatten(1).numpy()
        return pd.DataFrame(z, rows.inputs.index[usable]).add_prefix("z_").reindex(rows.inputs.index)

    @property
    def crop(self) -> bool:
        return self.state.get("crop", False)

    def export(self, path: Path) -> None:
        """As a `torch.export` program, with what a caller needs to prepare its input."""
        data = self.method.backbone.data
        if self.method.backbone.images:
            example, preparation = torch.zeros(2, *data["shape"]), {"shape": data["shape"], "crop": self.crop}
        else:
            example = torch.zeros(2, self.method.backbone.inputs)
            preparation = asdict(TableEncoding.from_state(self.state))
        rows = {0: torch.export.Dim.AUTO}
        with warnings.catch_warnings(action="ignore"), replacing(path) as partial, partial.open("wb") as file:
            program = torch.export.export(Released(self.method.cpu()), (example,), dynamic_shapes=(rows,))
            torch.export.save(program, file, extra_files={PREPROCESSING: json.dumps(preparation)})
