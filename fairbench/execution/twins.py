"""The meta set is the same at every eta, so a method that learns from it needs to train only once."""

from contextlib import suppress
from pathlib import Path

from fairbench.catalog.configs import Config, overridden
from fairbench.catalog.entries import is_ours
from fairbench.errors import DamagedFileError
from fairbench.execution.checkpoints import is_intact
from fairbench.execution.identity import Identity
from fairbench.files import replacing
from fairbench.results.records import CHECKPOINT, Record, read_record


def adopt_twin(folder: Path, identity: Identity, config: Config) -> Record | None:
    """Copy the checkpoint of a finished run beside `folder` that differs only in eta, and give its record.

    A user's own class always trains, since it might read the task set.
    """
    is_shipped = all(is_ours(kind.__module__) for kind in (identity.method, identity.data))
    if not is_shipped or getattr(identity.method, "trains_on_y", True):
        return None
    if config["data"]["init_args"].get("eta") is None:
        return None
    for other in sorted(folder.parent.glob(f"{folder.name.partition('-')[0]}-*")):
        with suppress(DamagedFileError):
            if (record := read_record(other)) is None or "eta" not in record.data:
                continue
            setting = identity.hash(overridden(config, {"data.eta": record.data["eta"]}))
            if setting == record.setting and is_intact(other / CHECKPOINT):
                with replacing(folder / CHECKPOINT) as partial:
                    partial.write_bytes((other / CHECKPOINT).read_bytes())
                return record
    return None
