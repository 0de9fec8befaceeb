"""Recognises the run folders of format 1, whose hashes covered every setting and the method's file."""

import inspect
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from fairbench.catalog import configs
from fairbench.catalog.configs import Config
from fairbench.catalog.entries import is_ours
from fairbench.errors import FairbenchError
from fairbench.execution.identity import (
    NOT_DATA,
    TRAINER_DEFAULTS,
    Identity,
    is_users,
    source_files,
)
from fairbench.files import digest, file_hash
from fairbench.results.records import CONFIG

LENGTH = 12
SOURCES = {
    "cvae": "38bf195c9e8cefc515e3ac7e4d371b6664978e129ba20bad847ab62202309e57",
    "erm": "14814872976f83c7168c4e2429022885a892562d21cf64f5f260bb840f8b7903",
    "fades": "26d17d0566e2a502f86c93ae023d99a0396b74a78faf9f184964bc370e7c2ff2",
    "fades_plus": "c1111b6a292abd2a62fc1fde66065e0d41cde7fdf8aeca68ab78da001f238596",
    "fairdisco": "d85f08e5ab3b74633abf94669715b3a0fc0fbfce7a84f7c817b60cd4e6468bf4",
    "fairfactorvae": "e804151d7865700d4bbc00662e5ef7bd7216a389f4349984787a0fa7eb954e50",
    "ffvae": "032958a781af85c4be08ef284f36d42aa854af1e45c653c252ec8b845a49cd71",
    "gvae": "0ce1f0e1d810a36c78d153b1cf9f0d917048d046fa57b3f34534e91834398c20",
    "inn": "1ed1f03ffc1d392283a2ededbd16822487e0cc7a7c0cae21b0f237ba55a84df4",
    "lntl": "856b1f044e914edb4e508c240d505a3505b71963945dcfb54eb114782d9e6194",
    "naive": "c45df58ae6f0d45976de50012f88cd075033542c4813e6fe981acd8c7127d944",
    "odvae": "c152fd0cc6876b5ff59d56117d4b37985e7140c40ca1d839a4ac40ba87cd6487",
    "predictors": "bfdde79855ec53981bda712ecc2d4902085638de566a8ef72bd86fbc663f8ddd",
    "vfae": "400303bf6cf019635e926bf4f7b396e32593bdea5667f8472a99ba4bbfc3760f",
}
"""The hash of each method's file in that release."""


def numbers_stand(identity: Identity) -> bool:
    """Every class of that release is version 1. Of a user's code, its hash covered only the method's file."""
    kinds = [base for kind in (identity.method, identity.data) for base in kind.__mro__]
    if any(vars(kind)["card"].version not in (1, None) for kind in kinds if "card" in vars(kind)):
        return False
    covered = {Path(inspect.getfile(kind)) for kind in identity.method.__mro__ if is_users(kind)}
    return all(source_files(kind) <= covered for kind in kinds if is_users(kind))


def source_hashes(method: type) -> list[str]:
    hashes = set()
    for kind in method.__mro__:
        module = kind.__module__.rpartition(".")[2]
        if is_ours(kind.__module__):
            hashes.add(SOURCES.get("predictors" if module == "untrained" else module))
        elif is_users(kind):
            hashes.add(file_hash(inspect.getfile(kind)))
    return sorted(filter(None, hashes))


def old_hash(identity: Identity, stored: Config) -> str:
    """What that release would call a run of its own config `stored` on today's data."""
    given = stored["data"].get("init_args", {}).items()
    data = {key: value for key, value in given if key not in NOT_DATA and value is not None}
    parts = {
        "version": 1,
        "model": stored["model"],
        "source": source_hashes(identity.method),
        "data": [stored["data"]["class_path"], data, identity.fingerprint],
        "trainer": {key: stored["trainer"][key] for key in TRAINER_DEFAULTS},
    }
    own = digest(parts, LENGTH)
    return digest([own, identity.start], LENGTH) if identity.start else own


@lru_cache(maxsize=4096)
def stored_config(path: Path, modified: int) -> Config:
    return configs.read(path)


def matching_hash(identity: Identity, config: Config, runs: Iterable[tuple[Path, str]]) -> str | None:
    """The hash of the first of these runs, each a folder and its hash, that has this identity and config."""
    for folder, known in runs:
        try:
            stored = stored_config(folder / CONFIG, (folder / CONFIG).stat().st_mtime_ns)
            is_same = stored["model"]["class_path"] == config["model"]["class_path"]
            is_same &= identity.settings(stored) == identity.settings(config)
            if is_same and old_hash(identity, stored) == known and numbers_stand(identity):
                return known
        except (OSError, KeyError, TypeError, FairbenchError):
            continue
    return None


def runs_in(parent: Path) -> list[tuple[Path, str]]:
    return [(folder, folder.name[-LENGTH:]) for folder in sorted(parent.glob("seed*-" + "[0-9a-f]" * LENGTH))]
