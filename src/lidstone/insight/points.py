"""Chooses a card's columns and gives their bands whole points."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lidstone.insight.bands import Bands, Cells, banded
from lidstone.kernels.arrays import Array, Floats, Floats2
from lidstone.model.label_scorer import sigmoid
from lidstone.tuning.newton import Prior, Problem, log_loss, minimise

_MOST_POINTS = 20  # of the strongest column
_TRIED = 4  # columns that are fitted at each step: the best by a score test
_COLUMN_PRICE = 0.5  # nats that one more column must save
_WEIGHT, _WEIGHT_PRECISION = 0.7, 6.0  # the prior of a column's weight
_BAND_PRECISION = 25.0  # how firmly a band keeps to its column's weight times its evidence


class Points(NamedTuple):
    """Log-odds are `start` plus `step` for each point, at the mix of the rows that were fitted."""

    columns: list[Bands]
    start: float
    step: float

    def totals(self, table: Sequence[Cells]) -> Array:
        cells = {given.column.name: given for given in table}
        parts = (bands.worth[bands.places(cells[bands.column.name])] for bands in self.columns)
        return sum(parts, np.zeros(len(table[0].values))).astype(np.int64)

    def odds(self, totals: Array | float) -> Floats:
        return np.asarray(self.start + self.step * totals, float)


def fit_points(
    table: Sequence[Cells], y: Array, weights: Floats, columns: int, bands: int
) -> Points:
    """The whole procedure, for y of 0 and 1. Cross-validation repeats all of it."""
    cut = [(b, b.places(given)) for given in table if (b := banded(given, y, weights, bands))]
    evidence = np.array([b.worth[places] for b, places in cut]).reshape(-1, len(y))
    chosen, factors = _chosen(evidence, y, weights, columns)
    points = Points(_whole([cut[j] for j in chosen], factors, y, weights), 0.0, 0.0)
    totals = points.totals(table)
    centre = float(np.average(totals, weights=weights))
    (step, start), _ = regression((totals - centre)[None], y, weights, 0.0, 1.0)
    return Points(points.columns, start - step * centre, step)


def regression(
    terms: Floats2,
    y: Array,
    weights: Floats,
    mean: Floats | float,
    precision: float,
    lowest: float = 0.0,
) -> tuple[Floats, float]:
    """Logistic, on terms by rows: their weights and then a constant, and the log loss."""
    count, rate = len(terms), float(np.average(y, weights=weights))
    both = np.zeros((len(y), 2, count + 1), np.float32)
    both[:, 1, :count], both[:, 1, count] = terms.T, 1
    problem = Problem(both, np.zeros((len(y), 2)), y.astype(np.int32), weights)
    prior = Prior(
        np.append(np.full(count, mean), np.log(rate / (1 - rate))),
        np.diag([precision] * count + [0.01]),
        np.zeros(count + 1),
        np.array([lowest] * count + [-np.inf]),
    )
    best = minimise(problem, prior, prior.mean, 1)[0]
    return best, log_loss(problem, best)


def _chosen(evidence: Floats2, y: Array, weights: Floats, most: int) -> tuple[list[int], Floats]:
    """Columns one by one, each the best addition to those before, and their weights."""

    def fitted(some: list[int]) -> tuple[Floats, float]:
        return regression(evidence[some], y, weights, _WEIGHT, _WEIGHT_PRECISION)

    chosen: list[int] = []
    best, loss = fitted(chosen)
    while len(chosen) < min(most, len(evidence)):
        known = np.vstack([evidence[chosen], np.ones(len(y))])
        risk = sigmoid(best @ known)
        spread = weights * risk * (1 - risk)
        # What the chosen columns already say is taken out, or their near copies would be tried.
        shared = (known * spread) @ evidence.T
        explained = np.linalg.pinv((known * spread) @ known.T) @ shared
        variance = np.maximum(evidence**2 @ spread - (shared * explained).sum(axis=0), 0)
        merit = evidence @ (weights * (y - risk)) / np.sqrt(1 + variance)
        tried = [j for j in np.argsort(-merit, kind="stable").tolist() if j not in chosen]
        trials = {j: fitted([*chosen, j]) for j in tried[:_TRIED]}
        winner = min(trials, key=lambda j: trials[j][1])
        if loss - trials[winner][1] < _COLUMN_PRICE:
            break
        chosen.append(winner)
        best, loss = trials[winner]
    return chosen, best[:-1]


def _whole(
    cut: list[tuple[Bands, Array]], factors: Floats, y: Array, weights: Floats
) -> list[Bands]:
    """Each band's points, from 0 up, once it has been adjusted for the other columns."""
    if not cut:
        return []
    # A band without evidence of its own, as for a value never seen, is held at its column's mean.
    flags = np.vstack(
        [(at == np.arange(len(b.worth))[:, None]) & (b.worth != 0)[:, None] for b, at in cut]
    )
    usual = [bands.worth * factor for (bands, _), factor in zip(cut, factors, strict=True)]
    fitted = regression(flags, y, weights, np.concatenate(usual), _BAND_PRECISION, -np.inf)[0]
    worths = np.split(fitted, np.cumsum([len(own) for own in usual]))[:-1]
    unit, whole = max(map(np.ptp, worths)) / _MOST_POINTS, []
    for (bands, _), worth in zip(cut, worths, strict=True):
        points = np.rint((worth - worth.min()) / unit)
        if np.ptp(points[:-2]):
            whole.append(bands._replace(worth=points).joined())
    return whole
