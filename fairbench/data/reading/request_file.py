"""A dataset's YAML file that has the options of `fairbench compare` as its keys."""

from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml

from fairbench.catalog import configs
from fairbench.data.reading.task import Request
from fairbench.errors import FairbenchError, require_known

LISTS = ("sensitive", "transfer", "drop", "numeric", "categorical", "missing", "text")
SWITCHES = ("header", "no-header")
NUMBERS = {"threshold": (float, 0.2), "pretrained-size": (int, 112)}
"""Each with an example."""
KEYS = [
    *(field.name.replace("_", "-") for field in fields(Request) if field.name != "only_numbers"),
    "no-header",
]


def read_request(file: Path, others: Collection[str] = (), needs_target: bool = True) -> Request:
    """Its `path` counts from the file's own folder. The keys in `others` are passed over."""
    typed = configs.read(file)
    # As text, or a label such as `no` or a column such as `010` would become something else.
    given = yaml.load(file.read_bytes(), yaml.BaseLoader)
    if absent := [key for key in ("path", *["target"] * needs_target, "sensitive") if not given.get(key)]:
        raise FairbenchError(f"{file} needs `{absent[0]}`, as `fairbench compare` does.")
    values: dict[str, Any] = {"target": ""}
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
        elif key in NUMBERS:
            if not isinstance(typed[key], NUMBERS[key][0]):
                raise FairbenchError(f"`{key}` in {file} must be a number such as {NUMBERS[key][1]}.")
            values[key.replace("-", "_")] = typed[key]
        elif key == "pretrained" and (file.parent / value).is_dir():
            values[key] = str((file.parent / value).absolute())
        elif key == "missing":
            values[key] = [token.strip() for token in value.split(",")]
        else:
            values[key] = [value] if key in LISTS else value
    if "decimal" in values:
        require_known(values["decimal"], ".,", "decimal mark")
    values["path"] = str((file.parent / Path(values["path"]).expanduser()).absolute())
    return Request(**values)
