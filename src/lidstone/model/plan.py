"""Which families count which columns. Statistics under one plan add and subtract."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lidstone.columns import kinds
from lidstone.columns.column import Column
from lidstone.columns.frames import FrameRows
from lidstone.columns.rows import Rows
from lidstone.families.bernoulli import Bernoulli
from lidstone.families.categorical import Categorical, ShrunkCategorical
from lidstone.families.family import Family
from lidstone.families.gaussian import Gaussian
from lidstone.families.histogram import Histogram
from lidstone.families.multinomial import Multinomial
from lidstone.families.ngrams import Ngrams, Presence
from lidstone.families.poisson import Poisson
from lidstone.families.words import Words
from lidstone.model.settings import Settings
from lidstone.text.lexicon import Grams

Maker = Callable[[Sequence[Column], int], Family[Any]]

# For each kind of column but text: its family in the textbook model, and in the default one.
FAMILIES: dict[str, tuple[Maker, Maker]] = {
    "histogram": (Histogram, Histogram),
    "gaussian": (Gaussian, Gaussian),
    "categorical": (Categorical, ShrunkCategorical),
    "bernoulli": (Bernoulli, Bernoulli),
    "poisson": (Poisson, Poisson),
    "multinomial": (Multinomial, Multinomial),
}


@dataclass(frozen=True)
class Plan:
    textbook: bool
    columns: tuple[Column, ...]
    grams: Grams

    @classmethod
    def infer(cls, settings: Settings, sample: Rows) -> "Plan":
        missing = [str(value) for value in settings.missing]
        columns = kinds.infer(sample, settings.textbook, settings.kinds or {}, missing)
        return cls(bool(settings.textbook), tuple(columns), settings.grams)

    @cached_property
    def unsettled(self) -> bool:
        """Whether a column has had no values yet, so that its kind is still to be inferred."""
        return any(column.reason == kinds.EMPTY for column in self.columns)

    def settled(self, rows: Rows) -> "Plan":
        """This plan, with kinds for the columns that were empty until these rows."""
        if not isinstance(rows, FrameRows):
            return self
        empty = [c for c in self.columns if c.reason == kinds.EMPTY and c.name in rows.frame]
        if not empty:
            return self
        rows = FrameRows(rows.frame.select(c.name for c in self.columns if c.name in rows.frame))
        found = {c.name: c for c in kinds.infer(rows, self.textbook, {}, empty[0].missing)}
        stage, columns = 1 + max(column.stage for column in self.columns), list(self.columns)
        for column in empty:
            if (new := found[column.name]).kind != "ignore":
                columns[column.position] = replace(new, position=column.position, stage=stage)
        return replace(self, columns=tuple(columns))

    @property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.kind != "ignore"]

    def of_kind(self, *wanted: str) -> list[Column]:
        return [column for column in self.columns if column.kind in wanted]

    def families(self, n_classes: int) -> dict[str, Family[Any]]:
        """Blank families: one for each text column, and one for each other kind."""
        if self.columns[0].width and not self.textbook:
            grams = Grams(min_df=self.grams.min_df, max_features=self.grams.max_features)
            return {"presence": Presence(self.columns, n_classes, grams)}
        families: dict[str, Family[Any]] = {}
        others = defaultdict(list)
        for column in sorted(self.columns, key=lambda column: column.stage):
            if column.kind == "text":
                text = Words if self.textbook else Ngrams
                families[f"text{len(families)}"] = text([column], n_classes, self.grams)
            elif column.kind != "ignore":
                others[column.stage, column.kind].append(column)
        for (stage, kind), columns in sorted(others.items()):
            families[f"{kind}{stage or ''}"] = FAMILIES[kind][not self.textbook](columns, n_classes)
        return families

    def conflict(self, other: "Plan") -> str | None:
        """Why the two plans' statistics cannot be added, in words; None if they can."""
        if self.textbook != other.textbook:
            return "one is a textbook model and the other is not"
        if self.of_kind("text") and self.grams[:3] != other.grams[:3]:
            return "their n-gram or min_df settings differ"
        mine, theirs = self.used, other.used
        if len(mine) == len(theirs) == 1:
            theirs = [replace(theirs[0], name=mine[0].name)] if mine[0].kind == "text" else theirs
        for name in sorted({c.name for c in mine} ^ {c.name for c in theirs})[:1]:
            return f"only one of them uses column {name!r}"
        for a, b in zip(mine, theirs, strict=True):
            if a.name != b.name:
                return f"their columns are in another order, from {a.name!r} on"
            if (a.kind, a.width, a.missing, a.stage) != (b.kind, b.width, b.missing, b.stage):
                both = f"{a.kind} in one and {b.kind} in the other"
                return f"column {a.name!r} is {both if a.kind != b.kind else 'read differently'}"
        return None
