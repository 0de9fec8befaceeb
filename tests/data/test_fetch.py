"""Downloads, against a server of the test's own on loopback."""

import hashlib
import io
import re
import socket
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fairbench import data
from fairbench.catalog.cards import Download
from fairbench.catalog.entries import datasets
from fairbench.data import ColoredMNIST, fetch


def set_downloads(monkeypatch, name, downloads):
    card = replace(datasets()[name], source=replace(datasets()[name].source, downloads=downloads))
    monkeypatch.setitem(datasets(), name, card)
    monkeypatch.setattr(getattr(data, card.class_path.rpartition(".")[2]), "card", card)


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Makes `files` a dataset's downloads. `sent` is what the server then really sends."""
    served = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body, length = served[self.path[1:]]
            self.send_response(200)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setenv("FAIRBENCH_DATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def offer(dataset, files, sent=None, length=None):
        served.update({name: (sent or body, length or len(sent or body)) for name, body in files.items()})
        downloads = [
            Download(
                name, f"http://127.0.0.1:{server.server_port}/{name}", "md5:" + hashlib.md5(body).hexdigest()
            )
            for name, body in files.items()
        ]
        set_downloads(monkeypatch, dataset, downloads)
        return served

    yield offer
    server.shutdown()
    server.server_close()


def archive(kind, member="UTKFace/30_0_0_1.jpg"):
    buffer = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(buffer, "w") as file:
            file.writestr(member, b"")
    else:
        with tarfile.open(fileobj=buffer, mode="w:gz") as file:
            file.addfile(tarfile.TarInfo(member))
    return {f"faces.{kind}": buffer.getvalue()}


def left_in(folder):
    return [path.name for path in folder.rglob("*") if path.name not in ("utkface", ".lock")]


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_fetch_prints_the_terms_and_unpacks(kind, offer, fairbench, tmp_path):
    offer("utkface", archive(kind))
    assert "fairbench data fetch utkface" in fairbench("data", "status")
    assert "non-commercial" in fairbench("data", "fetch", "utkface")
    assert left_in(tmp_path) == ["UTKFace", "30_0_0_1.jpg"]
    assert "1 images, 0.0% of the set" in fairbench("data", "status")


@pytest.mark.parametrize(
    ("member", "fault", "message"),
    [
        ("UTKFace/1.jpg", {"sent": b"\x1f\x8b", "length": 500}, "download of faces.* failed"),
        ("UTKFace/1.jpg", {"sent": b"\x1f\x8b"}, "fails its md5 checksum"),
        ("UTKFace/1.jpg", {"sent": b"<!DOCTYPE html><p>Quota exceeded"}, "is a web page"),
        ("../../escaped.jpg", {}, "leaves its folder"),
        ("/escaped.jpg", {}, "leaves its folder"),
    ],
)
@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_a_bad_download_is_refused_and_leaves_nothing(
    kind, member, fault, message, offer, fairbench, tmp_path
):
    offer("utkface", archive(kind, member), **fault)
    assert re.search(message, fairbench("data", "fetch", "utkface", status=1))
    assert left_in(tmp_path) == []


def test_a_stalled_drive_download_times_out_and_says_where_else_utkface_is(offer, fairbench, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        downloads = (Download("faces.zip", address + "faces"),)
        set_downloads(monkeypatch, "utkface", downloads)
        monkeypatch.setattr(fetch, "DRIVE", address)
        monkeypatch.setattr(fetch, "TIMEOUT", 0.2)
        message = fairbench("data", "fetch", "utkface", status=1)
    assert re.search("timed out.*reported closed since 2024.*kaggle", message)


def test_an_archive_placed_by_hand_is_used(offer, fairbench, tmp_path):
    files = archive("zip")
    offer("utkface", files).clear()
    (tmp_path / "utkface").mkdir()
    (tmp_path / "utkface" / "faces.zip").write_bytes(files["faces.zip"])
    fairbench("data", "fetch", "utkface")
    assert sorted(left_in(tmp_path)) == ["30_0_0_1.jpg", "UTKFace", "faces.zip"]


def test_only_mnist_downloads_unasked(offer, fairbench, data_root, tmp_path):
    offer(
        "cmnist",
        {d.name: (data_root / "mnist" / d.name).read_bytes() for d in ColoredMNIST.card.source.downloads},
    )
    offer("utkface", archive("zip"))
    assert len(ColoredMNIST().splits.test) == 200
    assert "fairbench data fetch utkface" in fairbench("fit", "--config=configs/utkface/erm.yaml", status=1)
    assert not (tmp_path / "utkface").exists()
