"""A hash of each row's cells, by which copies of a row are known in any batch and container."""

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.pieces import map_pieces
from lidstone.columns.rows import Rows, Sparse
from lidstone.families.categorical import read_categories
from lidstone.families.numeric import measurements
from lidstone.kernels.arrays import Floats, Floats2, Ints, Keys, Longs, Out
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.lanes import bits_of
from lidstone.kernels.strings import Strings, mix
from lidstone.model.plan import Plan

_ODD = np.uint64(0x9E3779B97F4A7C15)


def row_keys(rows: Rows, plan: Plan, n_jobs: int | None = 1) -> Keys:
    """The sum of a hash of each cell that is not empty."""
    if len(plan.columns) == 1 and plan.texts:
        return rows.texts(plan.texts[0]).keys()
    numeric = [column for column in plan.used if column.cells in ("numbers", "flags")]
    positions, keys = (
        np.array([c.position for c in numeric], np.int32),
        np.zeros(len(rows), np.uint64),
    )

    def work(piece: Rows, part: slice) -> None:
        if plan.is_sparse:
            cells = piece.matrix(plan.columns)
            _add_sparse(*(cells if isinstance(cells, Sparse) else Sparse.of(cells)), keys[part])
        elif numeric:
            _add_numbers(measurements(piece, numeric), positions, keys[part])
        for column in plan.used:
            if column.cells == "text":
                keys[part] += scrambled(piece.texts(column).keys(), column.position)
            elif column.cells == "vector":
                keys[part] += scrambled(vector_keys(piece, column), column.position)
            elif column.cells == "categories":
                codes, values = read_categories(piece, column)
                own = Strings.of_list([value or "" for value in values]).keys()
                keys[part] += scrambled(own, column.position).take(codes)

    map_pieces(work, rows, 1, n_jobs)
    return keys


def vector_keys(rows: Rows, column: Column) -> Keys:
    """A hash of each vector, in single precision, which most were made in."""
    values = np.clip(rows.vectors(column), -1e38, 1e38).astype(np.float32) + np.float32(0)
    keys = Strings.of_records(values.view(f"V{4 * column.size}")[:, 0]).keys()
    return keys * ~np.isnan(values).all(axis=1)


def scrambled(keys: Keys, salt: int) -> Keys:
    """Other keys, which differ for each salt. 0 stays 0."""
    _scramble(keys, 2 * (salt % 2**62) + 1, out := np.empty(len(keys), np.uint64))
    return out


@helper
def _cell_key(value: float, position: int) -> np.uint64:
    key = mix(mix(bits_of(value + 0.0) ^ _ODD) + np.uint64(position) * _ODD)
    return key if value == value else np.uint64(0)


@kernel
def _scramble(keys: Keys, odd: int, out: Out[Keys]) -> None:
    for i in range(len(keys)):
        out[i] = mix(keys[i] * (np.uint64(odd) * _ODD))


@kernel
def _add_numbers(values: Floats2, positions: Ints, keys: Out[Keys]) -> None:
    for row in range(len(values)):
        for j in range(len(positions)):
            keys[row] += _cell_key(values[row, j], positions[j])


@kernel
def _add_sparse(offsets: Longs, features: Ints, values: Floats, keys: Out[Keys]) -> None:
    for row in range(len(keys)):
        for i in range(offsets[row], offsets[row + 1]):
            keys[row] += _cell_key(values[i], features[i]) if values[i] else np.uint64(0)
