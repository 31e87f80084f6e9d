"""The protocol of a likelihood family. The law tests hold each subclass to it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from lidstone.columns.column import Column, width_of
from lidstone.columns.rows import PIECE_CELLS, Rows
from lidstone.errors import CellError
from lidstone.families.counts import State, add_by_class, combined, reindexed
from lidstone.families.profiles import FeatureCounts, Profile
from lidstone.families.scorer import Contrast, FamilyScorer
from lidstone.families.terms import Term, View
from lidstone.kernels.arrays import Array, Floats, Floats2, Floats3, Ints
from lidstone.kernels.undo import NO_UNDO, UndoLog
from lidstone.text.encoder import EncoderId


class LeftOut(NamedTuple):
    """What each of some rows added to the counts, so that it can be scored as if it had not."""

    y: Ints
    weights: Floats
    groups: Array | None = None  # rows of one group go together; families never see this

    def take(self, rows: Array | slice) -> LeftOut:
        return LeftOut(self.y[rows], self.weights[rows])

    def of_class(self, k: Ints) -> Floats:
        """What each row added to class k[row]."""
        return self.weights * (self.y == k)  # type: ignore[no-any-return]

    def by_class(self, n_classes: int) -> Floats2:
        weights = np.zeros((len(self.y), n_classes))
        weights[np.arange(len(self.y)), self.y] = self.weights
        return weights


class Family[Data](ABC):
    """Unsmoothed counts of some columns by class, and the evidence that they give.

    It holds no weights and no caches, so predicting never writes to it. `Data` is a piece of
    rows in the form that its kernels take. A *slot* is one of its columns, by position.
    """

    views: Sequence[View]  # of each slot
    uses_alpha: ClassVar[bool] = True  # whether its smoothing is the setting `alpha`
    # True of free text: no cell is refused, and rows of one class are counted faster together.
    sort_by_class: ClassVar[bool] = False
    derived = False  # whether it adds to what another family says of the same columns
    scores_gaps: ClassVar[bool] = False  # whether it needs no empty cell estimated for it

    def __init__(self, columns: Sequence[Column], n_classes: int) -> None:
        self.columns, self.width = list(columns), width_of(columns)
        self.class_weight, self.rows = np.zeros(n_classes), 0
        self._reset(n_classes)

    # What each family defines: its counts, ...

    @abstractmethod
    def _reset(self, n_classes: int) -> None:
        """Make new, empty counts."""

    @abstractmethod
    def read(self, rows: Rows) -> Data:
        """The cells of its columns."""

    @abstractmethod
    def _count(self, data: Data, y: Ints, weights: Floats, undo: UndoLog) -> None:
        """Add rows. Tell `undo` before writing into an array; assignments are undone anyway."""

    @abstractmethod
    def _add(self, other: Self, sign: int, undo: UndoLog) -> None:
        """Add or subtract another's counts, which are over the same classes."""

    @abstractmethod
    def subtraction_error(self, other: Self) -> str | None:
        """Something that `other` has counted and this has not, in words; None if nothing is."""

    @abstractmethod
    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None:
        """Fill blank counts from the source's, with its class k as classes[k]."""

    @abstractmethod
    def _fade(self, factor: float, least: float) -> None:
        """Multiply the counts in place. Words and categories left with under `least` rows go."""

    @abstractmethod
    def state(self) -> State:
        """The counts as arrays, holding nothing of what was forgotten."""

    @abstractmethod
    def restore(self, state: Mapping[str, Array]) -> None:
        """Fill blank counts from `state`, checking all that kernels will trust."""

    # ... and what they say.

    @abstractmethod
    def evidence(self, data: Data, alpha: float, left_out: LeftOut | None = None) -> Floats3:
        """Unweighted evidence by row, class and term; with `left_out`, by leave-one-out."""

    @abstractmethod
    def cell_text(self, data: Data, row: int, slot: int) -> str:
        """A cell as an explanation shows it."""

    @abstractmethod
    def profiles(self, alpha: float) -> Iterator[Profile]:
        """Each column's counts by value and class, for inspecting and diagnosing."""

    @abstractmethod
    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        """For each column, a value drawn for each row from its class's distribution."""

    # What a family may add.

    def scorer(self, weights: Floats, alpha: Any) -> FamilyScorer:
        """The plain one weighs `evidence`. A faster one derives tables first."""
        return FamilyScorer(self, weights, alpha)

    def _score_and_count(
        self, data: Data, y: Ints, weights: Floats, undo: UndoLog, alpha: Any
    ) -> Floats3 | None:
        """A family can save work by doing both at once."""
        evidence = None if alpha is None else self.evidence(data, alpha)
        self._count(data, y, weights, undo)
        return evidence

    def label_contrast(self, data: Data, k: Ints, weights: Floats2) -> list[Contrast] | None:
        """With several labels: items finer than slots, for each row's class and terms' weights."""
        return None

    def strangeness(self, rows: Rows, k: Ints, left_out: LeftOut) -> Floats | None:
        """How unlike the rows of class k[row] each row is, on any scale. None if it cannot say."""
        return None

    def prepare(self, rows: Rows, n_jobs: int | None) -> None:
        """Slow work that is best done on many rows at once, before they are read in pieces."""

    def threads_earned(self, pieces: int) -> int:
        """How many threads may count so many pieces of rows, each into counts of its own.

        Making and merging those counts must not cost more than a thread's share of the rows.
        """
        return pieces * PIECE_CELLS // max(self._own_cells(), 1)

    def _own_cells(self) -> int:
        return sum(part.size for part in vars(self).values() if isinstance(part, np.ndarray))

    def for_folds(self) -> Self:
        """The same counts, in a form that is quicker at scoring the same rows again and again."""
        return self

    def use_encoder(self, encoder: EncoderId) -> None:
        """For a family that has one: find the same encoder in another place."""

    def keep_share(self, share: float) -> Floats2:
        """For a family of very many features: drop all but this share of them, in place.

        It returns the number of features and their information about the class, after and before.
        """
        return np.zeros((2, 2))

    def mark_late(self, late: bool) -> None:
        """For a family that tuning adds: whether it lacks some of the model's rows."""

    def feature_counts(self) -> Iterator[FeatureCounts]:
        """In place of `profiles`, for features that are many to a row, such as words."""
        return iter(())

    def drift(self, rows: Rows) -> Iterator[tuple[str, str]]:
        """The columns in which most of these rows are unlike those learned, and in what way."""
        return iter(())

    def remainder(self, other: Self) -> Self:
        """`less`, but it need only serve to score the other's rows."""
        return self.less(other)

    def less(self, other: Self) -> Self:
        """These counts less the other's, to score with for as long as these do not change."""
        left = self.relabelled(np.arange(size := len(self.class_weight), dtype=np.int32), size)
        left.add(other, -1)
        return left

    def empty_cells(self, data: Data) -> Array | None:
        """By row and slot, whether the cell is empty. None stands for none."""
        return None

    def cell_counts(self, slot: int) -> tuple[list[Any], Floats2] | None:
        """A column's different cells, the first being the empty one, and their counts by class."""
        return None

    def empty_share(self, slot: int) -> float:
        """The share of the rows in which a column was empty, as far as the counts tell."""
        return 0.0

    def density(self, slot: int, x: Floats) -> Floats2 | None:
        """The fitted density of a column by x and class, if the likelihood has one."""
        return None

    def lost_counts(self) -> str | None:
        """If counts were dropped, as to keep within a limit, the warning that says so."""
        return None

    # What all share.

    def blank(self, n_classes: int) -> Self:
        """A family of the same columns and settings that has counted nothing."""
        twin = copy.copy(self)
        twin.class_weight, twin.rows = np.zeros(n_classes), 0
        twin._reset(n_classes)
        return twin

    def relabelled(self, classes: Ints, n_classes: int) -> Self:
        """A copy in which class k is classes[k], or is dropped if that is -1."""
        twin = self.blank(n_classes)
        twin.class_weight, twin.rows = (
            reindexed(self.class_weight, 0, classes, n_classes),
            self.rows,
        )
        twin._copy(self, classes, n_classes)
        return twin

    def regrouped(self, classes: Ints, n_classes: int) -> Self:
        """As `relabelled`, but classes may be joined, and nothing stays of dropped ones."""
        same, left = np.arange(len(classes), dtype=np.int32), self
        if (classes < 0).any():
            left = self.relabelled(same, len(same))
            left.add(self.relabelled(np.where(classes < 0, same, -1), len(same)), -1)
        twin, waiting = self.blank(n_classes), classes.copy()
        while (waiting >= 0).any():  # each time, one class for each that it joins
            places, firsts = np.unique(waiting, return_index=True)
            (some := np.full(len(same), -1, np.int32))[firsts], waiting[firsts] = places, -1
            twin.add(left.relabelled(some, n_classes))
        twin.rows = round(self.rows * twin.class_weight.sum() / self.class_weight.sum())
        return twin

    def fade(self, factor: float, least: float, rows: float) -> None:
        """`rows` is the share of the rows that still tell as much as a whole one does."""
        self._fade(factor, least)
        self.class_weight, self.rows = self.class_weight * factor, round(self.rows * rows)

    def count(
        self, data: Data, y: Ints, weights: Floats, undo: UndoLog = NO_UNDO, alpha: Any = None
    ) -> Floats3 | None:
        """Add rows in place. Given an alpha, it returns their `evidence` from just before."""
        undo.attributes(self)
        evidence = self._score_and_count(data, y, weights, undo, alpha)
        self.class_weight, self.rows = self.class_weight.copy(), self.rows + len(y)
        add_by_class(y, weights, self.class_weight)
        return evidence

    def add(self, other: Self, sign: int = 1, undo: UndoLog = NO_UNDO) -> None:
        """Add another's counts in place, or with sign -1 subtract them."""
        undo.attributes(self)
        self._add(other, sign, undo)
        self.class_weight = combined(self.class_weight, other.class_weight, sign)
        self.rows = max(self.rows + sign * other.rows, 0)

    @property
    def unit(self) -> float:
        """The weight of an ordinary row, so that tiny weights are not drowned by smoothing."""
        total = sum(self.class_weight.tolist())
        return min(1.0, total / self.rows) if total and self.rows else 1.0

    @property
    def slots(self) -> int:
        return self.width

    def name_of(self, slot: int) -> str:
        return f"x{slot}" if self.columns[0].is_matrix else self.columns[slot].name

    def terms(self) -> list[Term]:
        """Slot by slot, each view: the order of the last axis of `evidence`."""
        return [Term(self.name_of(j), view) for j in range(self.slots) for view in self.views]

    def term_keys(self) -> list[Any]:
        """What identifies each term, in any model."""
        return self.terms()

    def default_weights(self) -> Floats:
        return np.tile([view.default for view in self.views], self.slots).astype(float, copy=False)

    def refuse(self, row: int, slot: int, problem: str) -> CellError:
        column = int(slot) if self.columns[0].is_matrix else self.columns[slot].name
        return CellError(int(row), column, problem)
