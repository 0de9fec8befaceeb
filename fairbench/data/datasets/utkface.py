"""UTKFace (Zhang, Song and Qi 2017)."""

import re
from typing import Any, ClassVar, Literal

import numpy as np

from fairbench.catalog.cards import DatasetCard, Download, Source
from fairbench.data.images import ImageDataModule, Listing
from fairbench.data.layouts import Located

# Three published names lack a field, which would shift their labels.
NAME = re.compile(r"(\d+)_([01])_([0-4])_")

Label = Literal["age", "gender", "race"]


class UTKFace(ImageDataModule):
    """Aligned faces, labelled by their file names. Gender 0 is male.

    Args:
        age_cut: Age is 1 for anyone older than this.
    """

    card = DatasetCard(
        name="utkface",
        title="UTKFace",
        version=1,
        position=2,
        source=Source(
            rows=23_705,
            terms="Zhang, Song and Qi 2017. For non-commercial research only; do not redistribute.",
            home="https://susanqq.github.io/UTKFace/",
            downloads=(
                Download(
                    "UTKFace.tar.gz",
                    "https://drive.google.com/uc?id=0BxYys69jI14kYVM3aVhKS1VhRUk",
                    "md5:ae1a16905fbd795db921ff1d940df9cc",
                ),
            ),
            elsewhere="The authors' Drive folder has been reported closed since 2024. People use the copy at "
            "https://www.kaggle.com/datasets/jangedoo/utkface-new: unzip it in {folder}.",
            folder="utkface",
            image_folders=("UTKFace", "utkface_aligned_cropped/UTKFace", ""),
        ),
    )
    attributes: ClassVar[dict[str, int]] = {"race": 5}

    def __init__(
        self, target: Label = "age", sensitive: Label = "gender", age_cut: int = 35, **shared: Any
    ) -> None:
        super().__init__(target, sensitive, **shared)
        self.age_cut = age_cut

    def listing(self, located: Located) -> Listing:
        fields = {
            path: match.groups() for name, path in located.images.items() if (match := NAME.match(name))
        }
        age, gender, race = np.array(list(fields.values()), np.int64).reshape(-1, 3).T
        return Listing(
            list(fields),
            {"age": age > self.age_cut, "gender": gender, "race": race},
            {"with a malformed name": len(located.images) - len(fields)},
        )
