"""`fairbench data`."""

from argparse import Namespace

from fairbench.data.fetch import fetch
from fairbench.data.layouts import MissingDataError, locate
from fairbench.data.sources import SOURCES, cache_folder, data_folder
from fairbench.errors import require_known


def status_of(name: str) -> str:
    if not SOURCES[name].downloads:
        return "ships with fairbench"
    try:
        images = len(locate(name).images)
    except MissingDataError as error:
        return str(error).removeprefix(f"{name} is ")
    full = SOURCES[name].rows
    amount = f"{images:,} images" + (f", {images / full:.1%} of the set" if images < full else "")
    return f"{amount if images else 'ready'} in {data_folder(name)}"


def data(options: Namespace) -> int:
    if options.action == "fetch":
        name = require_known("cmnist" if options.name == "mnist" else options.name, SOURCES, "dataset")
        print(f"Terms: {SOURCES[name].terms}", flush=True)
        fetch(name)
        print(f"{name}: {status_of(name)}")
        return 0
    for name in SOURCES:
        print(f"{name:10} {status_of(name)}")
    print(f"Decoded images and oracles are kept in {cache_folder()}, which is safe to delete.")
    return 0
