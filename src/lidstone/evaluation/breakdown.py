"""The figures for each value of a column, such as a site, a sex or a month."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Protocol, Self

import numpy as np
import polars as pl

from lidstone.columns import cells
from lidstone.columns.batch import Batch
from lidstone.columns.categories import Categories, canonical
from lidstone.columns.series import as_series, as_text
from lidstone.corpus.corpus import Corpus, Pass
from lidstone.corpus.keys import scrambled
from lidstone.corpus.streams import Divided
from lidstone.errors import CellError, LidstoneError, setting
from lidstone.kernels.arrays import Array, Floats, Keys

MOST_GROUPS = 60
_FEW, _BANDS = 20, 5  # more distinct numbers or dates than a few are put in bands or months
_DRAWN = 1 << 16  # numbers that quantiles are taken from
_FIGURES = "micro_f1", "micro_precision", "micro_recall", "accuracy", "baseline", "macro_f1"
_AMOUNTS = "log_loss", "observed", "expected"


@dataclass
class Levels(Pass):
    """Looks over the column, and then says which group each cell falls in."""

    column: str
    missing: tuple[str, ...]
    names: set[str] = field(default_factory=set)  # of its values, until there are too many
    spelling: str | None = None  # of its numbers or dates
    readable: bool = True  # whether every cell is one of those
    months: Array = field(default_factory=lambda: np.zeros(0, "M8[M]"))
    keys: Keys = field(default_factory=lambda: np.zeros(0, np.uint64))
    drawn: Floats = field(default_factory=lambda: np.zeros(0))  # the numbers with the least keys

    def take(self, batch: Batch, numbers: Array) -> None:
        assert batch.by is not None
        if len(self.names) <= MOST_GROUPS:
            self.names.update(filter(None, self._named(batch.by).values))
        self.spelling = self.spelling or cells.detect(batch.by, self.missing)
        if not self.spelling:
            self.readable &= batch.by.null_count() == len(batch.by) or not self.names
        elif self.readable:
            try:
                values = cells.parse(batch.by, self.spelling, self.missing)
            except CellError:
                self.readable = False
                return
            there = ~np.isnan(values)
            if cells.is_date(self.spelling):
                self.months = np.union1d(self.months, _months(values[there]))
            self._draw(scrambled(numbers[there].astype(np.uint64), 7), values[there])

    def merge(self, other: Self) -> None:
        self.names |= other.names
        self.spelling = self.spelling or other.spelling
        self.readable &= other.readable
        self.months = np.union1d(self.months, other.months)
        self._draw(other.keys, other.drawn)

    def groups(self) -> list[str | None]:
        """In order, with None for the empty cells last."""
        if not self._coarse:
            found = sorted(self.names, key=self._order())
        elif len(self.months):
            found = list(map(str, self._periods()))
        else:
            found = _band_names(self._cuts())
        if len(found) > MOST_GROUPS:
            raise LidstoneError(
                f"{setting('by', python='by')} makes at most {MOST_GROUPS} groups, and column "
                f"{self.column!r} would make more. Join its rarer values, or name another column."
            )
        return [*found, None]

    def place(self, column: pl.Series, groups: list[str | None]) -> Array:
        """Each cell's position in `groups`."""
        if not self._coarse:
            return self._named(column).mapped(groups.index)
        assert self.spelling
        values = cells.parse(column, self.spelling, self.missing)
        if len(self.months):
            periods = self._periods()
            at = periods.searchsorted(_months(np.nan_to_num(values)).astype(periods.dtype))
        else:
            at = self._cuts().searchsorted(values, "right")
        return np.where(np.isnan(values), len(groups) - 1, at)

    @property
    def _coarse(self) -> bool:
        return bool(self.spelling and self.readable and len(self.names) > _FEW)

    def _named(self, column: pl.Series) -> Categories:
        codes, values = Categories.of_series(as_text(column))
        return Categories(codes, [canonical(value, self.missing) for value in values])

    def _order(self) -> Callable[[str], Any]:
        """Numbers and dates by value, and other names by the alphabet."""
        if self.spelling and self.readable and (names := sorted(self.names)):
            with suppress(CellError):
                values = cells.parse(pl.Series(names), self.spelling)
                return dict(zip(names, zip(values, names, strict=True), strict=True)).__getitem__
        return lambda name: (name.casefold(), name)

    def _periods(self) -> Array:
        many = len(self.months) > MOST_GROUPS
        return np.unique(self.months.astype("M8[Y]")) if many else self.months

    def _cuts(self) -> Floats:
        shares = np.arange(1, _BANDS) / _BANDS
        cuts = np.quantile(self.drawn, shares, method="higher")
        # Where one value, such as 0, fills the lowest bands, it gets one to itself.
        above = self.drawn[self.drawn > self.drawn.min()]
        return np.unique(np.maximum(cuts, above.min() if len(above) else cuts))

    def _draw(self, keys: Keys, values: Floats) -> None:
        keys, values = np.append(self.keys, keys), np.append(self.drawn, values)
        kept = np.argpartition(keys, _DRAWN)[:_DRAWN] if len(keys) > _DRAWN else slice(None)
        self.keys, self.drawn = keys[kept], values[kept]


