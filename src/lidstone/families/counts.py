"""Arithmetic on arrays of counts, and the checks on those that come from a file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lidstone.errors import LidstoneError
from lidstone.kernels.arrays import Array, Floats, Ints, Out
from lidstone.kernels.compiler import kernel
from lidstone.kernels.rounding import inlined_residue, residue

State = dict[str, Array]


@kernel
def add_by_class(y: Ints, weights: Floats, totals: Out[Floats]) -> None:
    for row in range(len(y)):
        totals[np.uint64(y[row])] += weights[row]


def combined(counts: Array, other: Array, sign: int) -> Array:
    """The sum or difference. What subtraction leaves of a count, if only rounding, is zero."""
    if sign > 0:
        return counts + other
    if counts.shape != np.shape(other):
        counts, other = np.broadcast_arrays(counts, other)
    left = np.array(counts, float, order="C")
    _subtract(np.ascontiguousarray(other, float).reshape(-1), left.reshape(-1))
    return left


@kernel
def _subtract(other: Floats, counts: Out[Floats]) -> None:
    for i in range(len(counts)):
        left = counts[i] - other[i]
        counts[i] = left if left > inlined_residue(counts[i]) else 0.0


def exceeds(other: Array, counts: Array) -> Array:
    """Where `other` is more than `counts`, beyond rounding."""
    return other - residue(other) > counts  # type: ignore[no-any-return]


def reindexed(table: Array, axis: int, classes: Ints, n_classes: int) -> Array:
    """The table with class k of that axis at classes[k], or dropped if that is -1."""
    out = np.zeros((*table.shape[:axis], n_classes, *table.shape[axis + 1 :]))
    kept = np.flatnonzero(classes >= 0)
    out[(slice(None),) * axis + (classes[kept],)] = table.take(kept, axis)
    return out


def checked(
    state: Mapping[str, Array], name: str, dtype: Any, *shape: int, below: float = 1e200
) -> Array:
    """A saved array, in its working type. -1 stands for any length. Values are in [0, below)."""
    array = state[name]
    fits = array.ndim == len(shape) and all(
        want in (-1, have) for want, have in zip(shape, array.shape, strict=True)
    )
    require(
        fits and (not array.size or 0 <= float(array.min()) <= float(array.max()) < below), name
    )
    return np.array(array, dtype, order="C")


def finite(state: Mapping[str, Array], name: str, *shape: int) -> Any:
    """A saved array of numbers of either sign."""
    require(state[name].shape == shape and (np.abs(state[name]) < 1e30).all(), name)
    return np.array(state[name], float)


def require(condition: object, what: str) -> None:
    if not condition:
        raise LidstoneError(f"its {what} are inconsistent")
