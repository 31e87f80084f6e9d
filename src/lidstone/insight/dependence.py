"""Finds columns that depend on each other within a class: what Naive Bayes assumes away."""

from collections.abc import Iterator, Sequence

import numpy as np

from lidstone.columns.column import Column
from lidstone.corpus.sample import Sample
from lidstone.families.axes import read_bins
from lidstone.kernels.arrays import Array, Floats
from lidstone.tuning.screening import Screen

_STRONG = 0.7  # on the scale of a correlation
_CERTAIN = 20.0  # the least log likelihood ratio, beyond what chance gives
_MOST_ROWS, _MOST_CLASSES = 5000, 12


def dependent(columns: Sequence[Column], sample: Sample) -> Iterator[tuple[str, str, float]]:
    """Strongly dependent pairs. Of too many columns, the first are searched.

    The measure is Joe's: conditional mutual information, scaled to be the correlation for normal
    columns and 1 for copies. What chance gives is found by shuffling within each class.
    """
    random = np.random.default_rng(0)
    largest = np.sort(np.argsort(-np.bincount(sample.y), kind="stable")[:_MOST_CLASSES])
    at = random.permutation(np.flatnonzero(np.isin(sample.y, largest)))[:_MOST_ROWS]
    sample = sample.take(at[np.argsort(sample.y[at], kind="stable")])
    screen = Screen(columns, sample.rows, sample.y, sample.importance(), len(largest))
    if len(axes := [choices[1] for choices in screen.axes]) < 2:
        return
    size = max(axis.size for axis in axes)
    bins, y = read_bins(axes, sample.rows).clip(max=size), np.searchsorted(largest, sample.y)
    shuffled = np.take_along_axis(bins, np.argsort(y + random.random(bins.shape)), 1)
    for i, axis in enumerate(axes[:-1]):
        shared, most, rows = _information(bins[i], bins[i + 1 :], y, size)
        chance = _information(shuffled[i], shuffled[i + 1 :], y, size)[0]
        for j in np.flatnonzero(shared - chance > _CERTAIN + 5 * np.sqrt(chance)):
            found, limit = (np.expm1(-2 * (x[j] - chance[j]) / rows[j]) for x in (shared, most))
            if (strength := min(found / limit, 1.0) ** 0.5) >= _STRONG:
                yield axis.column.name, axes[i + 1 + j].column.name, float(strength)


def _information(first: Array, others: Array, y: Array, size: int) -> tuple[Floats, Floats, Floats]:
    """For each other column: the nats it shares with the first, the most it could, and the rows.

    Bin `size` holds missing cells. They are no evidence, so they cannot be counted twice.
    """
    shape = len(others), int(y.max()) + 1, size + 1, size + 1
    cells = np.ravel_multi_index((np.arange(len(others))[:, None], y, first, others), shape)
    tables = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)[..., :-1, :-1]

    def summed(counts: Array) -> Floats:
        return (counts * np.log(np.maximum(counts, 1))).reshape(len(others), -1).sum(axis=1)

    whole = summed(tables.sum(axis=(2, 3)))
    a, b, both = (whole - summed(t) for t in (tables.sum(axis=2), tables.sum(axis=3), tables))
    return np.maximum(a + b - both, 0), np.minimum(a, b), tables.sum(axis=(1, 2, 3))
