"""Which families count which columns. Statistics under one plan add and subtract."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lidstone.columns import inference
from lidstone.columns.batch import Batch
from lidstone.columns.column import Column
from lidstone.columns.label_sets import LabelSets
from lidstone.columns.rows import Rows
from lidstone.errors import LidstoneError, setting
from lidstone.families.family import Family
from lidstone.families.kinds import KINDS, cells_by_kind
from lidstone.families.text.gaps import NgramSetWithGaps
from lidstone.families.text.labelled import LabelledFeatures, LabelledNgrams
from lidstone.families.text.ngram_set import FeatureSet
from lidstone.families.vectors.encoded import Encoded
from lidstone.model.settings import Settings
from lidstone.text.encoder import EncoderId
from lidstone.text.lexicon import Grams

_WORDS = 0.2  # of their usual weight before tuning, beside an encoder, which few rows teach better


@dataclass(frozen=True)
class Plan:
    textbook: bool
    columns: tuple[Column, ...]
    grams: Grams
    candidates: bool = False  # whether crosses are counted that have not earned a weight
    encoder: EncoderId | None = None
    several: bool = False  # whether a row has any number of labels. The first class has all rows
    label_matrix: bool = False  # whether those came as a 0/1 matrix, as answers then do
    label_columns: tuple[str, ...] = ()  # that matrix's, if it was a table with names

    @classmethod
    def infer(cls, settings: Settings, sample: Rows, sets: LabelSets | None = None) -> Plan:
        missing = [str(value) for value in settings.missing]
        columns = inference.infer(
            sample,
            settings.textbook,
            settings.kinds or {},
            missing,
            cells_by_kind(),
            sets is not None,
        )
        if settings.informative_missing and not settings.textbook:
            # A lone text that is empty has no evidence, which the bias allows for.
            lone = sum(column.kind != "ignore" for column in columns) == 1
            columns = [
                replace(c, informative_missing=not (lone and c.kind == "text")) for c in columns
            ]
        if settings.encoder and settings.textbook:
            raise LidstoneError(
                f"{setting('encoder')} is for the default model. Leave out {setting('textbook')}."
            )
        if settings.encoder and not any(column.cells == "text" for column in columns):
            raise LidstoneError(
                f"{setting('encoder')} reads text, and no column is text. Leave it out, or name "
                f"the column of text with {setting('kinds')}."
            )
        encoder = EncoderId.of(settings.encoder) if settings.encoder else None
        plan = cls(bool(settings.textbook), tuple(columns), settings.grams, encoder=encoder)
        if sets is None:
            return plan
        return replace(plan, several=True, label_matrix=sets.matrix, label_columns=sets.columns)

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached properties, to which another thread may add during pickling."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def unsettled(self) -> bool:
        """Whether a column has had no values yet, so that its kind is still to be inferred."""
        return any(column.reason == inference.EMPTY for column in self.columns)

    @cached_property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.kind != "ignore"]

    @cached_property
    def texts(self) -> list[Column]:
        return [column for column in self.columns if column.cells == "text"]

    @cached_property
    def crossable(self) -> list[Column]:
        """The columns among which interactions are sought."""
        return [column for column in self.used if KINDS[column.kind].crossed]

    @cached_property
    def is_matrix(self) -> bool:
        """Whether the input is one matrix, such as a sparse one of word counts."""
        return self.columns[0].is_matrix

    @cached_property
    def is_sparse(self) -> bool:
        """Whether it is a matrix of counts, rather than of vectors."""
        return self.is_matrix and self.columns[0].cells != "vector"

    @cached_property
    def is_tokens(self) -> bool:
        """Whether the input is just a list of tokens for each row."""
        return [column.kind for column in self.columns] == ["tokens"]

    @cached_property
    def text_like(self) -> bool:
        """Whether all evidence is from words, or from a matrix or vectors that stand for them."""
        return self.is_matrix or all(column.cells in ("text", "vector") for column in self.used)

    def check_labels(self, batch: Batch) -> None:
        if batch.sets is not None and not self.several:
            raise LidstoneError(
                "These rows have lists of labels, and the model gives each row one class. Give one "
                "label for each row, or train a new model on lists."
            )

    def require_one_label(self, job: str) -> None:
        if self.several:
            raise LidstoneError(
                f"{job} is for a model with one class to a row, not several labels."
            )

    def given_kinds(self, settings: Settings) -> set[str]:
        """The columns whose kinds the user named."""
        names = [column.name for column in self.columns]
        return {inference.name_of(key, names) for key in settings.kinds or {}}

    def grams_of(self, column: Column) -> Grams:
        return self.grams._replace(characters=self.grams.characters or column.characters)

    def families(self, n_classes: int) -> dict[str, Family[Any]]:
        """Blank families: one for each column of texts or vectors, and one for each other kind."""
        if self.is_sparse and not self.textbook:
            grams = Grams(min_df=self.grams.min_df, max_features=self.grams.max_features)
            return {
                "presence": (LabelledFeatures if self.several else FeatureSet)(
                    self.columns, n_classes, grams
                )
            }
        by_kind = defaultdict(list)
        for column in self.used:
            by_kind[column.stage, column.kind].append(column)
        texts: list[Family[Any]] = []
        vectors: list[Family[Any]] = []
        others = {}
        for (stage, name), columns in sorted(by_kind.items()):
            make = KINDS[name].textbook if self.textbook else KINDS[name].default
            if KINDS[name].cells == "text":
                for column in columns:
                    family = NgramSetWithGaps if column.informative_missing else make
                    family = LabelledNgrams if self.several else family
                    texts.append(family([column], n_classes, self.grams_of(column)))
                    if self.encoder and not column.is_code:
                        vectors.append(Encoded([column], n_classes, self.encoder))
                        share, views = 1 if self.several else _WORDS, texts[-1].views
                        texts[-1].views = [v._replace(default=share * v.default) for v in views]
            elif KINDS[name].cells == "vector":
                vectors += [make([column], n_classes) for column in columns]
            else:
                others[f"{name}{stage or ''}"] = make(columns, n_classes)
        named = {f"text{j}": family for j, family in enumerate(texts)}
        return named | {f"vector{j}": family for j, family in enumerate(vectors)} | others

    def conflict(self, other: Plan) -> str | None:
        """Why the two plans' statistics cannot be added, in words; None if they can."""
        if self.textbook != other.textbook:
            return "one is a textbook model and the other is not"
        if self.several != other.several:
            return "one gives a row several labels and the other does not"
        if self.label_matrix != other.label_matrix:
            return "one learned its labels from a matrix and the other from lists"
        if self.label_columns and other.label_columns not in ((), self.label_columns):
            return "their tables of labels have other columns, or another order"
        if self.texts and self.grams != other.grams._replace(max_features=self.grams.max_features):
            return "their n-gram, stop word or min_df settings differ"
        if (self.encoder and self.encoder.sha256) != (other.encoder and other.encoder.sha256):
            return "their encoders differ"
        mine, theirs = self.used, other.used
        if len(mine) == len(theirs) == 1:
            theirs = [replace(theirs[0], name=mine[0].name)] if mine[0].kind == "text" else theirs
        for name in sorted({c.name for c in mine} ^ {c.name for c in theirs})[:1]:
            return f"only one of them uses column {name!r}"
        for a, b in zip(mine, theirs, strict=True):
            if a.name != b.name:
                return f"their columns are in another order, from {a.name!r} on"
            if _reading(a) != _reading(b):
                both = f"{a.kind} in one and {b.kind} in the other"
                return f"column {a.name!r} is {both if a.kind != b.kind else 'read differently'}"
        return None


def _reading(column: Column) -> tuple[object, ...]:
    """What two columns must share for their counts to add."""
    gaps = column.cells == "text" and column.informative_missing
    return (
        column.kind,
        column.width,
        column.size,
        column.missing,
        column.stage,
        column.is_code,
        gaps,
    )
