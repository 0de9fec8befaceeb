"""Dogs and Cats (Elson et al. 2007), with the fur colours that Kim et al. (2019) labelled."""

from typing import Any, Literal

import numpy as np

from fairbench.data.images import ImageDataModule, Listing
from fairbench.data.layouts import Located, read_list
from fairbench.errors import FairbenchError

Label = Literal["species", "fur"]


class DogsCats(ImageDataModule):
    """The images that have a fur colour, in their natural proportions. Dogs are 1, and so is bright fur."""

    name = "dogs_cats"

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
