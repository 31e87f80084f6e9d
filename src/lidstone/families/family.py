"""What every likelihood family does. The law tests hold each subclass to it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.rows import Rows
from lidstone.errors import CellError, LidstoneError
from lidstone.kernels.arrays import (
    ROUNDING,
    Array,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Longs,
    Out,
)
from lidstone.kernels.compiler import kernel

Data = TypeVar("Data")
State = dict[str, Array]


class Term(NamedTuple):
    """One addend of a family's evidence, which the default model's head weighs."""

    column: str
    view: str
    default: float  # its weight until data says otherwise


class Own(NamedTuple):
    """What rows contributed to the statistics, for reading them as if they had not."""

    y: Ints
    weights: Floats
    copies: Floats2 | None = None  # by class, the weight of all rows with this row's text

    def take(self, rows: slice) -> "Own":
        return Own(
            self.y[rows], self.weights[rows], None if self.copies is None else self.copies[rows]
        )

    def by_class(self, n_classes: int) -> Floats2:
        if self.copies is not None:
            return self.copies
        copies = np.zeros((len(self.y), n_classes))
        copies[np.arange(len(self.y)), self.y] = self.weights
        return copies


class Contrast(NamedTuple):
    """Evidence for one class against another, item by item. Row i has items offsets[i:i + 2]."""

    offsets: Longs
    evidence: Floats
    describe: Callable[[Array], tuple[Any, Any]]  # chosen items' columns and values, as text


class Family(ABC, Generic[Data]):
    """Unsmoothed statistics by class. `Data` is a piece of rows in the form its kernels take."""

    # Whether a row's influence on the head's few weights is slight enough to leave it counted
    # while they are tested on it. Other families subtract the test rows first.
    few_terms: ClassVar[bool] = False

    def __init__(self, columns: Sequence[Column], n_classes: int) -> None:
        self.columns = list(columns)
        self.width = columns[0].width or len(columns)
        self.derived: dict[object, Any] = {}  # emptied by every change
        self._weights: Floats | None = None
        self._empty(n_classes)

    # Statistics

    def blank(self, n_classes: int) -> Self:
        """A family with the same plan that has counted nothing."""
        twin = copy.copy(self)
        twin.derived = {}
        twin._empty(n_classes)
        return twin

    def _empty(self, n_classes: int) -> None:
        self.class_weight, self.rows = np.zeros(n_classes), 0
        self._reset(n_classes)

    @abstractmethod
    def _reset(self, n_classes: int) -> None: ...

    @abstractmethod
    def read(self, rows: Rows) -> Data: ...

    def validate(self, data: Data) -> None:
        """Raise for a bad cell that `read` left for the kernels to notice."""

    def count(self, data: Data, y: Ints, weights: Floats) -> None:
        """Learn rows in place. It cannot fail on data that `validate` accepts."""
        self._count(data, y, weights)
        self._counted(y, weights)

    def count_after_evidence(self, data: Data, y: Ints, weights: Floats, alpha: float) -> Floats3:
        """`count`, returning the `evidence` that the rows had just before."""
        evidence = self.evidence(data, alpha)
        self.count(data, y, weights)
        return evidence

    def _counted(self, y: Ints, weights: Floats) -> None:
        add_by_class(y, weights, self.class_weight)
        self.rows += len(y)
        self.derived.clear()

    @abstractmethod
    def _count(self, data: Data, y: Ints, weights: Floats) -> None: ...

    def add(self, other: Self, sign: int = 1) -> None:
        """Add another's statistics, over the same classes, or with sign -1 subtract them."""
        self._add(other, sign)
        self.class_weight = combined(self.class_weight, other.class_weight, sign)
        self.rows = max(self.rows + sign * other.rows, 0)
        self.derived.clear()

    @abstractmethod
    def _add(self, other: Self, sign: int) -> None: ...

    @abstractmethod
    def lacks(self, other: Self) -> str | None:
        """What stops `other` from being subtracted, in words; None if nothing does."""

    def relabelled(self, classes: Ints, n_classes: int) -> Self:
        """A copy in which class k is classes[k], or is dropped if that is -1."""
        twin = self.blank(n_classes)
        twin.class_weight, twin.rows = moved(self.class_weight, 0, classes, n_classes), self.rows
        twin._copy(self, classes, n_classes)
        return twin

    @abstractmethod
    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None: ...

    @abstractmethod
    def state(self) -> State:
        """The statistics as arrays, holding nothing of what was forgotten."""

    @abstractmethod
    def restore(self, state: Mapping[str, Array]) -> None:
        """Fill a blank family from `state`, checking all that kernels will trust."""

    # Evidence

    @property
    def unit(self) -> float:
        """The weight of an ordinary row, so that tiny weights are not drowned by smoothing."""
        total = sum(self.class_weight.tolist())
        return min(1.0, total / self.rows) if total and self.rows else 1.0

    @abstractmethod
    def terms(self) -> list[Term]: ...

    def default_weights(self) -> Floats:
        return np.array([term.default for term in self.terms()])

    @property
    def weights(self) -> Floats:
        """One for each term."""
        if self._weights is None:
            self._weights = self.default_weights()
        return self._weights

    @weights.setter
    def weights(self, weights: Floats) -> None:
        self._weights = weights
        self.derived.clear()

    @abstractmethod
    def score(self, data: Data, alpha: float, out: Floats2) -> None:
        """Add the weighted evidence to out[row, class]."""

    @abstractmethod
    def evidence(self, data: Data, alpha: float, own: Own | None = None) -> Floats3:
        """Unweighted evidence by row, class and term. With `own`, each row is left out in turn."""

    @abstractmethod
    def contrast(self, data: Data, alpha: float, pairs: Ints2) -> list[Contrast]:
        """Each cell's or word's weighted evidence, for pairs[0, row] against pairs[1, row]."""

    @abstractmethod
    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        """For each column, a value drawn for each row from its class's distribution."""

    def refuse(self, row: int, feature: int, problem: str) -> CellError:
        name = feature if self.columns[0].width else self.columns[feature].name
        return CellError(int(row), name if isinstance(name, str) else int(name), problem)

    def name_of(self, feature: int) -> str:
        return f"x{feature}" if self.columns[0].width else self.columns[feature].name


