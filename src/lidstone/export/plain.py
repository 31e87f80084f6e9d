"""The plain form of a model: how to read its cells, what they add to the scores, how to decide."""

from typing import Any, NamedTuple

import numpy as np

from lidstone.columns.cells import MISSING, declared_values, is_date
from lidstone.columns.column import Cells, Column
from lidstone.columns.labels import positions
from lidstone.columns.numbers import COMMA
from lidstone.errors import LidstoneError, setting
from lidstone.families.formulas import Formula, KnownValues
from lidstone.kernels.arrays import Floats
from lidstone.model.decider import Rule
from lidstone.model.decisions import UNSURE
from lidstone.model.model import Model

_IMPOSSIBLE = -1e30  # stands in for the logarithm of a prior of 0


class Input(NamedTuple):
    """A column that the model uses."""

    name: str
    cells: Cells
    missing_words: list[str]  # in lower case
    missing_numbers: list[float]
    categories: list[str]
    # For an empty number: the first of these columns that has one gives intercept + slope × it.
    surrogates: list[tuple[str, float, float]]
    dates: bool  # which are read as days since 1970
    decimal_comma: bool
    percent: bool  # whether its cells had the sign, so that a bare 20 is likely a mistake
    decimals: bool  # whether a number that has passed through float32 is rounded to 7 digits
    boolean: bool


class PlainModel(NamedTuple):
    labels: list[Any]
    outputs: list[tuple[Any, int]]  # every class, and its place in `labels`: -1 if it has no rows
    inputs: list[Input]
    intercept: Floats
    formulas: list[Formula]
    rule: Rule

    def of_kind[F](self, kind: type[F]) -> list[F]:
        return [formula for formula in self.formulas if isinstance(formula, kind)]

    @property
    def answers(self) -> list[Any]:
        """For a column of one type: the labels, or if a row may be unsure, their text and that."""
        if self.rule.least or self.rule.scales is not None:
            return [*map(label_text, self.labels), UNSURE]
        return self.labels

    def require_table(self, suffix: str) -> None:
        for one in self.inputs:
            if one.cells == "text":
                raise LidstoneError(
                    f"Column {one.name!r} is text, which cannot be exported to {suffix}. Export to "
                    f".py or .mjs, or train with {setting('kinds', {one.name: 'ignore'})}."
                )


def label_text(label: Any) -> str:
    return str(label).lower() if isinstance(label, bool) else str(label)


def plain(model: Model) -> PlainModel:
    model.plan.require_one_label("Exporting")
    if model.plan.encoder:
        raise LidstoneError("A model with an encoder cannot be exported. Train one without.")
    if model.settings.min_typicality:
        raise LidstoneError(f"{setting('min_typicality')} cannot be exported. Set it to 0.")
    known: KnownValues = {
        column.name: counts[0][1:]
        for family in model.statistics.primary.values()
        for slot, column in enumerate(family.columns)
        if column.cells == "categories" and (counts := family.cell_counts(slot))
    }
    intercept = np.maximum(model.scorer.intercept(), _IMPOSSIBLE)
    formulas = model.scorer.formulas(known)
    inputs = [_input(model, column, known) for column in _columns(model)]
    outputs = zip(
        model.all_classes.tolist(),
        positions(model.all_classes, model.classes).tolist(),
        strict=True,
    )
    return PlainModel(
        model.classes.tolist(), list(outputs), inputs, intercept, formulas, model.decider().rule()
    )


def _columns(model: Model) -> list[Column]:
    """A matrix stands for a column for each of its features."""
    if not model.plan.is_matrix:
        return model.plan.used
    (family,), matrix = model.statistics.families.values(), model.plan.columns[0]
    return [
        Column(family.name_of(j), matrix.kind, missing=matrix.missing) for j in range(family.width)
    ]


def _input(model: Model, column: Column, known: KnownValues) -> Input:
    numeric, names = column.cells in ("numbers", "flags"), model.plan.columns
    words = {word.lower() for word in column.missing} | (MISSING if numeric else {"", "?"})
    numbers = (
        declared_values(column.missing, column.spelling).tolist()
        if numeric and column.missing
        else []
    )
    surrogates = model.head.missing.surrogates.get(column.name, ())
    return Input(
        column.name,
        column.cells,
        sorted(words),
        [number for number in numbers if np.isfinite(number)],
        list(known.get(column.name, ())),
        [(names[at].name, float(a), float(b)) for at, a, b in surrogates],
        dates=numeric and is_date(column.spelling),
        decimal_comma=column.spelling.startswith(COMMA),
        percent=column.spelling.endswith("%"),
        decimals=column.kind == "histogram" and not column.format_1,
        boolean=column.dtype == "Boolean" or set(known.get(column.name, "?")) <= {"true", "false"},
    )
