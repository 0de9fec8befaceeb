"""Finds the rows that belong together, such as one person's, which must lie on one side of every split."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import gammainc

from fairbench.data.reading.identifiers import FEWEST_PEOPLE, MANY_VALUES, is_identifier, is_named_like_one
from fairbench.data.reading.values import Column

LARGEST_SHARE = 0.2
"""Of the rows. A value that more of them have is a kind or a placeholder, and not somebody."""
KAPPA = 0.9
"""The share of the way from chance to total agreement at which rows count as agreeing."""
HINT = 0.3
SURPRISE = 25
"""Chance must give such agreement with a probability of under exp(-SURPRISE)."""
FEW_ROWS, MANY_ROWS = 10, 100
"""Of one person."""
MOST_VALUES = 5000
PAIRS_A_VALUE = 3


def merged(*keys: np.ndarray) -> np.ndarray:
    """A number for each set of rows that shared keys link. A key of -1 links none."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = np.arange(len(keys[0]))
    links = []
    for key in keys:
        _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
        links.append(np.where(key < 0, rows, first[inverse]))
    edges = (np.tile(rows, len(keys)), np.concatenate(links))
    return connected_components(coo_array((np.ones(len(edges[0]), bool), edges), (len(rows),) * 2))[1]


def keys_of(values: pd.Series) -> np.ndarray:
    """A number for each distinct value, and -1 for a missing one."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return np.where(values == "", -1, values.cat.codes.to_numpy(np.int64))
    return pd.factorize(values.to_numpy())[0]


def row_keys(frame: pd.DataFrame) -> np.ndarray:
    return pd.factorize(pd.util.hash_pandas_object(frame, index=False).to_numpy())[0]


def without_common(keys: np.ndarray) -> np.ndarray:
    return np.where(np.bincount(keys + 1)[keys + 1] > LARGEST_SHARE * len(keys), -1, keys)


def loosely_read(column: Column) -> pd.Series:
    """A column that is no input, and so must not be refused. Long numbers keep every digit."""
    if column.plain is None or column.loses_digits:
        return column.categories()
    return column.as_numbers(column.plain)


def pairs_of(keys: np.ndarray) -> np.ndarray:
    """(2, pairs): a few pairs of rows that share a key, drawn at random for each of some keys."""
    rows = np.flatnonzero(keys >= 0)
    repeated = np.bincount(keys[rows], minlength=1) > 1
    rows = rows[(repeated & (repeated.cumsum() <= MOST_VALUES))[keys[rows]]]
    # Shuffled, since neighbours in a sorted table agree anyway.
    rows = np.random.default_rng(0).permutation(rows)[: 20 * MOST_VALUES]
    rows = rows[np.argsort(keys[rows], kind="stable")]
    rank = np.arange(len(rows)) - np.searchsorted(keys[rows], keys[rows])
    second = np.flatnonzero((rank > 0) & (rank <= PAIRS_A_VALUE))
    return np.stack([rows[second - 1], rows[second]])


def agree(
    labels: np.ndarray,
    pairs: np.ndarray,
    order: np.ndarray | None = None,
    surprise: float = SURPRISE,
    kappa: float = KAPPA,
) -> bool:
    """Whether the rows of each pair have one label, beyond chance and beyond neighbours in this `order`."""
    if not pairs.size:
        return False
    chance = np.square(np.bincount(labels) / len(labels)).sum()
    if order is not None:
        chance = max(chance, (labels[order[1:]] == labels[order[:-1]]).mean())
    agreement = (labels[pairs[0]] == labels[pairs[1]]).mean()
    return agreement >= chance + kappa * (1 - chance) and -pairs.shape[1] * np.log(chance) >= surprise


def come_in_sets(keys: np.ndarray) -> bool:
    """Whether far more keys occur k times than k - 1 and k + 1 times, as when each row is there three times.

    Independent draws from any distribution cannot do that: k! times the count for k is log-convex in k.
    """
    keys_by_rows = np.bincount(np.unique(keys, return_counts=True)[1], minlength=3)[1:]
    counts = np.append(keys_by_rows, 0) + 3.0
    return bool((counts[1:-1] > 3 * np.sqrt(counts[:-2] * counts[2:]) + MANY_VALUES).any())


@dataclass
class Units:
    y: np.ndarray
    s: np.ndarray
    keys: np.ndarray | None = None
    """Each row's unit, or None while every row is its own."""
    shared: list[str] = field(default_factory=list)
    """What the rows of a unit share."""
    hints: dict[str, np.ndarray] = field(default_factory=dict)
    """The keys of the columns whose equal values often have one group."""

    @property
    def cell(self) -> np.ndarray:
        return self.y * (self.s.max() + 1) + self.s

    def join(self, keys: np.ndarray, shared: str, forced: bool = False) -> bool:
        """Keep rows with one key together, unless that would chain much of the table into one unit."""
        before = np.arange(len(keys)) if self.keys is None else self.keys
        joined = merged(before, keys)
        if joined.max() == before.max():
            return False
        if not forced and np.bincount(joined).max() > LARGEST_SHARE * len(keys):
            return False
        self.keys = joined
        self.shared.append(shared)
        return True

    def pairs_apart(self, keys: np.ndarray) -> np.ndarray:
        """Pairs of rows that share a key, and are not yet of one unit."""
        pairs = pairs_of(without_common(keys))
        return pairs if self.keys is None else pairs[:, self.keys[pairs[0]] != self.keys[pairs[1]]]

    def join_by_hints(self) -> None:
        """Several columns that each fit many people, such as first and last names, may mark them together."""
        if len(self.hints) > 1:
            keys = row_keys(pd.DataFrame(self.hints))
            if len(keys) <= MANY_ROWS * keys.max() and agree(self.s, self.pairs_apart(keys)):
                names = [f"'{name}'" for name in self.hints]
                self.join(
                    keys,
                    " and ".join(names if len(names) < 5 else [*names[:3], f"{len(names) - 3} more columns"]),
                )

    def marks_people(self, name: str, values: pd.Series) -> bool:
        """Whether rows of different units that have one value of this input also have one group or class."""
        keys = keys_of(values)
        sizes = np.bincount(keys + 1)[1:]
        distinct = np.count_nonzero(sizes)
        named = is_named_like_one(name)
        if not (FEWEST_PEOPLE if named else MANY_VALUES) <= distinct < sizes.sum():
            return False
        pairs = self.pairs_apart(keys)
        if agree(self.s, pairs, kappa=HINT):
            self.hints[name] = keys
        if not any(agree(labels, pairs, surprise=0) for labels in (self.y, self.s)):
            return False
        if named:
            return any(agree(labels, pairs, surprise=SURPRISE / 2) for labels in (self.y, self.s))
        # A number that decides a label by its size, as height may decide sex, marks nobody.
        order = np.unique(values.to_numpy(), return_index=True)[1] if values.dtype.kind == "f" else None
        if len(keys) <= FEW_ROWS * distinct:
            repeated = (without_common(keys) >= 0) & (sizes[keys] > 1)
            return agree(self.s, pairs, order) or (agree(self.y, pairs, order) and repeated.mean() > 0.5)
        # Large sets of rows with one group may be jobs or countries. With one class too, they are not.
        return agree(self.cell, pairs, order) and all(agree(one, pairs, order, 0) for one in (self.y, self.s))

    def join_repeats(self, inputs: pd.DataFrame) -> None:
        """Rows with equal inputs, if chance does not explain them.

        A table of a few categories repeats rows by nature, as often as its columns' frequencies predict and
        with labels that differ. Copies come more often than that, and have the same labels.
        """
        keys = row_keys(inputs)
        rows, distinct = len(keys), keys.max() + 1
        if distinct == rows or distinct <= MANY_VALUES:
            return
        twins = np.full(rows, float(rows))  # To be expected of each row, if the columns were independent.
        for _, values in inputs.items():
            own = keys_of(values) + 1
            twins *= np.bincount(own)[own] / rows
        twins = twins.clip(1e-30)
        crowded = distinct < 0.9 * (-np.expm1(-twins) / twins).sum() and agree(self.cell, pairs_of(keys))
        if crowded or come_in_sets(keys * (self.cell.max() + 1) + self.cell):
            self.join(keys, "all inputs")
            return
        # Rows too rare to occur twice, and then those too rare to occur as often as they do.
        chance = gammainc(np.bincount(keys)[keys].clip(2) - 1, twins)
        for odds, surprise in ((twins, 0), (np.where(twins < 1, chance, 1), SURPRISE)):
            rare = np.where(odds * rows < 1, keys, -1)
            if agree(self.cell, pairs_of(rare), surprise=surprise):
                self.join(rare, "all inputs")

    def note(self) -> str | None:
        if self.keys is None:
            return None
        return (
            f"Rows that share {' or '.join(dict.fromkeys(self.shared))} stay on one side of every split: "
            f"{self.keys.max() + 1:,} units in {len(self.keys):,} rows."
        )


