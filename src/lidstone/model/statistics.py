"""The counts of several families over one set of classes: learned, added, subtracted, scored."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lidstone.columns.labels import Labels, positions, union
from lidstone.columns.rows import PIECE_CELLS, Rows
from lidstone.errors import CellError
from lidstone.families.family import Family, add_by_class, combined, exceeds, moved
from lidstone.families.text import Text
from lidstone.kernels.arrays import Array, Floats, Floats2, Floats3, Ints
from lidstone.kernels.products import fill_rows
from lidstone.kernels.threads import in_parallel, shares

R = TypeVar("R")
_ANY = 1 << 62


class Batch(NamedTuple):
    """Labelled rows."""

    rows: Rows
    labels: Labels
    weights: Floats | None = None

    def weights_of(self, part: slice) -> Floats:
        return np.ones(part.stop - part.start) if self.weights is None else self.weights[part]


class Statistics:
    def __init__(self, classes: Array, families: dict[str, Family[Any]]) -> None:
        self.classes, self.families = classes, families
        self.class_weight, self.rows = np.zeros(len(classes)), 0

    def mix(self) -> list[float]:
        """The classes' shares of the weight, rounded."""
        return np.round(self.class_weight / (self.class_weight.sum() or 1), 3).tolist()  # type: ignore[no-any-return]

    def blank(self, classes: Array) -> "Statistics":
        families = {name: family.blank(len(classes)) for name, family in self.families.items()}
        return Statistics(classes, families)

    def relabelled(self, classes: Array) -> "Statistics":
        """A copy over other classes. Those that are not among them are dropped."""
        places, size = positions(self.classes, classes), len(classes)
        twin = Statistics(
            classes, {n: f.relabelled(places, size) for n, f in self.families.items()}
        )
        twin.class_weight, twin.rows = moved(self.class_weight, 0, places, size), self.rows
        return twin

    def over(self, classes: Array) -> "Statistics":
        """These statistics if the classes are theirs, and else a copy over those classes."""
        same = classes is self.classes or classes.tolist() == self.classes.tolist()
        return self if same else self.relabelled(classes)

    def counted(self, batch: Batch, n_jobs: int | None) -> "Statistics":
        """New statistics of the batch alone, over these classes and the batch's."""
        return self._counted(batch, n_jobs, on_top=False)

    def _counted(self, batch: Batch, n_jobs: int | None, on_top: bool) -> "Statistics":
        """With `on_top`, the first thread counts into these statistics, which saves an addition."""
        classes = union(self.classes, batch.labels.classes)
        y = batch.labels.among(classes)
        if len(y) > 1000 and self._only_text():
            # A class's texts share their words, so taken together they stay in the cache.
            order = np.argsort(y.astype(np.uint16), kind="stable")
            weights = None if batch.weights is None else batch.weights[order]
            batch, y = Batch(batch.rows[order], batch.labels, weights), y[order]

        def count(share: Sequence[slice]) -> Statistics:
            partial = self.over(classes) if on_top and not share[0].start else self.blank(classes)
            for part in share:
                with rows_from(part.start):
                    partial._count(batch.rows[part], y[part], batch.weights_of(part))
            return partial

        partials = in_parallel(count, shares(batch.rows.pieces(_ANY), n_jobs), n_jobs)
        while len(partials) > 1:  # a tree, in a fixed order
            pairs = [partials[i : i + 2] for i in range(0, len(partials), 2)]
            partials = in_parallel(lambda p: p[0].plus(p[1]) if p[1:] else p[0], pairs, n_jobs)
        return partials[0] if partials else self.blank(classes)

    def _only_text(self) -> bool:
        """Whether no cell can be refused while counting, so that rows may go in any order."""
        return all(isinstance(f, Text) and not f.columns[0].width for f in self.families.values())

    def _count(self, rows: Rows, y: Ints, weights: Floats) -> None:
        for family in self.families.values():
            family.count(family.read(rows), y, weights)
        add_by_class(y, weights, self.class_weight)
        self.rows += len(y)

    def learn(self, rows: Rows, y: Ints, weights: Floats, alpha: float = 0.0) -> list[Floats3]:
        """Count a few rows in place, at a cost that does not grow with the model. All or none.

        Given an alpha, it returns each family's evidence from just before: as if left out.
        """
        work, evidence = [(family, family.read(rows)) for family in self.families.values()], []
        for family, data in work:
            family.validate(data)
        for family, data in work:
            if alpha:
                evidence.append(family.count_after_evidence(data, y, weights, alpha))
            else:
                family.count(data, y, weights)
        add_by_class(y, weights, self.class_weight)
        self.rows += len(y)
        return evidence

    def learned(self, batch: Batch, n_jobs: int | None) -> "Statistics":
        """The statistics with the batch added: these, changed in place, where that is possible."""
        y = batch.labels.among(self.classes) if self.rows and len(batch.rows) <= 64 else None
        if y is not None and (y >= 0).all():
            self.learn(batch.rows, y, batch.weights_of(slice(0, len(y))))
            return self
        if len(batch.rows) and self._only_text():
            return self._counted(batch, n_jobs, on_top=True)
        return self.plus(self.counted(batch, n_jobs))

    def plus(self, other: "Statistics") -> "Statistics":
        """The sum. Both operands are given up: either may be changed and returned."""
        classes = union(self.classes, other.classes)
        if not self.rows and not len(self.classes):
            return other
        total = self.over(classes)
        total._add(other.over(classes), 1)
        return total

    def minus(self, other: "Statistics") -> "Statistics":
        """The difference, without classes that it empties. `lacks` must have found nothing."""
        self.subtract(other.over(self.classes))
        left = self.classes[self.class_weight > 0]
        # A heavy row may leave in several parts, so the weights say whether any is left.
        self.rows = max(self.rows, len(left)) if len(left) else 0
        for family in self.families.values():
            family.rows = max(family.rows, len(left)) if len(left) else 0
        return self.over(left)

    def lacks(self, other: "Statistics") -> str | None:
        """Something in `other` that is not counted here, in words; None if it all is."""
        if (positions(other.classes, self.classes) < 0).any():
            return "any row"
        other = other.over(self.classes)
        if exceeds(other.class_weight, self.class_weight).any():
            return "that many rows"
        lacking = (self.families[name].lacks(family) for name, family in other.families.items())
        return next(filter(None, lacking), None)

    def subtract(self, other: "Statistics") -> None:
        """Subtract in place and unchecked, over the same classes."""
        self._add(other, -1)

    def _add(self, other: "Statistics", sign: int) -> None:
        for name, family in other.families.items():
            self.families[name].add(family, sign)
        self.class_weight = combined(self.class_weight, other.class_weight, sign)
        self.rows += sign * other.rows

    def scores(self, rows: Rows, alpha: Any, offset: Floats) -> Floats2:
        """offset[class] plus every family's evidence, for one piece of rows."""
        if isinstance(alpha, np.ndarray) or alpha > 0:
            return self._scores(rows, alpha, offset)
        # No smoothing is the limit of a little. A score that falls as that shrinks is impossible,
        # unless all of a row's are: then the classes with the fewest impossible features share it.
        scores = self._scores(rows, LEAST_ALPHA, offset)
        with np.errstate(invalid="ignore"):
            possible = scores - self._scores(rows, LEAST_ALPHA**2, offset) < 1e-6
        return np.where(possible | ~possible.any(axis=1, keepdims=True), scores, -np.inf)

    def _scores(self, rows: Rows, alpha: Any, offset: Floats) -> Floats2:
        out = np.empty((len(rows), len(offset)))
        fill_rows(offset, out)
        for family in self.families.values():
            family.score(family.read(rows), alpha, out)
        return out


LEAST_ALPHA = 1e-100


@contextmanager
def rows_from(start: int) -> Iterator[None]:
    """Renumber a bad cell's row, from its place in a piece to its place in the whole."""
    try:
        yield
    except CellError as error:
        error.row += start
        raise


def map_pieces(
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
