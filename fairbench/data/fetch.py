"""Downloads a dataset. Each file is checked and unpacked out of sight, then renamed into place."""

import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path, PureWindowsPath

from filelock import FileLock

from fairbench.catalog.cards import DatasetCard, Download
from fairbench.data.folders import data_folder
from fairbench.data.layouts import Located, MissingDataError, locate
from fairbench.errors import FairbenchError

ARCHIVES = (".zip", ".tar.gz")
DRIVE = "https://drive.google.com/"
OPENML = "openml:"
"""Before a dataset's number, in place of an address."""
TIMEOUT = 60
"""The seconds for which a download may stall."""


def fetch(card: DatasetCard, root: str | None = None) -> None:
    """Get whatever the dataset lacks. A file that the user has put in its folder is used, not downloaded."""
    if is_present(card, root):
        return
    folder = data_folder(card, root)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        for abandoned in folder.glob(".fetch-*"):  # By a fetch that was killed.
            shutil.rmtree(abandoned)
        for download in card.source.downloads:
            if is_present(card, root):
                return
            try:
                with tempfile.TemporaryDirectory(dir=folder, prefix=".fetch-") as scratch:
                    install(download, folder, Path(scratch))
            except FairbenchError as error:
                advice = card.source.elsewhere.format(folder=folder) or (
                    f"Try again, or get {download.name} from {card.source.home}, "
                    f"put it in {folder}, and run `fairbench data fetch {card.name}`."
                )
                raise FairbenchError(f"{error} {advice}") from error
    locate(card, root)


def obtain(card: DatasetCard, root: str | None = None) -> Located:
    """Its files, fetched first if it is a dataset that downloads unasked."""
    if card.source.automatic:
        fetch(card, root)
    return locate(card, root)


def is_present(card: DatasetCard, root: str | None = None) -> bool:
    try:
        locate(card, root)
    except MissingDataError:
        return False
    return True


def install(download: Download, folder: Path, scratch: Path) -> None:
    path = folder / download.name
    if not path.exists():
        path = scratch / download.name
        transfer(download.url, path)
    verify(path, download, label=str(path) if path.parent == folder else f"The download of {download.name}")
    if not download.name.endswith(ARCHIVES):
        path.replace(folder / download.name)
        return
    unpack(path, scratch / "unpacked")
    for entry in (scratch / "unpacked").iterdir():
        entry.replace(folder / entry.name)


def transfer(url: str, path: Path) -> None:
    import gdown
    import pooch

    try:
        if url.startswith(DRIVE):
            gdown.download(url, str(path), use_cookies=False, timeout=TIMEOUT)
        elif url.startswith(OPENML):
            from sklearn.datasets import fetch_openml  # It checks the MD5 that OpenML publishes.

            table = fetch_openml(data_id=int(url.removeprefix(OPENML)), cache=False, as_frame=True).frame
            table.to_csv(path, index=False, float_format="%.10g")
        else:
            pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT)(url, str(path), None)
    except Exception as error:  # Each client has errors of its own for a refusal or a cut-off.
        raise FairbenchError(f"The download of {path.name} failed: {' '.join(str(error).split())}") from error


def verify(path: Path, download: Download, label: str) -> None:
    import pooch

    with path.open("rb") as file:
        if file.read(256).lstrip().lower().startswith((b"<!doctype", b"<html")):
            raise FairbenchError(f"{label} is a web page, not the file. The host may be over its quota.")
    if download.size is not None and (size := path.stat().st_size) != download.size:
        raise FairbenchError(f"{label} has {size:,} bytes, not {download.size:,}: it is cut off or changed.")
    if download.checksum:
        algorithm, expected = download.checksum.split(":")
        if pooch.file_hash(str(path), algorithm) != expected:
            raise FairbenchError(f"{label} fails its {algorithm} checksum: it is cut off or changed.")


def unpack(path: Path, target: Path) -> None:
    def refuse_escapes(names: list[str]) -> None:
        for name in names:
            parts = PureWindowsPath(name)  # It knows both separators, and drive letters.
            if parts.anchor or ".." in parts.parts:
                raise FairbenchError(f"{path.name} holds the path '{name}', which leaves its folder.")

    try:
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                refuse_escapes(archive.namelist())
                archive.extractall(target)
        else:
            with tarfile.open(path) as tar:
                refuse_escapes(tar.getnames())
                tar.extractall(target, filter(tarfile.TarInfo.isfile, tar), filter="data")
    except (zipfile.BadZipFile, tarfile.TarError, EOFError) as error:
        raise FairbenchError(f"{path.name} cannot be unpacked: {error}.") from error
