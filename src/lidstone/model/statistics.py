"""The counts of several families over one set of classes. They add and subtract in place."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from lidstone.columns.batch import Batch
from lidstone.columns.labels import MOST_CLASSES, positions, union
from lidstone.columns.pieces import rows_from
from lidstone.columns.rows import Rows
from lidstone.families.counts import (
    State,
    add_by_class,
    checked,
    combined,
    exceeds,
    reindexed,
    require,
)
from lidstone.families.family import Family
from lidstone.families.interactions import Interactions
from lidstone.families.terms import Term
from lidstone.families.vectors.correlated import Correlated
from lidstone.kernels.arrays import Array, Floats, Ints
from lidstone.kernels.threads import in_parallel, shares, thread_count
from lidstone.kernels.undo import NO_UNDO, UndoLog

INTERACTIONS = "interactions"  # the name of the family of crossed columns
CORRELATED = "correlated"  # and of that of a table's numbers as one vector
UNLABELLED = "unlabelled."  # starts the name of a family's twin, which also counts unlabelled rows
NO_CLASSES = np.zeros(0)

Visit = Callable[[Rows, slice | Array], None]  # some rows, and their places in a batch


class Sizes(NamedTuple):
    """How much a model has learned."""

    class_weight: Floats
    rows: int

    def plus(self, y: Ints, weights: Floats) -> Sizes:
        add_by_class(y, weights, class_weight := self.class_weight.copy())
        return Sizes(class_weight, self.rows + len(y))

    def mix(self) -> Floats:
        """The classes' shares of the weight."""
        return self.class_weight / (self.class_weight.sum() or 1)


