"""Joining rows into groups, and the one test of whether a way of joining them matters."""

import math

import numpy as np

from lidstone.kernels.arrays import Array, Ints, Out
from lidstone.kernels.compiler import helper, kernel


def tell_more(y: Ints, rows: Array, mates: Array, others: Array) -> bool:
    """Whether rows share their label with their mates clearly more than with the next best rows.

    If not, what the mates share is either chance or something that new rows will share too.
    """
    if len(rows) < 10:
        return False
    near, far = (float(np.mean(y[rows] == y[side])) for side in (mates, others))
    mean = (near + far) / 2
    return near - far > max(0.3 * (1 - far), 3 * math.sqrt(2 * mean * (1 - mean) / len(rows)))


def pairs_of(ids: Array) -> tuple[Array, Array, Array]:
    """Rows that share an id with another: each, such a mate, and a row of a following shared id."""
    order = np.argsort(ids, kind="stable")
    order = order[ids[order] == ids[order]]  # NaN is no id
    first = np.flatnonzero(ids[order[1:]] == ids[order[:-1]])
    rows = order[first]
    ends = np.searchsorted(ids[rows], ids[rows], "right")
    within = np.arange(len(rows)) - np.searchsorted(ids[rows], ids[rows])
    return rows, order[first + 1], rows[(ends + within) % max(len(rows), 1)]


def components(size: int, rows: Array, mates: Array) -> Ints:
    """For each row, the first of those that it is linked to, directly or not."""
    _link_all(
        rows.astype(np.int32), mates.astype(np.int32), parents := np.arange(size, dtype=np.int32)
    )
    return parents


@helper
def root_of(parents: Ints, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@helper
def link(parents: Ints, a: int, b: int) -> None:
    a, b = root_of(parents, a), root_of(parents, b)
    parents[max(a, b)] = min(a, b)


@kernel
def _link_all(rows: Ints, mates: Ints, parents: Out[Ints]) -> None:
    for i in range(len(rows)):
        link(parents, rows[i], mates[i])
    for row in range(len(parents)):
        parents[row] = root_of(parents, row)
