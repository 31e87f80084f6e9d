"""SQL for the evidence of correlated numbers. Each of its formulas is a view `v`."""

from collections.abc import Iterator, Mapping

from lidstone.errors import LidstoneError, setting
from lidstone.export import sql_text as sql
from lidstone.families.formulas import Distances

MOST_CORRELATED = 128  # each takes a step of elimination, and databases limit their depth


def steps(views: list[Distances], cells: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """They end in `distance_scores`, by row n, view and class k."""
    first, size = views[0], len(views[0].columns)
    if size > MOST_CORRELATED:
        raise LidstoneError(
            f"The model reads {size} correlated numbers together, and SQL takes {MOST_CORRELATED}. "
            f"Export to .onnx, or leave columns out with {setting('kinds')}."
        )
    standard = [
        f"({cells[name]} - {sql.number(centre)}) / {sql.number(scale)}"
        for name, centre, scale in zip(first.columns, first.centres, first.scales, strict=True)
    ]
    # The matrix has the precision, and then for each class k, at j = size + k, that times its mean.
    yield (
        "matrix",
        sql.values(
            "v i j",
            ["entry"],
            (
                [str(v), str(i), str(j), sql.number(entry)]
                for v, view in enumerate(views)
                for i, line in enumerate(view.precision)
                for j, entry in enumerate([*line, *line @ view.means])
            ),
        ),
    )
    yield (
        "centres",
        sql.values(
            "v k",
            ["own", "weight", "usual"],
            (
                [
                    str(v),
                    str(k),
                    *map(sql.number, (mean @ view.precision @ mean, view.weight, view.limit)),
                ]
                for v, view in enumerate(views)
                for k, mean in enumerate(view.means.T)
            ),
        ),
    )
    yield "coordinates", sql.counting("i", size)
    yield (
        "standard",
        f"SELECT n, i, {sql.pick('i', standard)} AS z FROM given_cells CROSS JOIN coordinates",
    )
    there = f"ABS(z) <= {sql.number(first.wild)}"
    yield "vectors", f"SELECT n, i, CASE WHEN {there} THEN z ELSE 0 END AS z FROM standard"
    yield (
        "gaps",
        "SELECT n, i, ROW_NUMBER() OVER (PARTITION BY n ORDER BY i) AS place FROM standard "
        f"WHERE z IS NULL OR NOT {there}",
    )
    yield (
        "products",
        "SELECT n, v, j, SUM(z * entry) AS product FROM vectors CROSS JOIN matrix "
        "WHERE matrix.i = vectors.i GROUP BY n, v, j",
    )
    yield from _elimination(size)
    yield (
        "squares",
        "SELECT n, v, k, SUM(part) AS square FROM (\n"
        "SELECT n, v, k, own + length AS part FROM "
        "(SELECT products.n, v, SUM(product * z) AS length "
        "FROM products JOIN vectors ON vectors.n = products.n AND i = j GROUP BY products.n, v) "
        "AS lengths JOIN centres USING (v)\n"
        f"UNION ALL SELECT n, v, j - {size}, -2 * product FROM products WHERE j >= {size}\n"
        "UNION ALL SELECT n, v, -1 - b, -entry * entry / pivot_entry FROM solved WHERE b < 0\n"
        ") AS parts GROUP BY n, v, k",
    )
    nearest = "MIN(square) OVER (PARTITION BY n, v)"
    trust = f"CASE WHEN {nearest} > usual THEN POWER(usual / {nearest}, 2) ELSE 1 END"
    yield (
        "distance_scores",
        f"SELECT n, k, -weight * square * {trust} / 2 AS score "
        "FROM squares JOIN centres USING (v, k)",
    )


def _elimination(size: int) -> Iterator[tuple[str, str]]:
    """Gives a row's empty cells the values that are nearest to each class, a cell at each step.

    Line a is the a-th empty cell's. Its entry b is with the b-th, or with class -1 - b.
    """
    yield (
        "step0",
        "SELECT one.n, v, one.place AS a, other.place AS b, entry "
        "FROM gaps AS one JOIN gaps AS other USING (n) "
        "JOIN matrix ON matrix.i = one.i AND j = other.i\n"
        f"UNION ALL SELECT gaps.n, matrix.v, place, {size - 1} - matrix.j, product - entry "
        f"FROM gaps JOIN matrix ON matrix.i = gaps.i AND matrix.j >= {size} "
        "JOIN products ON products.n = gaps.n AND products.v = matrix.v AND products.j = gaps.i",
    )

    def entry_where(test: str, among: str) -> str:
        return f"SUM(CASE WHEN {test} THEN entry END) OVER (PARTITION BY n, v{among})"

    for t in range(1, size):
        change = (
            f"{entry_where(f'b = {t}', ', a')} * {entry_where(f'a = {t}', ', b')} / "
            f"{entry_where(f'a = {t} AND b = {t}', '')}"
        )
        yield (
            f"step{t}",
            f"SELECT n, v, a, b, CASE WHEN a > {t} THEN entry - {change} ELSE entry END AS entry "
            f"FROM step{t - 1} WHERE b < 0 OR b >= {t} OR a = b",
        )
    # SQLite limits how deeply it nests the steps, unless it has met an earlier one already.
    earlier = "".join(
        f"SELECT * FROM step{t} WHERE a = 0 UNION ALL " for t in range(25, size - 1, 25)
    )
    last = f"({earlier}SELECT * FROM step{size - 1}) AS steps"
    yield (
        "solved",
        f"SELECT n, v, b, entry, {entry_where('a = b', ', a')} AS pivot_entry FROM {last}",
    )
