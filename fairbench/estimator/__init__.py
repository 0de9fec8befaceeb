"""The Python interface. Each part loads on first use, since only some need Lightning."""

from typing import Any

import fairbench


def __getattr__(name: str) -> Any:
    if not name[:1].isupper():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(fairbench, name)
