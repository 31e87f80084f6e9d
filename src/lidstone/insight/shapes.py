"""Finds numbers that are not what a model takes them for: placeholders, and non-normal shapes."""

import re

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.naming import number_text
from lidstone.families.profiles import normal_share
from lidstone.kernels.arrays import Floats, Ints

_PLACEHOLDER = re.compile(r"0|-1|-?9{2,}")
_LEAST_ROWS = 30  # of a class, to judge its shape
_BAD_FIT = 0.08  # Kolmogorov's distance, beyond chance. A uniform has 0.06, an exponential 0.16


def placeholder(values: Floats) -> tuple[float, float] | None:
    """A value such as 0 or 999 that repeats well apart from all others, and its share of them."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(levels) < 20:
        return None
    for end, sizes in ((levels, counts), (levels[::-1], counts[::-1])):
        share, distances = sizes[0] / sizes.sum(), np.abs(end - end[0])
        apart = distances[1] > distances[4] - distances[1] and sizes[0] >= max(5, sizes[1])
        # Mostly zeros are amounts of something that few rows have.
        if apart and _PLACEHOLDER.fullmatch(f"{end[0] + 0:g}") and (end[0] or share < 2 / 3):
            return float(end[0]), float(share)
    return None


def misfit(column: Column, values: Floats, y: Ints) -> tuple[float, str] | None:
    """How far the classes are from normal, and in what way; None if they are near enough."""
    values, y = values[~np.isnan(values)], y[~np.isnan(values)]
    order = np.lexsort((values, y))
    classes = np.split(values[order], np.flatnonzero(np.diff(y[order])) + 1)
    scores = [(x - x.mean()) / x.std() for x in classes if len(x) >= _LEAST_ROWS and x.std()]
    if not scores:
        return None
    sizes = np.array(list(map(len, scores)))
    distance = float(np.average(list(map(_distance, scores)), weights=sizes))
    if distance < _BAD_FIT + np.average(0.9 / np.sqrt(sizes), weights=sizes):
        return None
    return distance, _shape(column, values, np.concatenate(scores))


def _distance(z: Floats) -> float:
    """The largest gap between the share of sorted scores below a point, and a normal's."""
    at = np.linspace(0, len(z) - 1, min(len(z), 200)).astype(int)
    return float(np.abs(normal_share(z[at]) - (at + 0.5) / len(z)).max())


def _shape(column: Column, values: Floats, z: Floats) -> str:
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 10:
        return f"it has only {len(levels)} different values"
    if (share := counts.max() / len(values)) > 0.2:
        return f"{share:.0%} of its values are {number_text(column, levels[counts.argmax()])}"
    if abs(skew := np.mean(z**3)) > 0.7:
        return f"it has a long tail of {'high' if skew > 0 else 'low'} values"
    return "it has far outliers" if np.mean(z**4) > 4 else "it has several peaks"
