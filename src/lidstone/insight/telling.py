"""The columns, words and values that most tell each class from the rest."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from lidstone.families.discrete import SHRINKAGE
from lidstone.families.family import Family
from lidstone.families.profiles import FeatureCounts, Profile, information
from lidstone.kernels.arrays import Array, Floats, Floats2
from lidstone.model.model import Model

_LEAST_RATIO = 0.25  # as a logarithm
_PHRASE = 0.85  # a phrase must clearly beat its words, or "for refunds" would displace "refunds"
_SPARE = 8  # candidates for each place in a list, as some will repeat others


class Telling(NamedTuple):
    k: int
    column: str
    value: str
    log_ratio: float
    support: float
    merit: float


class _Ratings(NamedTuple):
    """Cells of a table by item and class, the best of each class."""

    item: Array
    k: Array
    log_ratio: Floats
    support: Floats
    merit: Floats

    def named(self, columns: list[str], values: list[str]) -> list[Telling]:
        k, *numbers = (array.tolist() for array in self[1:])
        return list(map(Telling, k, columns, values, *numbers, strict=True))


def ranked_profiles(model: Model) -> list[tuple[Profile, float]]:
    """Each column of categories or numbers, counted in rows, and its `information`. Best first."""
    found = [
        profile._replace(counts=profile.counts / family.unit)
        for family in model.statistics.primary.values()
        for profile in family.profiles(model.scorer.alpha)
    ]
    return sorted(
        ((one, information(one.counts[:, int(model.plan.several) :])) for one in found),
        key=lambda pair: -pair[1],
    )


def of_profile(profile: Profile, top: int, several: bool) -> list[Telling]:
    """For each class, a column's best values, or its one best range."""
    column, counts, values, cuts = profile
    sizes = counts.sum(axis=0)
    if cuts is None:
        best = _rated_table(counts, sizes, sizes, top, several)
        return best.named([column.name] * len(best.k), [values[i] for i in best.item])
    spans = np.array(list(combinations(range(len(counts) + 1), 2)), int).reshape(-1, 2)
    below = np.cumsum([0 * sizes, *counts], axis=0)
    best = _rated_table(below[spans[:, 1]] - below[spans[:, 0]], sizes, sizes, 1, several)
    texts = [profile.range_text(*span) for span in spans[best.item].tolist()]
    return best.named([column.name] * len(texts), texts)


def _of_features(
    table: FeatureCounts, sizes: Floats, unit: float, top: int, several: bool
) -> list[Telling]:
    """For each class, its best words or features. `unit` is the weight of an ordinary row."""
    counts = table.counts / unit, table.totals / unit, sizes / unit
    best = _rated(table.feature, table.k, *counts, top * (_SPARE if table.words else 1), several)
    found = []
    for item in best.named(*table.describe(best.item)):
        if not table.words or " " not in item.value:
            found.append(item)
        elif all(word[0].isalnum() for word in item.value.split(" ")):
            found.append(item._replace(merit=item.merit * _PHRASE))
    return found


def of_family(family: Family[Any], top: int, several: bool) -> list[Telling]:
    tables = list(family.feature_counts())
    found = [
        i for t in tables for i in _of_features(t, family.class_weight, family.unit, top, several)
    ]
    return list(_without_repeats(found)) if any(table.words for table in tables) else found


def _without_repeats(found: list[Telling]) -> Iterator[Telling]:
    """Skip what shares a word with something better."""
    taken: set[tuple[int, str]] = set()
    for item in sorted(found, key=lambda item: (-item.merit, item.value)):
        words = {(item.k, word) for word in item.value.split()}
        if taken.isdisjoint(words):
            taken |= words
            yield item


def _rated_table(
    counts: Floats2, totals: Floats, rows: Floats, top: int, several: bool
) -> _Ratings:
    item, k = np.nonzero(counts)
    return _rated(item, k, counts[item, k], totals, rows, top, several)


def _rated(
    item: Array, k: Array, counts: Floats, totals: Floats, rows: Floats, top: int, several: bool
) -> _Ratings:
    """The ratio is of an item's rate in a class to its rate in all others, shrunk towards 1.

    Its logarithm alone would favour flukes, so it is multiplied by that of the support.
    """
    # With several labels, the first class has every row.
    whole, total = (counts * (k == 0), totals[0]) if several else (counts, totals.sum())
    others, share = np.maximum(np.bincount(item, whole)[item] - counts, 0), totals[k] / (total or 1)
    with np.errstate(divide="ignore", invalid="ignore"):  # one class may be all there is
        log_ratio = np.log((counts / share + SHRINKAGE) / (others / (1 - share) + SHRINKAGE))
    enough = counts >= np.minimum(rows[k] / 10, 2.5)
    cells = np.flatnonzero(enough & (log_ratio >= _LEAST_RATIO))
    merit = log_ratio[cells] * np.log1p(counts[cells])
    order = np.lexsort((-merit, k[cells]))
    ranked = k[cells[order]]
    order = order[np.arange(len(order)) - np.searchsorted(ranked, ranked) < top]
    best = cells[order]
    return _Ratings(item[best], k[best], log_ratio[best], counts[best], merit[order])
