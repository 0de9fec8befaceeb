"""How many runs go at a time, and on which GPUs."""

from collections.abc import Mapping
from dataclasses import dataclass

from fairbench.errors import FairbenchError
from fairbench.machine import cores, gpu_memory, gpus, memory

SMALL_GPU_BYTES, LARGE_GPU_BYTES = 3 * 2**30, 9 * 2**30
"""A run's share of a card's memory. Runs share a card, since each spends most of its time on the CPU."""
WORKER_BYTES = 3 * 2**29
"""What a worker holds beside its data: torch, Lightning and a small run."""


@dataclass(frozen=True)
class Resources:
    jobs: int | None = None
    """Runs at a time."""
    devices: int = 1
    """GPUs, or CPU processes, for each run."""
    slurm: Mapping[str, int | str] | None = None
    """Slurm's options, if the runs go there."""
    data_bytes: int = 0
    """What each process takes to hold the data."""

    def slots(self, large: bool, started: int = 0) -> list[dict[str, str]]:
        """The environment of each worker: the cards that it may use. `started` have their memory already."""
        cards = gpus()
        if 0 < len(cards) < self.devices:
            raise FairbenchError(
                f"--devices asks for {self.devices} GPUs a run, and {len(cards)} are visible."
            )
        teams = [cards[i : i + self.devices] for i in range(0, len(cards) - self.devices + 1, self.devices)]
        count = max(1, cores() // self.devices)
        if teams:
            a_card = gpu_memory() // (LARGE_GPU_BYTES if large else SMALL_GPU_BYTES)
            count = len(teams) * max(1, min(count // len(teams), a_card))
        needed = self.devices * (WORKER_BYTES * (3 if large else 1) + self.data_bytes)
        count = max(1, min(count, max(memory() // needed, 0 if large else started)))
        return [
            {"CUDA_VISIBLE_DEVICES": ",".join(teams[slot % len(teams)])} if teams else {}
            for slot in range(self.jobs or count)
        ]