class Statistics:
    """The one part of a model that changes in place, so that learning one row stays cheap."""

    def __init__(self, classes: Array, families: dict[str, Family[Any]]) -> None:
        self.classes, self.families = classes, families
        self.class_weight, self.rows = np.zeros(len(classes)), 0

    @property
    def sizes(self) -> Sizes:
        return Sizes(self.class_weight, self.rows)

    @property
    def interactions(self) -> Interactions | None:
        return cast(Interactions | None, self.families.get(INTERACTIONS))

    @property
    def correlated(self) -> Correlated | None:
        return cast(Correlated | None, self.families.get(CORRELATED))

    @property
    def primary(self) -> dict[str, Family[Any]]:
        """The families that model each column once."""
        return {name: family for name, family in self.families.items() if not family.derived}

    @property
    def twinned(self) -> list[str]:
        """The families that have a twin."""
        return [name for name in self.families if UNLABELLED + name in self.families]

    def terms(self) -> list[Term]:
        return [term for family in self.families.values() for term in family.terms()]

    def term_keys(self) -> list[Any]:
        return [key for family in self.families.values() for key in family.term_keys()]

    # New statistics from these

    def blank(self, classes: Array) -> Statistics:
        """The same families, with nothing counted."""
        return Statistics(classes, {n: f.blank(len(classes)) for n, f in self.families.items()})

    def with_families(self, families: dict[str, Family[Any]]) -> Statistics:
        """Other families of the same rows. They are shared, not copied."""
        twin = Statistics(self.classes, families)
        twin.class_weight, twin.rows = self.sizes
        return twin

    def with_family(self, name: str, family: Family[Any]) -> Statistics:
        """With this family too. Crosses come last, which tuning relies on."""
        families = sorted(
            (self.families | {name: family}).items(), key=lambda f: f[0] == INTERACTIONS
        )
        return self.with_families(dict(families))

    def without_families(self, *names: str) -> Statistics:
        return self.with_families({n: f for n, f in self.families.items() if n not in names})

    def without_twins(self) -> Statistics:
        return self.without_families(*(UNLABELLED + name for name in self.twinned))

    def with_twins(self, names: Sequence[str]) -> Statistics:
        """With a twin of each of these families, first of all. A new twin starts as a copy."""
        twins, same = {}, np.arange(len(self.classes), dtype=np.int32)
        for name in filter(names.__contains__, self.families):
            if not (twin := self.families.get(UNLABELLED + name)):
                twin = self.families[name].relabelled(same, len(same))
                twin.views = [view._replace(name=UNLABELLED + view.name) for view in twin.views]
                twin.derived = True
            twins[UNLABELLED + name] = twin
        return self.with_families(twins | self.families)

    def copy(self, classes: Array | None = None) -> Statistics:
        """A copy. Given other classes, it drops those that are not among them."""
        classes = self.classes if classes is None else classes
        places, size = positions(self.classes, classes), len(classes)
        families = {name: f.relabelled(places, size) for name, f in self.families.items()}
        twin = Statistics(classes, families)
        twin.class_weight, twin.rows = reindexed(self.class_weight, 0, places, size), self.rows
        return twin

    def regrouped(self, classes: Array, places: Ints, of_rows: bool) -> Statistics:
        """With class k in places[k], or dropped if that is -1: `of_rows`, along with its rows."""
        twin = Statistics(
            classes, {n: f.regrouped(places, len(classes)) for n, f in self.families.items()}
        )
        twin.class_weight = np.bincount(places + 1, self.class_weight)[1:].astype(float)
        share = twin.class_weight.sum() / self.class_weight.sum() if of_rows else 1
        twin.rows = _rows_left(round(self.rows * share), twin.class_weight)
        return twin

    def remainder(self, other: Statistics) -> Statistics:
        """These counts less the other's, which need only serve to score the other's rows."""
        left = self.with_families(
            {n: f.remainder(other.families[n]) for n, f in self.families.items()}
        )
        left.class_weight = combined(self.class_weight, other.class_weight, -1)
        return left

    def of_batch(self, batch: Batch, n_jobs: int | None) -> Statistics:
        """The statistics of the batch alone, over these classes and the batch's."""
        alone = self.blank(self.classes)
        alone.count_batch(batch, n_jobs)
        return alone

    # Changes in place

    def prepare(self, rows: Rows, n_jobs: int | None) -> None:
        for family in self.families.values():
            family.prepare(rows, n_jobs)

    def read(self, rows: Rows) -> list[Any]:
        return [family.read(rows) for family in self.families.values()]

    def count(
        self, data: list[Any], y: Ints, weights: Floats, undo: UndoLog = NO_UNDO, alpha: Any = None
    ) -> list[Any]:
        """Add rows that were `read`, at a cost that does not grow with the model.

        Given an alpha, it returns each family's evidence for the rows from just before.
        """
        undo.attributes(self)
        families = zip(self.families.values(), data, strict=False)
        evidence = [family.count(cells, y, weights, undo, alpha) for family, cells in families]
        add_by_class(y, weights, class_weight := self.class_weight.copy())
        self.class_weight, self.rows = class_weight, self.rows + len(y)
        return evidence

    def count_batch(self, batch: Batch, n_jobs: int | None, visit: Visit | None = None) -> None:
        """Add any number of rows, in threads. If it fails, these statistics are of no more use.

        `visit` sees each piece while its cells are still parsed. Rows must then have one label.
        """
        rows_after, batch = self.rows + len(batch.rows), batch.by_class(self.classes)
        order = None
        self._set_classes(union(self.classes, batch.labels.classes))
        y, weights, rows = batch.labels.among(self.classes), batch.weights, batch.rows
        self.prepare(rows, n_jobs)
        if len(y) > 1000 and {f.sort_by_class for f in self.families.values()} == {True}:
            # A class's texts share their words, so taken together they stay in the cache.
            order = np.argsort(y.astype(np.uint16), kind="stable")
            y, weights, rows = y[order], None if weights is None else weights[order], rows[order]

        def count(share: Sequence[slice]) -> Statistics:
            own = self.blank(self.classes) if share[0].start else self
            for part in share:
                with rows_from(part.start):
                    amounts = np.ones(len(y[part])) if weights is None else weights[part]
                    own.count(own.read(piece := rows[part]), y[part], amounts)
                    if visit:
                        visit(piece, part if order is None else order[part])
            return own

        pieces = rows.pieces(len(y))
        earned = [family.threads_earned(len(pieces)) for family in self.families.values()]
        threads = max(min([thread_count(n_jobs), *earned]), 1)
        parts = in_parallel(count, shares(pieces, threads), threads)
        while len(parts) > 1:  # a tree, in a fixed order, whose root is `self`
            pairs = list(zip(parts[::2], parts[1::2], strict=False))
            in_parallel(lambda pair: pair[0].add(pair[1]), pairs, n_jobs)
            parts = parts[::2]
        self.rows = rows_after  # a row with several labels was counted several times

    def add(self, other: Statistics, undo: UndoLog = NO_UNDO) -> None:
        """Add other statistics, which must not be used again: these may take over their arrays."""
        undo.attributes(self)
        if not len(self.classes):
            vars(self).update(vars(other))
        else:
            self._set_classes(union(self.classes, other.classes))
            other._set_classes(self.classes)
            self._combine(other, 1, undo)

    def subtract(self, other: Statistics, undo: UndoLog = NO_UNDO) -> None:
        """Subtract statistics over the same classes, unchecked. Emptied classes stay."""
        undo.attributes(self)
        self._combine(other, -1, undo)

    def fade(self, factor: float, least: float, rows: float) -> None:
        for family in self.families.values():
            family.fade(factor, least, rows)
        self.class_weight = self.class_weight * factor
        self.rows = _rows_left(round(self.rows * rows), self.class_weight)

    def subtraction_error(self, other: Statistics) -> str | None:
        """Something in `other` that is not counted here, in words; None if it all is."""
        if len(other.classes) != len(self.classes):
            return "any row"
        if exceeds(other.class_weight, self.class_weight).any():
            return "that many rows"
        errors = (self.families[name].subtraction_error(f) for name, f in other.families.items())
        return next(filter(None, errors), None)

    def sizes_without(self, other: Statistics) -> Sizes:
        """What `subtract` and `drop_empty` will leave, but with emptied classes, at weight 0."""
        left = combined(self.class_weight, other.class_weight, -1)
        return Sizes(left, _rows_left(self.rows - other.rows, left))

    def drop_empty(self) -> None:
        """After subtracting: drop the emptied classes.

        It only assigns to attributes, which the subtraction's undo log already holds.
        """
        self.rows = _rows_left(self.rows, self.class_weight)
        for family in self.families.values():
            family.rows = _rows_left(family.rows, self.class_weight)
        self._set_classes(self.classes[self.class_weight > 0])

    def _set_classes(self, classes: Array) -> None:
        if classes is not self.classes and classes.tolist() != self.classes.tolist():
            vars(self).update(vars(self.copy(classes) if self.rows else self.blank(classes)))

    def _combine(self, other: Statistics, sign: int, undo: UndoLog) -> None:
        for name, family in other.families.items():
            self.families[name].add(family, sign, undo)
        self.class_weight = combined(self.class_weight, other.class_weight, sign)
        self.rows += sign * other.rows

    # As arrays

    def state(self) -> State:
        """Named arrays that hold nothing of what was forgotten. Some are the live ones."""
        arrays = {"class_weight": self.class_weight, "rows": np.array([self.rows])}
        for name, family in self.families.items():
            own = {"class_weight": family.class_weight, "rows": np.array([family.rows])}
            arrays |= {f"{name}/{key}": array for key, array in (family.state() | own).items()}
        return arrays

    def restore(self, state: Mapping[str, Array]) -> None:
        """Fill blank statistics from `state`."""
        size = len(self.classes)
        distinct = self.classes.ndim == 1 and len(set(self.classes.tolist())) == size
        require(distinct and size <= MOST_CLASSES, "classes")
        self.class_weight, self.rows = _sizes(state, size)
        for name, family in self.families.items():
            family.class_weight, family.rows = _sizes(own := under(name, state), size)
            family.restore(own)


def under(prefix: str, arrays: Mapping[str, Array]) -> State:
    """The arrays named PREFIX/NAME, by NAME."""
    start = len(prefix) + 1
    return {name[start:]: array for name, array in arrays.items() if name[:start] == prefix + "/"}


def _sizes(state: Mapping[str, Array], n_classes: int) -> Sizes:
    rows = checked(state, "rows", np.int64, 1, below=1 << 62)
    return Sizes(checked(state, "class_weight", float, n_classes), int(rows[0]))


def _rows_left(rows: int, class_weight: Floats) -> int:
    """A heavy row may leave in several parts, so the weights say whether any is left."""
    classes = int(np.count_nonzero(class_weight))
    return max(rows, classes) if classes else 0
