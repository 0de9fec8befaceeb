"""The papers' tables: their rows and columns, and the published results.

Tables 1 and 2 are those of Jang and Wang, "FADES: Fair Disentanglement with Sensitive Relevance" (2024). The
null-sampling table is that of Kehrenberg et al. (2020).
"""

from dataclasses import dataclass

from fairbench.catalog.metrics import TRIPLE

TABLE1, TABLE2, NULL_SAMPLING = TABLES = ("table1", "table2", "null-sampling")

TABLE1_DATASETS = ("celeba", "utkface", "dogs_cats", "adult")
SPLIT_UNSTATED = ("celeba",)
"""Columns whose published results may be of the validation partition."""
_TABLE1 = {
    "fades": [(0.918, 0.032, 0.125), (0.802, 0.057, 0.102), (0.769, 0.055, 0.086), (0.845, 0.096, 0.162)],
    "gvae": [(0.919, 0.049, 0.133), (0.819, 0.207, 0.197), (0.745, 0.065, 0.131), (0.851, 0.112, 0.182)],
    "ffvae": [(0.891, 0.075, 0.071), (0.767, 0.271, 0.206), (0.727, 0.067, 0.111), (0.802, 0.063, 0.092)],
    "odvae": [(0.885, 0.038, 0.101), (0.737, 0.167, 0.212), (0.685, 0.053, 0.031), (0.792, 0.257, 0.163)],
    "fairdisco": [(0.839, 0.074, 0.051), (0.766, 0.266, 0.200), (0.680, 0.115, 0.119), (0.801, 0.129, 0.136)],
    "fairfactorvae": [
        (0.914, 0.055, 0.136),
        (0.720, 0.096, 0.137),
        (0.707, 0.055, 0.110),
        (0.783, 0.096, 0.128),
    ],
}
_TABLE2 = {
    "fades": (0.9346, 0.9531),
    "gvae": (0.8598, 0.8820),
    "ffvae": (0.7739, 0.9123),
    "odvae": (0.7745, 0.8326),
    "fairdisco": (0.8721, 0.9931),
    "fairfactorvae": (0.8733, 0.9018),
}

PUBLISHED: dict[tuple[str, str], dict[str, float]] = {
    (dataset, method): dict(zip(TRIPLE, cell, strict=True))
    for method, cells in _TABLE1.items()
    for dataset, cell in zip(TABLE1_DATASETS, cells, strict=True)
} | {
    ("cmnist", method): {"digit_acc": digit, "color_acc": color} for method, (digit, color) in _TABLE2.items()
}
"""By (dataset, method), then by metric."""
TARGETS = {
    (dataset, "fades-plus"): {"acc": acc, "eod": eod}
    for dataset, (acc, eod) in zip(
        TABLE1_DATASETS, [(0.920, 0.030), (0.880, 0.040), (0.950, 0.040), (0.860, 0.048)], strict=True
    )
}
"""This project's own, for its own method."""
SEEN_IN_PRETRAINING = {"dogs_cats": "ImageNet's labels include cats and dogs."}

NULL_SEARCHED = ("inn", "inn-strict", "inn-pixels", "inn-pixels-adversary", "cvae", "vfae", "lntl")
NULL_ROWS = ("majority", "naive", "naive-s", *NULL_SEARCHED, "reweighting", "fairlearn")
NULL_TARGETS = {("adult", "inn-strict"): {"acc": 0.79, "mlp_acc": 0.78, "leakage": 0.65}}
"""Where accuracy alone would choose a z_y that hides s from linear classifiers only."""
NULL_METHOD = "inn"
"""The paper's own, whose views and size of z_s it studies."""
NULL_PICTURED = ("inn", "inn-pixels", "inn-pixels-adversary", "cvae")
NULL_TITLES = {"naive": "Classifier on x", "naive-s": "Classifier on x and s", "majority": "Majority class"}
NULL_BASELINE = "naive"
NULL_UNPLOTTED = ("majority", "naive-s")


@dataclass(frozen=True)
class BiasStudy:
    """One dataset's part of the null-sampling table."""

    option: str = "eta"
    """The data module's argument that sets the bias."""
    headline: tuple[float, ...] = (0,)
    """Its values in the table."""
    curve: tuple[float, ...] = ()
    """Its further values, on the curves."""
    on_curve: tuple[str, ...] = NULL_ROWS
    plotted: tuple[str, ...] = ("acc", "dp", "leakage")
    sizes: tuple[int, ...] = ()
    """Of z_s, beside the config's own."""


STUDIES = {
    "celeba": BiasStudy("eta", (0, 1)),
    "adult": BiasStudy("eta", (0, 1), (0.25, 0.5, 0.75), sizes=(2, 4, 8)),
    "cmnist": BiasStudy(
        "sigma", (0,), (0.02, 0.05), ("naive", "inn", "inn-pixels", "cvae", "lntl"), ("acc",), (1, 8)
    ),
}


def bias_study(dataset: str) -> BiasStudy:
    return STUDIES.get(dataset, BiasStudy())


_BIASES = {"cmnist": (0, 0.01, 0.02, 0.03, 0.04, 0.05), "adult": (0, 0.5, 1), "celeba": (0, 1)}
_NULL_SAMPLING = {
    ("cmnist", "inn"): (0.953, 0.942, 0.952, 0.968, 0.937, 0.953),
    ("cmnist", "cvae"): (0.990, 0.989, 0.987, 0.947, 0.951, 0.959),
    ("cmnist", "naive"): (0.108, 0.240, 0.383, 0.524, 0.639, 0.818),
    ("cmnist", "lntl"): (0.124, 0.135, 0.216, 0.312, 0.443, 0.543),
    ("adult", "inn"): (0.790, 0.818, 0.780),
    ("adult", "cvae"): (0.775, 0.836, 0.786),
    ("adult", "naive"): (0.716, 0.843, 0.751),
    ("adult", "lntl"): (0.703, 0.851, 0.753),
    ("celeba", "inn"): (0.831, 0.820),
    ("celeba", "cvae"): (0.820, 0.809),
    ("celeba", "naive"): (0.606, 0.673),
    ("celeba", "lntl"): (0.52, 0.51),
}
NULL_PUBLISHED: dict[tuple[str, str], dict[float, float]] = {
    key: dict(zip(_BIASES[key[0]], values, strict=True)) for key, values in _NULL_SAMPLING.items()
}
"""Accuracy by (dataset, method), then by sigma or eta, from the plots' data of Kehrenberg et al. 2020."""