def _months(days: Floats) -> Array:
    return np.floor(days).astype(np.int64).astype("M8[D]").astype("M8[M]")


def _band_names(cuts: Floats) -> list[str]:
    for digits in range(4, 18):  # as few as tell the cuts apart
        ends = [np.format_float_positional(cut, digits, fractional=False, trim="-") for cut in cuts]
        if len(set(ends)) == len(ends) and abs(cuts).max() < 10**digits:
            break
    between = [f"{low} to under {high}" for low, high in pairwise(ends)]
    return [f"under {ends[0]}", *between, f"{ends[-1]} and over"]


@dataclass
class Picking(Pass):
    """Finds the `by` cells of some rows."""

    numbers: Array
    found: dict[int, Any] = field(default_factory=dict)

    def take(self, batch: Batch, numbers: Array) -> None:
        assert batch.by is not None
        at = np.flatnonzero(np.isin(numbers, self.numbers))
        self.found.update(zip(numbers[at].tolist(), batch.by[at].to_list(), strict=True))

    def merge(self, other: Self) -> None:
        self.found |= other.found

    def cells(self) -> pl.Series:
        return as_series("by", [self.found[number] for number in self.numbers.tolist()])


class Card(Protocol):
    def for_part(self) -> Self: ...
    def merge(self, other: Self) -> None: ...
    def summary(self) -> dict[str, Any]: ...


class Breakdown[C: Card]:
    """A scorecard for each group."""

    def __init__(self, levels: Levels, whole: C) -> None:
        self._levels, self._groups, self._blank = levels, levels.groups(), whole.for_part()
        self._cards: dict[int, C] = {}

    @classmethod
    def of(cls, corpus: Corpus | None, whole: C, missing: Sequence[Any]) -> Breakdown[C] | None:
        """None unless the corpus was made with `by`, which costs a pass over it."""
        if not isinstance(corpus, Divided):
            return None
        return cls(corpus.run(Levels(corpus.by, tuple(map(str, missing)))), whole)

    def split(self, column: pl.Series) -> Iterator[tuple[C, Array]]:
        """The card of each group that has some of these cells, and their positions."""
        places = self._levels.place(column, self._groups)
        for place in np.unique(places).tolist():
            yield self._card(place), np.flatnonzero(places == place)

    def merge(self, other: Self) -> None:
        for place, card in other._cards.items():
            self._card(place).merge(card)

    def summary(self) -> dict[str, Any]:
        groups = []
        for place in sorted(self._cards):
            found = self._cards[place].summary()
            intervals = found.get("intervals", {})
            figures = {k: found[k] for k in (*_FIGURES, *_AMOUNTS, *intervals) if k in found}
            head = {"value": self._groups[place], "rows": found["rows"]}
            groups.append(head | figures | {"intervals": intervals})
        return {"column": self._levels.column, "groups": groups}

    def _card(self, place: int) -> C:
        if place not in self._cards:
            self._cards[place] = self._blank.for_part()
        return self._cards[place]
