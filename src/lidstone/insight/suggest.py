"""Active learning: the rows whose labels would teach a model the most."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lidstone.columns.frames import stacked
from lidstone.columns.pieces import rows_from
from lidstone.columns.rows import Rows
from lidstone.corpus.keys import row_keys, scrambled
from lidstone.errors import LidstoneError, notices, require_count
from lidstone.families.categorical import read_categories
from lidstone.grouping.texts import near_copies
from lidstone.kernels.arrays import Array, Floats, Floats2, Keys
from lidstone.kernels.blas import one_blas_thread
from lidstone.kernels.threads import slices
from lidstone.model import repeats
from lidstone.model.decisions import probabilities
from lidstone.model.label_scorer import sigmoid
from lidstone.model.model import Model
from lidstone.model.plan import Plan

MOST = 10_000  # rows at a time. A model should learn between rounds, and each costs their square
_SHORTLIST = 4  # candidates for each row that is wanted, since some repeat others
_CHANCE = 0.5  # how far luck reorders the rows, which spreads them over more kinds of doubt
_NEAR = 0.01  # of the usual squared distance between two rows
_LAST = 1e6  # added to the rank of a row that can teach nothing


class Picks(NamedTuple):
    positions: Array  # the best first
    keys: Keys
    offered: int


class _Shortlist(NamedTuple):
    rows: Rows
    positions: Array
    keys: Keys
    ranks: Floats  # lower is better

    def best(self, count: int) -> _Shortlist:
        """In order, with any copies of a row after all others."""
        again = np.ones(len(self.keys), bool)
        again[np.unique(self.keys, return_index=True)[1]] = False
        at = np.argsort(self.ranks + _LAST * again, kind="stable")[:count]
        return _Shortlist(self.rows[at], self.positions[at], self.keys[at], self.ranks[at])

    def plus(self, other: _Shortlist) -> _Shortlist:
        arrays = (np.append(a, b) for a, b in zip(self[1:], other[1:], strict=True))
        return _Shortlist(stacked(self.rows, other.rows), *arrays)


def suggest(model: Model, batches: Iterable[Rows], n: int) -> Picks:
    """Margin sampling: rows whose two likeliest classes are close, and none much like another."""
    require_count("n", n)
    if n > MOST:
        raise LidstoneError(f"Ask for at most {MOST:,} rows, learn them, and then ask for more.")
    shortlist, start, size = None, 0, _SHORTLIST * n + 1000
    for rows in filter(len, batches):
        with rows_from(start):
            rows = rows.aligned(model.plan.columns)
            keys = row_keys(rows, model.plan, model.settings.n_jobs)
            own = _Shortlist(rows, start + np.arange(len(rows)), keys, _ranks(model, rows, keys))
        shortlist = shortlist.plus(own.best(size)).best(size) if shortlist else own.best(size)
        start += len(rows)
    if not shortlist:
        return Picks(np.zeros(0, np.int64), np.zeros(0, np.uint64), 1)
    last = _repeats(model, shortlist) | (shortlist.ranks > _LAST / 2)
    at = np.argsort(last, kind="stable")[:n]
    if idle := np.count_nonzero(shortlist.ranks[at] > _LAST / 2):
        notices.warning(f"The last {idle:,} of these rows are empty, or were learned already.")
    return Picks(shortlist.positions[at], shortlist.keys[at], start)


def _ranks(model: Model, rows: Rows, keys: Keys) -> Floats:
    def margins(scores: Floats2) -> Floats:
        if model.plan.several:
            return 2 * np.abs(sigmoid(scores) - model.thresholds).min(axis=1)  # type: ignore[no-any-return]
        top = np.partition(np.pad(probabilities(scores), [(0, 0), (1, 0)]), -2, axis=1)
        return top[:, -1] - top[:, -2]

    model = model.with_settings(priors=None)
    luck = -np.log(-np.log((scrambled(keys, 7) // np.uint64(4096) + 0.5) / 2.0**52))  # Gumbel's
    ranks = np.log(model.apply(rows, margins) + 0.05) - _CHANCE * luck
    return ranks + _LAST * ((keys == 0) | (repeats.times_learned(model, keys)[1] > 0))  # type: ignore[no-any-return]


def _repeats(model: Model, shortlist: _Shortlist) -> Array:
    """Which rows are nearly the same as a better one, in every column."""
    plan, rows = model.plan, shortlist.rows
    exact = [near_copies(rows, text, True, model.settings.n_jobs) for text in plan.texts]
    for column in plan.used:
        if column.cells == "categories":
            exact.append(read_categories(rows, column).codes)
    points = _points(plan, rows)
    if not exact and not points.shape[1]:
        exact = [shortlist.keys]
    kinds = np.unique(np.array(exact or [0 * shortlist.keys]).T, axis=0, return_inverse=True)[1]
    squares, near = (points**2).sum(axis=1), np.zeros(len(rows), bool)
    with one_blas_thread():
        for part in slices(len(rows), 256):
            apart = (
                squares[part, None]
                + squares[: part.stop]
                - 2 * points[part] @ points[: part.stop].T
            )
            alike = (apart <= 2 * _NEAR * squares.mean()) & (
                kinds[part, None] == kinds[: part.stop]
            )
            near[part] = np.tril(alike, part.start - 1).any(axis=1)
    return near


def _points(plan: Plan, rows: Rows) -> Array:
    """The rows' numbers and vectors, with each column centred and of unit spread."""
    numbers = [c for c in plan.used if c.cells in ("numbers", "flags") and not c.is_matrix]
    blocks = [rows.vectors(column) for column in plan.used if column.cells == "vector"]
    blocks += [rows.numbers([column]) for column in numbers[:: 1 + len(numbers) // 256]]
    points = [np.zeros((len(rows), 0))]
    for block in blocks:
        mean = np.nansum(block, axis=0) / np.maximum((block == block).sum(axis=0), 1)
        block = np.nan_to_num(block - mean)
        points.append(block / (np.linalg.norm(block) or 1))
    return np.concatenate(points, axis=1, dtype=np.float32)
