"""Crosses that a growing model counts before they earn a weight, since rows do not return."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from lidstone.columns.column import Column
from lidstone.families.axes import Axis, Cross, category_key, cross_key
from lidstone.families.interactions import Interactions
from lidstone.families.profiles import information
from lidstone.kernels.arrays import Floats2
from lidstone.model.model import Model
from lidstone.model.statistics import INTERACTIONS
from lidstone.tuning import constants as c
from lidstone.tuning.window import summed_up

_BINS = {2: 10, 3: 6, 4: 5}  # of a column of numbers, by the size of the cross


def with_candidates(model: Model, now: bool = False) -> Model:
    """The model, also counting the crosses of its strongest columns from now on.

    That is only worth its cost until the model has as many rows as tuning would look at. A
    tiny model waits for rows that show where to cut its columns, unless it has to start `now`.
    """
    statistics, old = model.statistics, model.statistics.interactions
    wanted = (2 if now else c.CANDIDATE_ROWS) <= statistics.rows < c.TABLE_ROWS and len(
        model.plan.crossable
    ) > 1
    if not (wanted and model.posterior) or model.plan.candidates or model.shard:
        return model
    kept = old.crosses if old else []
    taken = set(map(cross_key, kept))
    crosses = [*kept, *(cross for cross in _chosen(model) if cross_key(cross) not in taken)]
    if not crosses:
        return model
    family = old or Interactions(crosses[:1], len(model.classes))
    family = family.with_crosses(crosses)
    family.class_weight, family.rows = statistics.sizes
    family.late[len(kept) :] = True
    model = summed_up(model).with_terms(
        statistics.with_families(statistics.families | {INTERACTIONS: family}), c.MOST_LEARNING
    )
    return model.replace(plan=replace(model.plan, candidates=True))


def _chosen(model: Model) -> list[Cross]:
    """Pairs of the strongest columns first, among them larger crosses, and then other pairs."""
    ranked = []
    for family in model.statistics.primary.values():
        for slot, column in enumerate(family.columns):
            if column in model.plan.crossable and (cells := family.cell_counts(slot)):
                axes = {
                    parts: _axis(column, cells[0][1:], cells[1][1:], bins, family.unit)
                    for parts, bins in _BINS.items()
                }
                if all(axis.cuts for axis in axes.values()):
                    strength = information(_binned(axes[3], *cells))
                    ranked.append((-strength, column.position, axes))
    columns = [axes for *_, axes in sorted(ranked, key=lambda one: one[:2])]
    pairs = sorted(
        itertools.combinations(range(min(len(columns), math.isqrt(2 * c.MOST_CANDIDATES))), 2),
        key=max,
    )
    triples = sorted(itertools.combinations(range(min(len(columns), 20)), 3), key=max)
    if len(triples) > 120:  # too many: a choice that covers the columns, as a random forest's would
        random, top = np.random.default_rng(0), min(len(columns), 16)
        odds = 1 / np.sqrt(np.arange(top) + 2)
        triples = [
            tuple(sorted(random.choice(top, 3 + i % 2, False, odds / odds.sum()).tolist()))
            for i in range(120)
        ]
    crosses, room = [], c.CANDIDATE_CELLS / len(model.classes)
    first = [
        one
        for two in itertools.zip_longest(pairs[:120], dict.fromkeys(triples))
        for one in two
        if one
    ]
    for parts in first + pairs[120:]:
        cross = tuple(columns[j][len(parts)] for j in parts)
        if (size := math.prod(axis.size for axis in cross)) <= min(room, 1300):
            crosses.append(cross)
            room -= size
    return crosses[: c.MOST_CANDIDATES]


def _axis(column: Column, values: list[Any], counts: Floats2, bins: int, unit: float) -> Axis:
    sizes = counts.sum(axis=1)
    if column.cells == "categories":
        common = np.argsort(-sizes, kind="stable")[: c.MOST_BINS - 1]
        keys = dict.fromkeys(category_key(values[at]) for at in common)
        return Axis(column, tuple(keys) if len(values) > 1 else ())
    lasts = np.arange(len(values) - 1)
    if len(values) > bins:
        wanted = np.arange(1, bins) * sizes.sum() / bins
        lasts = np.unique(np.interp(wanted, sizes.cumsum()[:-1], lasts).round().astype(int))
    # A cut beside a lone outlier would tell its value, even once it is forgotten.
    below = sizes.cumsum()[lasts]
    lasts = lasts[np.minimum(below, sizes.sum() - below) > 1.5 * unit]
    if values and not len(lasts):  # so far nearly constant, as a rare word's count is
        return Axis(column, (math.nextafter(values[sizes.argmax()], math.inf),))
    return Axis(column, tuple((values[at] + values[at + 1]) / 2 for at in lasts))


def _binned(axis: Axis, values: list[Any], counts: Floats2) -> Floats2:
    if axis.column.cells == "categories":
        return counts
    binned = np.zeros((len(axis.cuts) + 1, counts.shape[1]))
    np.add.at(binned, np.searchsorted(axis.cuts, values[1:]), counts[1:])
    return binned
