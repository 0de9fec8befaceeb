"""Which runs make the null-sampling paper's table and curves."""

from collections.abc import Iterator
from typing import NamedTuple

from fairbench.report.published import BIAS_NAMES, COMPARISONS, HEADLINE_BIASES

CURVES = {"adult": (0.25, 0.5, 0.75), "cmnist": (0.02, 0.05), "celeba": ()}
"""The further values of eta or sigma, beside the table's."""
ON_CURVES = {"adult": COMPARISONS, "cmnist": ("naive", "inn", "cvae", "lntl")}
SIZES = {"adult": (2, 4, 8), "cmnist": (1, 8), "celeba": ()}
"""Of z_s, beside the config's own."""
SEEDS = {"adult": 3, "cmnist": 3, "celeba": 1}


class Cell(NamedTuple):
    """The runs behind one figure of a table, which differ only in their seed."""

    method: str
    seeds: int
    draws_figures: bool = False
    labels: dict[str, object] = {}  # noqa: RUF012 - never changed
    flags: tuple[str, ...] = ()


def cells(dataset: str, seeds: int | None) -> Iterator[Cell]:
    """`seeds` is that of the table's cells. Each further point of a curve has one."""
    key, headline = BIAS_NAMES[dataset], HEADLINE_BIASES[dataset]
    for bias in (*headline, *CURVES[dataset]):
        count = (seeds or SEEDS[dataset]) if bias in headline else 1
        for method in COMPARISONS if bias in headline else ON_CURVES[dataset]:
            figures = bias == 0 and method in ("inn", "cvae")
            yield Cell(method, count, figures, {key: bias}, (f"--data.{key}={bias}",))
    for size in SIZES[dataset]:
        name = f"inn-zs{size}"
        flags = (f"--name={name}", f"--model.sensitive_size={size}")
        yield Cell("inn", 1, False, {key: 0, "method": name}, flags)
