"""Which rows a run trained, validated and tested on, remembered by their content."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from fairbench.data.parts import CERTIFY, TEST, TRAIN, VAL
from fairbench.errors import FairbenchError

CHANGED = (
    "are not those that the run was trained and tested on, so its test rows cannot be told from its training "
    "rows. Restore them, or score other rows with `fairbench transform` and `fairbench audit`."
)


def digest_of(hashes: np.ndarray) -> str:
    return hashlib.sha256(np.sort(hashes).tobytes()).hexdigest()


@dataclass(frozen=True)
class Assignment:
    """It holds no row's own hash, from which a checkpoint's reader could tell who is in the data."""

    digest: str
    """Of all rows, in any order."""
    ranks: np.ndarray
    """Each row's place in the order of the hashes."""
    parts: np.ndarray
    """TRAIN, VAL, TEST and so on."""

    @classmethod
    def of(cls, hashes: np.ndarray, parts: np.ndarray) -> "Assignment":
        ranks = np.empty(len(hashes), np.int32)
        ranks[np.argsort(hashes, kind="stable")] = np.arange(len(hashes))
        return cls(digest_of(hashes), ranks, parts.astype(np.int8))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Assignment | None":
        """None for a checkpoint of format 1."""
        stored = state.get("rows")
        return cls(stored["digest"], stored["ranks"].numpy(), stored["parts"].numpy()) if stored else None

    def state(self) -> dict[str, Any]:
        arrays = {"ranks": torch.from_numpy(self.ranks), "parts": torch.from_numpy(self.parts)}
        return {"rows": {"digest": self.digest, **arrays}}

    def find(self, hashes: np.ndarray, what: str) -> list[np.ndarray]:
        """Where the training, validation, test and certifying rows now are, in the order that they had."""
        if digest_of(hashes) != self.digest:
            raise FairbenchError(f"{what} {CHANGED}")
        places = np.argsort(hashes, kind="stable")[self.ranks]
        return [places[self.parts == part] for part in (TRAIN, VAL, TEST, CERTIFY)]
