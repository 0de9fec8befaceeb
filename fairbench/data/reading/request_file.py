"""A dataset's YAML file that has the options of `fairbench compare` as its keys."""

from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml

from fairbench.catalog import configs
from fairbench.data.reading.task import Request
from fairbench.errors import FairbenchError, require_known

LISTS = ("sensitive", "transfer", "drop", "numeric", "categorical", "missing")
SWITCHES = ("header", "no-header")
KEYS = [*(field.name for field in fields(Request) if field.name != "only_numbers"), "no-header"]


def read_request(file: Path, others: Collection[str] = ()) -> Request:
    """Its `path` counts from the file's own folder. The keys in `others` are passed over."""
    typed = configs.read(file)
    # As text, or a label such as `no` or a column such as `010` would become something else.
    given = yaml.load(file.read_bytes(), yaml.BaseLoader)
    if absent := [key for key in ("path", "target", "sensitive") if not given.get(key)]:
        raise FairbenchError(f"{file} needs `{absent[0]}`, as `fairbench compare` does.")
    values: dict[str, Any] = {}
    for key, value in given.items():
        if require_known(key, [*KEYS, *others], f"key of {file}") in others or typed[key] is None:
            continue
        if key in SWITCHES:
            if not isinstance(typed[key], bool):
                raise FairbenchError(f"`{key}` in {file} must be true or false.")
            values["header"] = typed[key] == (key == "header")
        elif key in LISTS and isinstance(value, list) and all(isinstance(part, str) for part in value):
            values[key] = value
        elif not isinstance(value, str):
            raise FairbenchError(
                f"`{key}` in {file} must be one value{', or a list' if key in LISTS else ''}."
            )
        elif key == "threshold":
            if not isinstance(typed[key], float):
                raise FairbenchError(f"`threshold` in {file} must be a number such as 0.2.")
            values[key] = typed[key]
        elif key == "missing":
            values[key] = [token.strip() for token in value.split(",")]
        else:
            values[key] = [value] if key in LISTS else value
    if "decimal" in values:
        require_known(values["decimal"], ".,", "decimal mark")
    values["path"] = str((file.parent / Path(values["path"]).expanduser()).absolute())
    return Request(**values)
