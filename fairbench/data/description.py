"""All that a method knows of its data."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from fairbench.catalog.metrics import EVEN
from fairbench.errors import InputError


@dataclass(frozen=True)
class Description:
    classes: int
    groups: int
    shape: tuple[int, ...] | None = None
    """Of an image: (channels, height, width). A table has none."""
    numeric: int = 0
    """The number of a table's leading numeric inputs."""
    categories: tuple[int, ...] = ()
    """The width of each one-hot column after them."""
    threshold: float = field(default=EVEN, repr=False)
    """Of two classes, the probability of the second above which it is predicted."""

    def __post_init__(self) -> None:
        """Plain integers and tuples, whatever it was given, so that a checkpoint can hold it."""
        object.__setattr__(self, "threshold", float(self.threshold))
        for name, value in vars(self).items():
            if value is not None and name != "threshold":
                object.__setattr__(
                    self, name, tuple(map(int, value)) if isinstance(value, Iterable) else int(value)
                )

    @classmethod
    def of(cls, value: "Description | Mapping[str, Any]") -> "Description":
        """From itself, or from the plain values that a checkpoint keeps."""
        return value if isinstance(value, Description) else cls(**value)

    @property
    def row_shape(self) -> tuple[int, ...]:
        return self.shape or (self.numeric + sum(self.categories),)

    def decide(self, scores: Any) -> Any:
        """The class of each row of an array or a tensor of probabilities."""
        return scores.argmax(1) if self.threshold == EVEN else (scores[:, 1] > self.threshold) * 1

    @property
    def inputs(self) -> int:
        """The number of values in a row."""
        return math.prod(self.row_shape)


def count_of(labels: Any, name: str, rows: int) -> int:
    try:
        values = torch.as_tensor(getattr(labels, "to_numpy", lambda: labels)()).double()
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be whole numbers from 0. For text labels, use FairEncoder.") from error
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"{name} must have one label for each of x's {rows} rows, not {tuple(values.shape)}."
        )
    if not (values.isfinite() & (values >= 0) & (values == values.round())).all():
        raise InputError(f"{name} must be whole numbers from 0.")
    if len(values.unique()) < 2:
        raise InputError(f"{name} must take at least two values.")
    return int(values.max()) + 1


def describe(x: Any, y: Any, s: Any, categories: Sequence[int] = ()) -> Description:
    """The description that a method takes as `data`, from tensors or arrays.

    Args:
        x: Standardised rows (rows, inputs), or images (rows, channels, height, width) in [-1, 1] or as uint8.
        y: Each row's class, numbered from 0.
        s: Each row's group, numbered from 0.
        categories: If a table's last inputs are one-hot columns, the width of each.

    Example:
        >>> describe(torch.zeros(3, 5), [0, 1, 2], [0, 1, 1], categories=[2])
        Description(classes=3, groups=2, shape=None, numeric=3, categories=(2,))
    """
    rows, *shape = x.shape
    classes, groups = count_of(y, "y", rows), count_of(s, "s", rows)
    if len(shape) == 3 and shape[0] <= 4:
        return Description(classes, groups, tuple(shape))
    if len(shape) != 1:
        raise InputError(
            f"x must be (rows, inputs) or (rows, channels, height, width), not {tuple(x.shape)}."
        )
    if sum(categories) > shape[0]:
        raise InputError(f"The categories take {sum(categories)} inputs, and x has {shape[0]}.")
    return Description(classes, groups, numeric=shape[0] - sum(categories), categories=tuple(categories))