def find_units(
    columns: dict[str, pd.Series],
    inputs: pd.DataFrame,
    y: np.ndarray,
    s: np.ndarray,
    declared: Collection[str] = (),
) -> tuple[Units, list[str]]:
    """The units that some of `columns` or the repeated `inputs` give, and the names of those columns.

    A column that the user has `declared` an input counts only if it is plainly an identifier.
    """
    units, used = Units(y, s), []
    counts = {name: values.nunique() for name, values in columns.items()}
    repeating = sorted(
        (name for name in columns if counts[name] < len(y)), key=counts.__getitem__, reverse=True
    )
    identifiers = {}
    for name in repeating:
        keys = keys_of(columns[name])
        if is_identifier(name, columns[name][keys >= 0], counts[name]):
            identifiers[name] = without_common(keys)
    # One in which s stays the same comes first, as a person's would. Another may be a product's.
    for name in sorted(identifiers, key=lambda name: not agree(s, pairs_of(identifiers[name]), surprise=0)):
        if units.join(identifiers[name], f"'{name}'"):
            used.append(name)
    units.join_repeats(inputs)
    for name in repeating:
        if (
            name not in declared
            and units.marks_people(name, columns[name])
            and units.join(without_common(keys_of(columns[name])), f"'{name}'")
        ):
            used.append(name)
    units.join_by_hints()
    return units, used
