"""Dogs and Cats (Elson et al. 2007), with the fur colours that Kim et al. (2019) labelled."""

from typing import Any, Literal

import numpy as np

from fairbench.catalog.cards import DatasetCard, Download, Source
from fairbench.data.images import ImageDataModule, Listing
from fairbench.data.layouts import Located, read_list
from fairbench.errors import FairbenchError

Label = Literal["species", "fur"]


class DogsCats(ImageDataModule):
    """The images that have a fur colour, in their natural proportions. Dogs are 1, and so is bright fur."""

    card = DatasetCard(
        name="dogs_cats",
        title="Dogs and Cats",
        version=1,
        position=3,
        source=Source(
            rows=16_785,
            terms="Images: Elson et al. 2007, on Microsoft's terms. Fur colours: labelled by Kim et al. "
            "2019, with no licence stated; do not redistribute.",
            home="https://github.com/feidfoe/learning-not-to-learn (lists) and "
            "Kaggle's Dogs vs. Cats (images)",
            downloads=(
                Download(
                    "list_bright.txt",
                    "https://raw.githubusercontent.com/feidfoe/learning-not-to-learn/"
                    "fad2ec8faab52c2191d82e15164ab7b968009682/dataset/dogs_and_cats/list_bright.txt",
                    "sha256:f7c4bf01ccab5bda3cd0631b453bbb9812bbe60b4428c1c13f95218ab32bd4d6",
                ),
                Download(
                    "list_dark.txt",
                    "https://raw.githubusercontent.com/feidfoe/learning-not-to-learn/"
                    "fad2ec8faab52c2191d82e15164ab7b968009682/dataset/dogs_and_cats/list_dark.txt",
                    "sha256:c08c590ebb0e96513026ded2a8202667634ab9dc5fa4450296c5fcc83fd1b53c",
                ),
                Download(
                    "kagglecatsanddogs_5340.zip",
                    "https://download.microsoft.com/download/3/E/1/3E1C3F21-ECDB-4869-8368-6DEBA77B919F/"
                    "kagglecatsanddogs_5340.zip",
                    size=824_887_076,
                ),
            ),
            folder="dogs_cats",
            image_folders=("train", "train/train", "PetImages/*", "kagglecatsanddogs_5340/PetImages/*"),
            files=(("list_bright.txt",), ("list_dark.txt",)),
        ),
    )

    def __init__(self, target: Label = "species", sensitive: Label = "fur", **shared: Any) -> None:
        super().__init__(target, sensitive, **shared)

    def listing(self, located: Located) -> Listing:
        bright, dark = ({fields[0].lower() for fields in read_list(path)} for path in located.files)
        images = {name.lower(): path for name, path in located.images.items()}
        for path, names in zip(located.files, (bright, dark), strict=True):
            if names.isdisjoint(images):
                raise FairbenchError(
                    f"{path} names none of the images. It should list names such as cat.7.jpg."
                )
        labelled = bright ^ dark
        files = [name for name in images if name in labelled]
        return Listing(
            [images[name] for name in files],
            {
                "species": np.array([name.startswith("dog") for name in files]),
                "fur": np.array([name in bright for name in files]),
            },
            {"without one fur colour": len(images) - len(files)},
        )
