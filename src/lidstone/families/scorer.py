"""The base of the scorers, which turn one family's counts and weights into scores."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lidstone.columns.rows import Rows
from lidstone.errors import LidstoneError
from lidstone.families.formulas import Formula, KnownValues
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints2, Longs


class Contrast(NamedTuple):
    """Evidence for one class against another, item by item. An item is a cell or a word."""

    offsets: Longs  # where each row's items start
    evidence: Floats
    describe: Callable[[Array], tuple[Any, Any]]  # chosen items' columns and values, as text


class FamilyScorer:
    """It owns whatever is derived from the counts to make scoring fast."""

    n_jobs: int | None = 1  # threads that deriving may use
    warn: Callable[[str, str], None] = staticmethod(lambda column, problem: None)

    def __init__(self, family: Any, weights: Floats, alpha: Any) -> None:
        self.family, self.weights, self.alpha = family, weights, alpha
        self.refresh()

    def refresh(self) -> None:
        """Drop what was derived, for the counts have changed."""

    def read(self, rows: Rows) -> Any:
        return self.family.read(rows)

    def score(self, data: Any, out: Floats2) -> None:
        """Add the weighted evidence to out[row, class]."""
        out += self.family.evidence(data, self.alpha) @ self.weights

    def differences(self, data: Any, pairs: Ints2) -> Floats2:
        """By row and slot, the weighted evidence for class pairs[0, row] against pairs[1, row]."""
        evidence = self.family.evidence(data, self.alpha) * self.weights
        first, second = (evidence[np.arange(len(k)), k] for k in pairs)
        return (first - second).reshape(len(first), self.family.slots, -1).sum(axis=2)  # type: ignore[no-any-return]

    def contrast(self, data: Any, pairs: Ints2) -> list[Contrast]:
        """`differences`, with the means to name each item."""
        return [self.cell_items(data, self.differences(data, pairs))]

    def for_people(self, data: Any, parts: list[Contrast]) -> list[Contrast]:
        """The items of `contrast`, gathered into those that an explanation lists."""
        return parts

    def formulas(self, known: KnownValues) -> Sequence[Formula]:
        """What `score` adds, for export: one for each slot, unless the family is derived."""
        column = self.family.columns[0]
        raise LidstoneError(
            f"Column {column.name!r} cannot be exported, as it is read as a {column.kind}."
        )

    def cell_items(self, data: Any, evidence: Floats2) -> Contrast:
        family = self.family

        def describe(items: Array) -> tuple[Any, Any]:
            cells = [divmod(item, family.slots) for item in items.tolist()]
            names = {slot: family.name_of(slot) for slot in {slot for _, slot in cells}}
            return [names[j] for _, j in cells], [family.cell_text(data, i, j) for i, j in cells]

        return Contrast(np.arange(len(evidence) + 1) * family.slots, evidence.ravel(), describe)
