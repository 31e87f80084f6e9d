"""Finds the rows of a table that are copies, made by oversampling or by overlapping exports.

A copy that stayed counted would vouch for its twin, and the head would learn to trust that. But
in a narrow table equal rows are ordinary, so only those too rare to recur by chance are copies.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.rows import Rows
from lidstone.corpus.sample import Sample
from lidstone.kernels.arrays import Array, Floats, Floats2
from lidstone.kernels.index import factorise
from lidstone.kernels.strings import Strings
from lidstone.model.plan import Plan

_RARE = 7.0  # nats: a thousand times less likely than one row in the table
_FEW = 20  # with fewer different rows, they are the table's categories


def without_copies(sample: Sample, plan: Plan) -> Sample:
    """Each set of copies as one row, with the weight of all."""
    if plan.only_text:
        return sample  # texts know their copies by their keys
    cells = _cells(sample.rows, plan.used)
    groups, firsts = factorise(Strings.of_records(cells.view(f"V{cells[0].nbytes}")[:, 0]).keys())
    if not _FEW <= len(firsts) < len(sample):
        return sample
    twins = firsts[groups]
    copies = (_surprise(cells[firsts]) > math.log(len(sample)) + _RARE)[groups]
    copies &= twins != np.arange(len(sample))
    agree = sample.y == sample.y[twins]
    if not copies.any() or agree[copies].mean() < 0.9:  # true copies have one label
        return sample
    homes = np.where(copies & agree, twins, np.arange(len(sample)))
    kept = np.unique(homes)
    weights, stands_for = (np.bincount(homes, w)[kept] for w in (sample.weights, sample.stands_for))
    return replace(sample.take(kept), weights=weights, stands_for=stands_for)


def _cells(rows: Rows, columns: Sequence[Column]) -> Floats2:
    """A number for each cell, the same for equal cells."""
    numeric = [column for column in columns if column.cells in ("numbers", "flags")]
    parts: list[Array] = [rows.numbers(numeric)] if numeric else []
    for column in columns:
        if column.cells == "text":
            parts.append(factorise(rows.texts(column).keys())[0])
        elif column.cells == "categories":
            parts.append(rows.categories(column).codes)
    return np.ascontiguousarray(np.column_stack(parts), float)


def _surprise(cells: Floats2) -> Floats:
    """How unlikely each of these different rows is, if its cells were independent."""
    surprise = np.zeros(len(cells))
    for values in cells.T:
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        precise = np.abs(values * 1000 - np.rint(values * 1000)) > 0.01
        surprise += np.log(len(cells) / counts[places]) + _RARE * (precise & (counts[places] == 1))
    return surprise