@kernel
def add_by_class(y: Ints, weights: Floats, totals: Out[Floats]) -> None:
    for row in range(len(y)):
        totals[np.uint64(y[row])] += weights[row]


def combined(counts: Array, other: Array, sign: int) -> Array:
    """The sum or difference. What subtraction leaves of a count, if only rounding, is zero."""
    if sign > 0:
        return counts + other
    left = counts - other
    return np.where(left > ROUNDING * counts, left, 0.0)


def exceeds(other: Array, counts: Array) -> Array:
    """Where `other` is more than `counts`, beyond rounding."""
    return other * (1 - ROUNDING) > counts


def moved(table: Array, axis: int, classes: Ints, n_classes: int) -> Array:
    """The table with class k of that axis at classes[k], or dropped if that is -1."""
    out = np.zeros((*table.shape[:axis], n_classes, *table.shape[axis + 1 :]))
    kept = np.flatnonzero(classes >= 0)
    out[(slice(None),) * axis + (classes[kept],)] = table.take(kept, axis)
    return out


def checked(
    state: Mapping[str, Array], name: str, dtype: Any, *shape: int, below: float = 1e200
) -> Array:
    """A saved array, in its working type. -1 stands for any length. Values are in [0, below)."""
    array = state[name]
    fits = array.ndim == len(shape) and all(
        want in (-1, have) for want, have in zip(shape, array.shape, strict=True)
    )
    require(
        fits and (not array.size or 0 <= float(array.min()) <= float(array.max()) < below), name
    )
    return np.array(array, dtype, order="C")


def require(condition: object, what: str) -> None:
    if not condition:
        raise LidstoneError(f"its {what} are inconsistent")
