"""Work on rows piece by piece, while a bad cell keeps its place in the whole."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from lidstone.columns.rows import PIECE_CELLS, Rows
from lidstone.errors import CellError
from lidstone.kernels.arrays import Array
from lidstone.kernels.threads import in_parallel, shares


@contextmanager
def rows_from(start: int, kept: Array | None = None) -> Iterator[None]:
    """Renumber a bad cell's row, from its place in some rows to its place in the whole.

    Those rows begin at `start`, or are the ones at the positions `kept` after it.
    """
    try:
        yield
    except CellError as error:
        error.row = start + int(error.row if kept is None else kept[error.row])
        raise


def map_pieces[R](
    work: Callable[[Rows, slice], R], rows: Rows, floats_a_row: int, n_jobs: int | None
) -> list[R]:
    """`work` on each piece of the rows, in threads. A piece's output is about a megabyte."""
    pieces = rows.pieces(max(PIECE_CELLS // floats_a_row, 16))
    if len(pieces) == 1:
        return [work(rows, pieces[0])]

    def run(share: Sequence[slice]) -> list[R]:
        results = []
        for part in share:
            with rows_from(part.start):
                results.append(work(rows[part], part))
        return results

    # The first piece goes alone, so that evidence is derived once and not by every thread.
    first = run(pieces[:1]) if len(pieces) > 4 else []
    rest = in_parallel(run, shares(pieces[len(first) :], n_jobs), n_jobs)
    return first + [result for share in rest for result in share]
