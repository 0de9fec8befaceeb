"""A saved eraser, for new rows. Its file holds tensors and plain values only."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from fairbench.data.reading.cells import FileOptions
from fairbench.data.reading.columns import Reading
from fairbench.data.reading.new_rows import NewRows, input_rows
from fairbench.deployment.export import save_program
from fairbench.erasure.network import Erasure
from fairbench.errors import FairbenchError
from fairbench.execution.checkpoints import is_intact
from fairbench.files import replacing
from fairbench.results.erasure import ERASER


def embeddings(inputs: pd.DataFrame) -> np.ndarray:
    z = inputs.to_numpy(np.float32, copy=True)
    if not (is_number := np.isfinite(z)).all():
        row, column = np.argwhere(~is_number)[0]
        raise FairbenchError(
            f"'{inputs.columns[column]}' has no number in row {inputs.index[row]}, of an embedding."
        )
    return np.ascontiguousarray(z)


@dataclass(frozen=True)
class SavedEraser:
    erasure: Erasure
    reading: Reading
    columns: list[str]
    """Of the embedding, in their order."""

    def save(self, folder: Path) -> None:
        stored = {"weights": dict(self.erasure.state_dict()), "columns": self.columns} | self.reading.state()
        with replacing(folder / ERASER) as partial, partial.open("wb") as file:
            torch.save(stored, file)

    @classmethod
    def load(cls, folder: Path) -> "SavedEraser":
        try:
            if is_intact(folder / ERASER):
                stored = torch.load(folder / ERASER, map_location="cpu", weights_only=True)
                return cls(
                    Erasure.from_state(stored["weights"]), Reading.from_state(stored), stored["columns"]
                )
        except Exception as error:
            raise FairbenchError(
                f"{folder / ERASER} is not an eraser of tensors and plain values."
            ) from error
        raise FairbenchError(f"{folder / ERASER} is absent or damaged. Run `fairbench erase` again.")

    def read(self, path: Path, options: FileOptions, decimal: str | None, keep: list[str]) -> NewRows:
        return input_rows(path, self.reading, options, decimal, keep)

    def apply(self, rows: NewRows) -> pd.DataFrame:
        """A row without any number stays empty."""
        inputs = rows.inputs[self.columns].dropna(how="all")
        if inputs.empty:
            raise FairbenchError("No row has an embedding.")
        erased = self.erasure.applied(torch.from_numpy(embeddings(inputs))).numpy()
        return pd.DataFrame(erased, inputs.index, copy=False).add_prefix("z_").reindex(rows.inputs.index)

    def export(self, path: Path) -> None:
        model = self.reading.pretrained
        preparation = {"columns": self.columns} | ({"pretrained": asdict(model)} if model else {})
        save_program(self.erasure, torch.zeros(2, len(self.columns)), preparation, path)
