"""`fairbench data`."""

from argparse import Namespace

from fairbench.catalog.cards import DatasetCard
from fairbench.catalog.entries import datasets
from fairbench.data.fetch import fetch
from fairbench.data.folders import cache_folder, data_folder
from fairbench.data.layouts import MissingDataError, locate
from fairbench.errors import require_known


def status_of(card: DatasetCard) -> str:
    if not card.source.downloads:
        return "ships with fairbench"
    try:
        images = len(locate(card).images)
    except MissingDataError as error:
        return str(error).removeprefix(f"{card.name} is ")
    full = card.source.rows
    amount = f"{images:,} images" + (f", {images / full:.1%} of the set" if images < full else "")
    return f"{amount if images else 'ready'} in {data_folder(card)}"


def data(options: Namespace) -> int:
    if options.action == "fetch":
        by_folder = {card.source.folder: card for card in datasets().values() if card.source.folder}
        card = by_folder.get(options.name) or datasets()[require_known(options.name, datasets(), "dataset")]
        print(f"Terms: {card.source.terms}", flush=True)
        fetch(card)
        print(f"{card.name}: {status_of(card)}")
        return 0
    for name, card in sorted(datasets().items()):
        print(f"{name:10} {status_of(card)}")
    print(f"Decoded images and oracles are kept in {cache_folder()}, which is safe to delete.")
    return 0
