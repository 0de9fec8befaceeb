"""Mirrors runs and tables to wandb. Local files are the record, so a failure here only warns."""

import io
import math
import os
import re
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
from PIL import Image

START_SECONDS, FINISH_SECONDS = 10, 15
REST_SECONDS = 600
"""After a failure a process leaves wandb alone for this long, so that its next runs do not wait too."""


def project() -> str:
    return os.environ.get("WANDB_PROJECT", "fairbench")


class Tracker:
    """One wandb run, started on first use. It stays silent after its first failure."""

    failed_at: ClassVar[float] = -math.inf

    def __init__(self, folder: Path, sweep: str | None = None, **options: Any) -> None:
        self.sweep: dict[str, Any] = {"sweep_id": sweep} if sweep else {}
        self.folder = folder
        self.options = options
        self.run: Any = None
        self.broken = time.monotonic() < Tracker.failed_at + REST_SECONDS

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.broken, Tracker.failed_at = True, time.monotonic()
            cause = str(error).partition("\n")[0]
            print(f"Warning: wandb failed, and results stay local only: {cause}", file=sys.stderr)

    def log(self, values: dict[str, Any]) -> None:
        """Numbers, pictures given as paths or Pillow images, and data frames."""
        if self.broken:
            return
        with self.guarded():
            import wandb

            def convert(value: Any) -> Any:
                if isinstance(value, pd.DataFrame):
                    return wandb.Table(
                        dataframe=value.convert_dtypes().astype(object).where(value.notna(), None)
                    )
                return value if isinstance(value, int | float) else wandb.Image(value)

            if self.run is None:
                settings = wandb.Settings(
                    init_timeout=START_SECONDS,
                    finish_timeout=FINISH_SECONDS,
                    finish_timeout_raises=True,
                    console="off",  # What is printed may quote a user's rows.
                    **self.sweep,
                )
                self.run = wandb.init(project=project(), dir=self.folder, settings=settings, **self.options)
            self.run.log({name: convert(value) for name, value in values.items()})

    def finish(self, failed: bool = False) -> None:
        if self.run is not None:
            with self.guarded():
                self.run.finish(exit_code=int(failed))
            self.run = None


def create_sweep(sweep: dict[str, Any], folder: Path) -> str | None:
    """Its ID. There is none offline."""
    tracker, environment = Tracker(folder), dict(os.environ)
    if not tracker.broken and os.environ.get("WANDB_MODE", "online") == "online":
        with tracker.guarded():
            import wandb

            try:
                return wandb.sweep(sweep, project=project())
            finally:  # It leaves its ID there, which would make every later run an agent's.
                os.environ.clear()
                os.environ.update(environment)
    return None


def log_tables(
    name: str, folder: Path, tables: Mapping[str, pd.DataFrame], plots: Mapping[tuple[str, str], bytes]
) -> None:
    """A finished table or search as a wandb run of its own: its rows, and its plots by their headings."""
    tracker = Tracker(folder, name=name, group=name, job_type="table")
    images = {
        "/".join(re.sub(r"\W+", " ", text).strip() for text in headings): Image.open(io.BytesIO(content))
        for headings, content in plots.items()
    }
    tracker.log({key: rows.drop(columns="counts", errors="ignore") for key, rows in tables.items()} | images)
    tracker.finish()
