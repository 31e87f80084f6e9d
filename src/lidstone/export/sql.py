"""A table's model as one SELECT. The evidence is data in VALUES, which the cells are joined to.

The table `input` has no known key. So each different row is scored once, under a number `n`, and
the scores are joined back on the cells.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from lidstone.errors import LidstoneError
from lidstone.export import sql_cells, sql_distances
from lidstone.export import sql_text as sql
from lidstone.export.plain import PlainModel, label_text
from lidstone.families.formulas import Bins, Curve, Distances, Table
from lidstone.kernels.arrays import Floats2

MOST_COLUMNS, MOST_CLASSES = 750, 500  # PostgreSQL allows 1,664 columns in a query
_BLOCK = 32  # pieces of a curve that share a level, and are told apart by their ranges
_END = 1e301  # of the outermost pieces

Steps = Iterator[tuple[str, str]]  # named queries, each of which may read those before it


def select(model: PlainModel) -> bytes:
    model.require_table(".sql")
    if len(model.inputs) > MOST_COLUMNS or len(model.labels) > MOST_CLASSES:
        raise LidstoneError(
            f"SQL takes up to {MOST_COLUMNS} columns and {MOST_CLASSES} classes. Export to .onnx."
        )
    names = Counter(column.name.lower() for column in model.inputs)
    if (most := names.most_common(1)[0])[1] > 1:
        raise LidstoneError(
            f"Two columns are named {most[0]!r} but for letter case, which SQLite and DuckDB "
            "ignore. Rename one, and train again."
        )
    keys = [sql_cells.key(column) for column in model.inputs]
    steps = [*_cells(model, keys), *_scores(model), *_answers(model)]
    outputs = "".join(
        f", {f'scored.p{k}' if k >= 0 else '0 * scored.p0'} AS {sql.name(f'p_{label_text(label)}')}"
        for label, k in model.outputs
    )
    queries = ",\n".join(f"{name} AS MATERIALIZED (\n{query})" for name, query in steps)
    matches = sql.joined("\nAND", [f"scored.k{j} = {key}" for j, key in enumerate(keys)])
    return (
        f"SELECT input.*, scored.prediction{outputs}\nFROM input LEFT JOIN (\nWITH {queries}\n"
        f"SELECT * FROM distinct_rows JOIN answers USING (n)\n) AS scored\nON {matches}\n"
    ).encode()


def _cells(model: PlainModel, keys: list[str]) -> Steps:
    """Column j is xj: in `given_cells` as it came, and in `cells` with gaps estimated."""
    places = {column.name: j for j, column in enumerate(model.inputs)}
    listed = ",\n".join(f"{key} AS k{j}" for j, key in enumerate(keys))
    yield (
        "distinct_rows",
        f"SELECT ROW_NUMBER() OVER () AS n, found.* "
        f"FROM (SELECT DISTINCT\n{listed}\nFROM input) AS found",
    )
    given, filled, readable = [], [], ["TRUE"]
    for j, column in enumerate(model.inputs):
        given.append(f"{sql_cells.value(column, f'k{j}')} AS x{j}")
        estimates = "".join(
            f", {sql.number(a)} + {sql.number(b)} * x{places[name]}"
            for name, a, b in column.surrogates
        )
        filled.append(f"COALESCE(x{j}{estimates}) AS x{j}" if estimates else f"x{j}")
        readable += [f"k{j} < {sql_cells.UNREADABLE}"] * (column.cells != "categories")
    listed = ",\n".join(given)
    yield (
        "given_cells",
        f"SELECT n,\n{listed}\nFROM distinct_rows WHERE {sql.joined('AND', readable)}",
    )
    yield "cells", f"SELECT n, {', '.join(filled)} FROM given_cells"


def _curves(curves: list[Curve], cells: Mapping[str, str]) -> Steps:
    """A cell's level and range pick its piece."""
    powers, others = (
        max(curve.coefficients.shape[1] for curve in curves),
        range(1, len(curves[0].empty)),
    )
    rows, levels, empty = [], [], 0

    def add(level: int, limits: Sequence[float], own: Floats2) -> None:
        # The terms of a parabola may cancel, so they need all their digits.
        numbers = _evidence(np.pad(own, ((0, powers - len(own)), (0, 0))), 18 if powers > 2 else 10)
        rows.append([str(level), *map(sql.number, limits), *numbers])

    for curve in curves:
        x, edges = cells[curve.column], [-_END, *curve.starts.tolist(), _END]
        add(empty, (-1, 1, 0), curve.empty[None])
        for at, (origin, own) in enumerate(zip(curve.origins, curve.coefficients, strict=True)):
            add(empty + 1 + at // _BLOCK, (edges[at], edges[at + 1], origin), own)
        limits = list(map(sql.number, edges[_BLOCK:-1:_BLOCK]))
        level = sql.search(x, limits, [str(empty + 1 + at) for at in range(len(limits) + 1)])
        levels.append(f"CASE WHEN {x} IS NULL THEN {empty} ELSE {level} END")
        empty += len(limits) + 2
    names = [f"c{power}_{k}" for power in range(powers) for k in others]
    yield "pieces", sql.values("level", ["low", "high", "origin", *names], rows)
    yield "curves", sql.counting("slot", len(curves))
    x = sql.pick("slot", [cells[curve.column] for curve in curves])
    level = sql.pick("slot", levels)
    yield (
        "numbers",
        f"SELECT n, {level} AS level,\nCOALESCE({x}, 0) AS x FROM cells CROSS JOIN curves",
    )
    terms = [" + ".join(f"c{p}_{k}" + " * (x - origin)" * p for p in range(powers)) for k in others]
    source = (
        "numbers CROSS JOIN pieces\nWHERE pieces.level = numbers.level AND x >= low AND x < high"
    )
    yield from _summed("curve", terms, source)


def _tables(tables: list[Table], cells: Mapping[str, str]) -> Steps:
    """A combination that gives no evidence has no entry."""
    rows: list[list[str]] = []
    levels, empty, others = [], 0, range(1, len(tables[0].empty))
    bins: dict[str, str] = {}  # the name of each different expression
    for table in tables:
        evidence, cell = np.vstack([table.empty, table.rows]), ""
        for at in np.flatnonzero((np.ptp(evidence, axis=1) > 1e-12) | (not rows)):
            rows.append([str(empty + at), *_evidence(evidence[at, None], 9)])
        for axis in table.axes:
            name = bins.setdefault(_bin(axis, cells[axis.column]), f"b{len(bins)}")
            cell = f"({cell}) * {axis.size} + {name}" if cell else name
        levels.append(f"COALESCE({empty + 1} + {cell}, {empty})")
        empty += len(evidence)
    names, listed = [f"c{k}" for k in others], "".join(f",\n{x} AS {n}" for x, n in bins.items())
    yield "entries", sql.values("level", names, rows)
    yield "tables", sql.counting("slot", len(tables))
    yield "bins", f"SELECT n{listed}\nFROM cells"
    yield "levels", f"SELECT n, {sql.pick('slot', levels)} AS level FROM bins CROSS JOIN tables"
    yield from _summed(
        "table", names, "levels CROSS JOIN entries WHERE entries.level = levels.level"
    )


def _bin(axis: Bins, x: str) -> str:
    if axis.cuts is not None:
        cuts, bins = list(map(sql.number, axis.cuts.tolist())), list(map(str, range(axis.size)))
        return f"CASE WHEN {x} IS NOT NULL THEN {sql.search(x, cuts, bins, '<=')} END"
    assert axis.of_value is not None
    if axis.of_value.tolist() == list(range(axis.size)):
        return f"CAST({x} AS INTEGER)"
    return f"CASE WHEN {x} IS NOT NULL THEN {sql.pick(x, list(map(str, axis.of_value)))} END"


def _evidence(rows: Floats2, digits: int) -> list[str]:
    """Only differences between classes matter, so the first class needs none."""
    return [sql.number(value, digits) for value in (rows[:, 1:] - rows[:, :1]).ravel().tolist()]


def _summed(kind: str, terms: list[str], source: str) -> Steps:
    sums = "".join(f", SUM({term}) AS s{k}" for k, term in enumerate(terms, 1))
    yield f"{kind}_sums", f"SELECT n{sums}\nFROM {source} GROUP BY n"
    score = sql.pick("k", ["0", *(f"s{k + 1}" for k in range(len(terms)))])
    yield f"{kind}_scores", f"SELECT n, k, {score} AS score FROM {kind}_sums CROSS JOIN classes"


def _scores(model: PlainModel) -> Steps:
    """`scores` has a row for each row n and class k."""
    cells = {column.name: f"x{j}" for j, column in enumerate(model.inputs)}
    intercepts = ([str(k), sql.number(value)] for k, value in enumerate(model.intercept))
    yield "classes", sql.values("k", ["intercept"], intercepts)
    parts = "SELECT n, k, intercept AS score FROM cells CROSS JOIN classes"
    kinds: Any = (Curve, _curves), (Table, _tables), (Distances, sql_distances.steps)
    for kind, steps in kinds:
        if formulas := model.of_kind(kind):
            yield from (own := list(steps(formulas, cells)))
            parts += f"\nUNION ALL SELECT n, k, score FROM {own[-1][0]}"
    yield "scores", f"SELECT n, k, SUM(score) AS score FROM ({parts}) AS parts GROUP BY n, k"


def _answers(model: PlainModel) -> Steps:
    rule, classes, by_row = model.rule, range(len(model.labels)), "OVER (PARTITION BY n)"
    yield "leads", f"SELECT n, k, score - MAX(score) {by_row} AS behind FROM scores"
    weight = "CASE WHEN behind > -200 THEN EXP(behind) ELSE 0 END"  # PostgreSQL refuses underflow
    yield "shares", f"SELECT n, k, {weight} / SUM({weight}) {by_row} AS p FROM leads"
    costs = [
        f"CASE WHEN k = {said} THEN {sql.number(-cost)} "
        f"* SUM(CASE WHEN k = {true} THEN p END) {by_row} ELSE 0 END"
        for true, said, cost in rule.costs
    ]
    scales = ["1"] if rule.scales is None else list(map(sql.number, rule.scales))
    gain, scale = sql.joined("+", ["p", *costs]), sql.pick("k", scales)
    yield "gains", f"SELECT n, k, p, {gain} AS gain, p * {scale} AS scaled FROM shares"
    yield (
        "ranks",
        "SELECT gains.*, ROW_NUMBER() OVER (PARTITION BY n ORDER BY gain DESC, k) "
        "AS place FROM gains",
    )
    chosen, scaled = (f"MAX(CASE WHEN place = 1 THEN {column} END)" for column in ("k", "scaled"))
    shares = [f"MAX(CASE WHEN k = {k} THEN p END)" for k in classes]
    sure = f"MAX(p) >= {sql.number(rule.least)}"
    if rule.scales is not None:
        sure += f" AND {scaled} >= {sql.number(rule.sure)} * SUM(scaled)"
        sure += f" AND {scaled} = MAX(scaled)" * (len(classes) > 2)
    answers = list(map(sql.literal, model.answers))
    answer, cases = sql.pick(chosen, answers[: len(classes)]), ""
    if (positive := rule.positive) is not None:
        costly = f" OR {sure} AND {chosen} = {positive}" * bool(rule.costs)
        found = f"{shares[positive]} >= {sql.number(rule.threshold)}{costly}"
        cases = f"WHEN {found} THEN {answers[positive]} "
        answer = answers[1 - positive]
    if len(answers) > len(classes):
        cases += f"WHEN NOT ({sure}) THEN {answers[-1]} "
    listed = "".join(f",\n{share} AS p{k}" for k, share in enumerate(shares))
    answer = f"CASE {cases}ELSE {answer} END" if cases else answer
    yield "answers", f"SELECT n, {answer} AS prediction{listed}\nFROM ranks GROUP BY n"
