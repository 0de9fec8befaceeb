"""What makes two runs the same run: their settings, their data, and the versions of their classes."""

import ast
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from fairbench.catalog.configs import Config
from fairbench.catalog.entries import is_ours
from fairbench.files import digest, file_hash

LENGTH = 14
"""Of a setting's hash. Format 1's have 12 characters."""

TRAINER_DEFAULTS = {
    **dict.fromkeys(("min_epochs", "min_steps", "max_time", "precision", "limit_train_batches")),
    **dict.fromkeys(("gradient_clip_val", "gradient_clip_algorithm", "callbacks", "plugins")),
    **{"max_epochs": 20, "max_steps": -1, "fast_dev_run": False, "overfit_batches": 0},
    "accumulate_grad_batches": 1,
}
"""The trainer's settings that can change a result. Devices, loggers and paths cannot."""

NOT_DATA = ("root", "table")
"""Arguments that say where the data are. The fingerprint covers what was read, from wherever and however."""


def changed(given: Config, defaults: Config) -> Config:
    """Only these count, so that an argument which a later release adds changes no identity."""
    plain = {name: list(value) if isinstance(value, tuple) else value for name, value in defaults.items()}
    return {name: value for name, value in given.items() if name not in plain or value != plain[name]}


def defaults_of(kind: type) -> Config:
    """Of its arguments, and of those that it passes on to its bases."""
    return {
        name: parameter.default
        for base in reversed(kind.__mro__)
        if inspect.isfunction(init := vars(base).get("__init__"))
        for name, parameter in inspect.signature(init).parameters.items()
        if parameter.default is not parameter.empty
    }


def is_users(kind: type) -> bool:
    """Whether it is a user's subclass of one of our classes."""
    return not is_ours(kind.__module__) and any(is_ours(base.__module__) for base in kind.__mro__)


def is_installed(path: Path) -> bool:
    return any(path.is_relative_to(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib"))


def imports_of(path: Path, package: str) -> Iterator[str]:
    """The names that a file imports, any of which may be a module."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                parent = resolve_name("." * node.level + (node.module or ""), package)
                yield from (parent, *(f"{parent}.{alias.name}" for alias in node.names))


def local_file(module: str) -> Path | None:
    """Its source, unless it is ours, installed, or no module at all."""
    top = module.partition(".")[0]
    with suppress(ImportError, AttributeError, ValueError):
        # The top first, since finding a submodule imports its package.
        for name in (top, module):
            spec = None if is_ours(name) else find_spec(name)
            if spec is None or (spec.has_location and is_installed(Path(str(spec.origin)))):
                return None
        if spec and str(spec.origin).endswith(".py"):
            return Path(str(spec.origin))
    return None


def source_files(kind: type) -> set[Path]:
    """The class's own file, and the local modules that it imports, at any depth."""
    found: set[Path] = set()
    waiting = [(Path(inspect.getfile(kind)), sys.modules[kind.__module__].__package__ or "")]
    while waiting:
        path, package = waiting.pop()
        if path not in found:
            found.add(path)
            for name in imports_of(path, package):
                if file := local_file(name):
                    waiting.append((file, name if file.stem == "__init__" else name.rpartition(".")[0]))
    return found


def version_of(kind: type) -> list[Any]:
    """For the class and each of its bases, the version on its card. A user's class may have its source."""
    parts: list[Any] = []
    for base in kind.__mro__:
        card = vars(base).get("card")
        if card and card.version is not None:
            parts.append([card.name, card.version])
        elif is_users(base):
            parts.append([base.__qualname__, sorted(map(file_hash, source_files(base)))])
    return parts


@dataclass(frozen=True)
class Identity:
    method: type
    data: type
    fingerprint: str
    start: str | None = None
    """The hash of the checkpoint whose weights the run starts from."""

    def settings(self, config: Config) -> Config:
        """Those of a resolved config that decide a result."""
        data = {
            key: value for key, value in config["data"].get("init_args", {}).items() if key not in NOT_DATA
        }
        return {
            "model": changed(config["model"].get("init_args", {}), defaults_of(self.method)),
            "unchecked": [config[part].get("dict_kwargs") or None for part in ("model", "data")],
            "data": changed(data, defaults_of(self.data)),
            "trainer": changed({key: config["trainer"][key] for key in TRAINER_DEFAULTS}, TRAINER_DEFAULTS),
        }

    def hash(self, config: Config) -> str:
        """Of all that decides a run's result, except its seed."""
        versions = [version_of(self.method), version_of(self.data)]
        return digest([self.settings(config), versions, self.fingerprint, self.start], LENGTH)
