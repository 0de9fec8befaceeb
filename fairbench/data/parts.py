"""Which rows train, validate, test and certify. No torch."""

from contextlib import suppress

import numpy as np

from fairbench.errors import FairbenchError

TRAIN, VAL, TEST, CERTIFY, UNUSED = range(5)
MOST_CERTIFYING = 0.4


class TooFewRowsError(FairbenchError):
    pass


def hold_out(y: np.ndarray, s: np.ndarray, seed: int, units: np.ndarray | None = None) -> np.ndarray:
    """A mask of 20% of the rows, stratified on (y, s). The rows of one unit all follow its first."""
    from sklearn.model_selection import train_test_split  # Only now: `transform` splits nothing.

    strata = y * (s.max(initial=0) + 1) + s
    sizes = np.bincount(strata)
    # A stratum of one row cannot be divided, so it stays with the larger part.
    divisible = np.flatnonzero(sizes[strata] > 1)
    if len(divisible) < 5 * max(1, int((sizes > 1).sum())):
        raise TooFewRowsError(f"{len(y)} rows are too few to split: each class and group needs about 10.")
    _, held = train_test_split(divisible, test_size=0.2, stratify=strata[divisible], random_state=seed)
    mask = np.isin(np.arange(len(y)), held)
    if units is None:
        return mask
    _, first, unit_of_row = np.unique(units, return_index=True, return_inverse=True)
    return mask[first][unit_of_row]


def partition(
    y: np.ndarray, s: np.ndarray, test_seed: int, seed: int, units: np.ndarray | None = None
) -> np.ndarray:
    """TRAIN, VAL or TEST for each row. `seed` draws the validation rows, and never the test rows."""
    parts = np.where(hold_out(y, s, test_seed, units), TEST, TRAIN)
    rest = np.flatnonzero(parts == TRAIN)
    parts[rest[hold_out(y[rest], s[rest], seed, None if units is None else units[rest])]] = VAL
    return parts


def partition_units(
    y: np.ndarray, s: np.ndarray, test_seed: int, seed: int, units: np.ndarray | None
) -> np.ndarray:
    """As `partition`, but it draws units, so that each part has its share of them however few they are."""
    if units is None:
        return partition(y, s, test_seed, seed)
    _, first, unit_of_row = np.unique(units, return_index=True, return_inverse=True)
    none = np.zeros(len(first), np.int64)
    for classes, groups in ((y[first], s[first]), (none, s[first]), (none, none)):
        with suppress(TooFewRowsError):
            return partition(classes, groups, test_seed, seed)[unit_of_row]
    raise FairbenchError(f"{len(first)} units are too few to split.")


def partition_task(
    y: np.ndarray,
    s: np.ndarray,
    test_seed: int,
    seed: int,
    units: np.ndarray | None = None,
    given: np.ndarray | None = None,
    certify: float = 0.0,
) -> np.ndarray:
    """As `partition_units`, unless the parts are `given`. A share `certify` of the units goes aside first.

    Those are drawn without a look at their labels, so that nothing else depends on them. One row of each is
    CERTIFY, and its others are UNUSED.
    """
    if not 0 <= certify <= MOST_CERTIFYING:
        raise FairbenchError(f"certify must be a share from 0 to {MOST_CERTIFYING}, not {certify}.")
    parts = np.full(len(y), TRAIN) if given is None else given.astype(int)
    if certify:
        generator, keys = np.random.default_rng((test_seed, 1)), np.arange(len(y)) if units is None else units
        order = generator.permutation(len(y))
        _, first, unit_of_row = np.unique(keys[order], return_index=True, return_inverse=True)
        is_aside = generator.random(len(first)) < certify
        is_aside[unit_of_row[parts[order] == TEST]] = False
        parts[order[is_aside[unit_of_row]]] = UNUSED
        parts[order[first[is_aside]]] = CERTIFY
    rest = np.flatnonzero(parts == TRAIN)
    own = None if units is None else units[rest]
    if given is None:
        parts[rest] = partition_units(y[rest], s[rest], test_seed, seed, own)
    elif VAL not in given:
        parts[rest[hold_out(y[rest], s[rest], seed, own)]] = VAL
    return parts
