"""Notices columns that are mostly unlike what the model learned, as after a change of units."""

from collections.abc import Iterator

import numpy as np

from lidstone.columns.rows import Rows
from lidstone.families.categorical import Categorical
from lidstone.families.codes import Codes
from lidstone.families.histogram import Histogram
from lidstone.model.statistics import Statistics

LEAST_ROWS = 32  # are looked at; fewer may be unusual by chance


def strange_columns(statistics: Statistics, rows: Rows) -> Iterator[tuple[str, str]]:
    """The name of each such column, and what is wrong with it."""
    watched = [
        family
        for family in statistics.families.values()
        if isinstance(family, (Categorical, Histogram))
        and not isinstance(family, Codes)  # which has no names to compare
    ]
    if watched and statistics.rows >= LEAST_ROWS:
        rows = rows[np.arange(LEAST_ROWS) * len(rows) // LEAST_ROWS]
        for family in watched:
            if isinstance(family, Categorical):
                yield from _unseen(family, rows)
            else:
                yield from _outside(family, rows)


def _unseen(family: Categorical, rows: Rows) -> Iterator[tuple[str, str]]:
    data = family.read(rows)
    silent = family.levels(data) < family.width
    for j in np.flatnonzero(silent.mean(axis=0) > 0.5).tolist():
        unseen = [v for code in data[j].codes[silent[:, j]] if (v := data[j].values[code])]
        known = list(family.known[j])
        if 2 * len(unseen) > len(rows) and 0 < len(known) < family.rows / 10:
            problem = f"most values are new, such as {unseen[0][:40]!r}."
            yield family.name_of(j), f"{problem} The model knows ones like {known[0][:40]!r}."


def _outside(family: Histogram, rows: Rows) -> Iterator[tuple[str, str]]:
    levels, firsts = family.levels(family.read(rows)), family.buckets.first_levels()
    beyond = (levels == firsts[:-1] + 1) | (levels == firsts[1:] - 1)  # the two outer gaps
    for j in np.flatnonzero(beyond.mean(axis=0) > 0.8).tolist():
        values = family.column(j)[0]
        if len(values) and family.columns[j].dtype not in ("Date", "Datetime"):  # time moves on
            learned = f"{values[0]:.3g} to {values[-1]:.3g}"
            yield family.name_of(j), f"most values are outside {learned}. Check their unit."
