"""ONNX for the formulas. Each kind is worked out for all of its columns at once."""

from collections.abc import Mapping, Sequence

import numpy as np

from lidstone.export.onnx_graph import DOUBLE, LONG, Graph
from lidstone.families.formulas import Bins, Curve, Distances, Table
from lidstone.kernels.arrays import Floats, offsets_of

Places = Mapping[str, int]  # of the columns in a matrix of cells, where NaN is an empty one


def curves(g: Graph, formulas: Sequence[Curve], cells: str, places: Places) -> str:
    x = g.column(cells, [places[curve.column] for curve in formulas])
    empty = g.IsNaN(x)
    there = g.Cast(g.Not(empty), to=DOUBLE)
    x, pieces = g.Where(empty, 0.0, x), [curve.coefficients for curve in formulas]
    powers = max(own.shape[1] for own in pieces)
    table = np.concatenate(
        [np.pad(own, ((0, 0), (0, powers - own.shape[1]), (0, 0))) for own in pieces]
    )
    origins = np.concatenate([curve.origins for curve in formulas])
    firsts = offsets_of(np.array(list(map(len, pieces))))[:-1]
    scores = g.MatMul(g.Sub(1.0, there), np.array([curve.empty for curve in formulas]))
    if most := max(map(len, pieces)) - 1:
        own = _count_up_to(g, x, [curve.starts for curve in formulas])
        at = g.Add(own, firsts)
    away, power = g.Sub(x, g.Gather(origins, at) if most else origins), there
    for coefficients in table.swapaxes(0, 1):
        if most > 1 or (most and powers > 1):
            term = g.Einsum(power, g.Gather(coefficients, at), equation="nc,nck->nk")
        else:  # a product of matrices needs far less memory, which tells on wide ones
            term = g.MatMul(power, coefficients[firsts])
            if most:
                steps = coefficients[np.append(firsts[1:], len(table)) - 1] - coefficients[firsts]
                term = g.Add(term, g.MatMul(g.Mul(power, g.Cast(own, to=DOUBLE)), steps))
        scores, power = g.Add(scores, term), g.Mul(power, away)
    return str(scores)


def _count_up_to(g: Graph, x: str, limits: Sequence[Floats]) -> str:
    """How many of its column's sorted limits each cell reaches, by bisection."""
    bits = max(max(map(len, limits)).bit_length(), 1)
    flat = g.tensor(np.concatenate([np.append(own, np.inf) for own in limits]))
    ends = offsets_of(np.array([len(own) + 1 for own in limits]))
    at = g.tensor(ends[:-1])
    for bit in reversed(range(bits)):
        probe, last = g.Add(at, (1 << bit) - 1), ends[1:] - 1
        reached = g.GreaterOrEqual(x, g.Gather(flat, g.Min(probe, last)))
        at = g.Where(reached, g.Add(probe, 1), at)
    return str(g.Sub(at, ends[:-1]))


def tables(g: Graph, formulas: Sequence[Table], cells: str, places: Places) -> str:
    axes = [axis for table in formulas for axis in table.axes]
    x = g.column(cells, [places[axis.column] for axis in axes])
    steps = list(map(_steps, axes))
    at = g.Add(
        _count_up_to(g, x, [starts for starts, _ in steps]),
        offsets_of(np.array([len(bins) for _, bins in steps]))[:-1],
    )
    bins = g.Where(g.IsNaN(x), -1e15, g.Gather(np.concatenate([bins for _, bins in steps]), at))
    strides, first = np.zeros((len(axes), len(formulas))), 0
    for slot, table in enumerate(formulas):
        sizes = [axis.size for axis in table.axes]
        strides[first : first + len(sizes), slot] = np.cumprod([1, *sizes[:0:-1]])[::-1]
        first += len(sizes)
    starts = offsets_of(np.array([len(table.rows) + 1 for table in formulas]))[:-1]
    levels = g.Add(g.Cast(g.Max(g.MatMul(bins, strides), -1.0), to=LONG), starts + 1)
    rows = np.vstack([part for table in formulas for part in (table.empty, table.rows)])
    return g.sum(g.Gather(rows, levels), 1)


def _steps(axis: Bins) -> tuple[Floats, Floats]:
    """The values at which its bin changes, and the bins before, between and after those."""
    if axis.cuts is not None:
        return np.nextafter(axis.cuts, np.inf), np.arange(axis.size, dtype=float)
    assert axis.of_value is not None
    changes = np.flatnonzero(np.diff(axis.of_value)) + 1
    return changes.astype(float), axis.of_value[np.append(0, changes)].astype(float)


def distances(g: Graph, formula: Distances, cells: str, places: Places) -> str:
    x = g.column(cells, [places[name] for name in formula.columns])
    x = g.Div(g.Sub(x, formula.centres), formula.scales)
    there = g.LessOrEqual(g.Abs(x), formula.wild)
    x, pulls = g.Where(there, x, 0.0), formula.precision @ formula.means
    precision, (size, n_classes) = g.tensor(formula.precision), pulls.shape
    product = g.MatMul(x, precision)
    squares = g.Add(g.ReduceSum(g.Mul(product, x), [1]), g.MatMul(x, -2 * pulls))
    squares = g.Add(squares, (pulls * formula.means).sum(axis=0))
    gaps = g.Transpose(g.NonZero(g.Not(there)))
    rows, columns = g.column(gaps, 0), g.column(gaps, 1)
    earlier = g.Concat([-1], rows, axis=0)

    def eliminate(g: Graph, step: str, matrix: str) -> tuple[str, str]:
        """Give one empty cell the value that is nearest to each class."""
        row, j = g.Gather(rows, step), g.Gather(columns, step)
        own = g.Sub(g.Unsqueeze(g.Gather(product, row), [1]), pulls)
        matrix = g.Where(
            g.Equal(row, g.Gather(earlier, step)), matrix, g.Concat(precision, own, axis=1)
        )
        line = g.Gather(matrix, j)
        shares = g.Div(line, g.Gather(line, j))
        change = g.Mul(g.Unsqueeze(g.column(matrix, j), [1]), shares)
        return g.Sub(matrix, change), g.Slice(g.Mul(line, shares), [size], [size + n_classes])

    saved = g.loop(g.Size(rows), g.tensor(np.zeros((size, size + n_classes))), eliminate)
    # Runtimes add by index only in float32, so each row's sum is a difference of running sums.
    running = g.Concat(
        np.zeros((1, n_classes)), g.CumSum(g.Reshape(saved, [-1, n_classes]), 0), axis=0
    )
    counts = g.sum(g.Cast(g.Not(there), to=LONG), 1)
    ends = g.CumSum(counts, 0)
    squares = g.Sub(squares, g.Sub(g.Gather(running, ends), g.Gather(running, g.Sub(ends, counts))))
    trust = g.Div(formula.limit, g.Max(g.ReduceMin(squares, [1]), formula.limit))
    return str(g.Mul(squares, g.Mul(g.Mul(trust, trust), -0.5 * formula.weight)))
