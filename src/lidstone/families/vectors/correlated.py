"""A table's numbers as one vector, so that what they say together is counted once."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.rows import Rows
from lidstone.families.counts import State, require
from lidstone.families.formulas import Distances, Formula, KnownValues
from lidstone.families.numeric import measurements
from lidstone.families.scorer import FamilyScorer
from lidstone.families.terms import View
from lidstone.families.vectors.scatter import Scatter
from lidstone.families.vectors.vectors import Vectors, VectorScorer
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints, Ints2
from lidstone.kernels.undo import UndoLog

# Deviations from which a cell counts as empty. A wild one would drown the scatter for good.
_WILD = 12.0


class Correlated(Vectors):
    """Columns are standardised by a fixed centre and scale, so that counts still add."""

    derived = scores_gaps = robust = True

    def __init__(self, columns: Sequence[Column], n_classes: int) -> None:
        self.centres, self.scales = np.zeros(len(columns)), np.ones(len(columns))
        super().__init__(columns, n_classes)

    @classmethod
    def planned(cls, columns: Sequence[Column], rows: Rows, n_classes: int) -> Self | None:
        """For those of the columns that vary, and that at least half of these rows have all of."""
        values = measurements(rows, columns)
        gaps = np.isnan(values)
        order = np.argsort(gaps.sum(axis=0), kind="stable")
        whole = (~np.logical_or.accumulate(gaps[:, order], axis=1)).mean(axis=0)
        chosen = np.sort(order[whole >= 0.5])
        values = np.sort(values[:, chosen][~gaps[:, chosen].any(axis=1)], axis=0)
        # Without the ends, so that a wild value neither sets the scale nor can be read from it.
        inner = values[(ends := 1 + len(values) // 200) : -ends]
        varies = inner[0] < inner[-1] if len(inner) else np.zeros(len(chosen), bool)
        if np.count_nonzero(varies) < 2:
            return None
        family = cls([columns[j] for j in chosen[varies]], n_classes)
        family.centres, family.scales = inner[:, varies].mean(axis=0), inner[:, varies].std(axis=0)
        return family if np.isfinite(1 / family.scales + family.scales).all() else None

    def _shrinkages(self) -> tuple[list[View], list[float]]:
        """Correlated columns tell by their small differences, which a large ridge would hide."""
        return [View(name, 0.0, 0.0) for name in ("sharp", "blurred")], [
            1e-4 * self.size,
            0.1 * self.size,
        ]

    @property
    def size(self) -> int:
        return self.width

    def strongest(self) -> float:
        """The largest correlation between two columns, within classes."""
        spreads = np.sqrt(self.counts.within.diagonal()) + 1e-150
        return float(np.abs(np.triu(self.counts.within, 1) / np.outer(spreads, spreads)).max())

    def name_of(self, slot: int) -> str:
        return "the numbers together"

    def read(self, rows: Rows) -> Floats2:
        x = (measurements(rows, self.columns) - self.centres) / self.scales
        x[np.abs(x) > _WILD] = np.nan
        return x

    def _add(self, other: Self, sign: int, undo: UndoLog) -> None:
        """The other may have been standardised otherwise, if it is from another model."""
        old, stretch = other.counts, other.scales / self.scales
        means = old.means * stretch + (other.centres - self.centres) / self.scales
        theirs = Scatter(old.weight, means, old.within * np.outer(stretch, stretch))
        self.counts, self.inexact = self.counts.plus(theirs, sign), self.inexact or other.inexact

    def mark_late(self, late: bool) -> None:
        self.inexact = late

    def state(self) -> State:
        return super().state() | {"scaling": np.stack([self.centres, self.scales])}

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        scaling = state["scaling"]
        sound = scaling.shape == (2, self.size) and np.isfinite(scaling).all()
        require(sound and (scaling[1] > 0).all(), "scales")
        self.centres, self.scales = np.array(scaling, float)

    def scorer(self, weights: Floats, alpha: Any) -> FamilyScorer:
        return _ByColumn(self, weights, alpha)

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        return []  # each column is drawn by its own family


class _ByColumn(VectorScorer):
    family: Correlated

    def differences(self, data: Floats2, pairs: Ints2) -> Floats2:
        return self.by_coordinate(data, pairs)

    def formulas(self, known: KnownValues) -> Sequence[Formula]:
        family, counts = self.family, self.family.counts
        cells = [column.name for column in family.columns], family.centres, family.scales, _WILD
        means = (counts.centred_means + counts.centre).T
        return [
            Distances(*cells, one.precision, means, float(weight), float(one.limit or 0))
            for weight, one in self._weighted()
            if one.precision.any()
        ]
