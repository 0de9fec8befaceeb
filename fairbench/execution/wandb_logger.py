"""The Lightning logger behind `--wandb`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_only

from fairbench.execution.tracking import Tracker


class TrackerLogger(Logger):
    """Unlike Lightning's WandbLogger, it cannot stop a run by failing."""

    name = "wandb"
    version = None

    def __init__(
        self, folder: Path, table: str, dataset: str, method: str, config: dict[str, Any], sweep: str | None
    ) -> None:
        super().__init__()
        # Flat and dotted, like the keys of a sweep file, so that both show as one column.
        settings = {
            f"{part}.{key}": value
            for part in ("model", "data")
            for key, value in config[part]["init_args"].items()
        }
        seed = config["seed_everything"]
        self.tracker = Tracker(
            folder,
            sweep,
            name=f"{dataset}/{method}/seed{seed}",
            group=f"{table}/{dataset}/{method}",
            job_type="run",
            config={
                "table": table,
                "dataset": dataset,
                "method": method,
                "seed_everything": seed,
                **settings,
            },
        )

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.tracker.log({**metrics, "trainer/global_step": step or 0})

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """The run's whole config is sent when it starts."""

    def log_image(self, key: str, images: list[str], **options: Any) -> None:
        self.tracker.log({key: images[0]})
