"""Changes the kind of a column whose first few values misled, and keeps what was counted of it."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from lidstone.columns import inference
from lidstone.columns.cells import parse
from lidstone.columns.column import Column
from lidstone.columns.frames import FrameRows
from lidstone.columns.numbers import POINT
from lidstone.columns.series import as_text
from lidstone.corpus.corpus import Corpus
from lidstone.errors import CellError
from lidstone.families.family import Family
from lidstone.families.kinds import cells_by_kind
from lidstone.kernels.arrays import Floats2
from lidstone.model.model import Model
from lidstone.model.statistics import CORRELATED, INTERACTIONS, UNLABELLED
from lidstone.tuning import window
from lidstone.tuning.constants import MOST_LEARNING

_SETTLED = 200  # rows, after which only a column that has had no values can change
_FEW_NUMBERS = 20

Cells = tuple[list[Any], Floats2]  # as `Family.cell_counts` gives them


def replanned(model: Model, corpus: Corpus) -> Model:
    """The model, with each unsettled column of the kind that its old and new cells suggest."""
    plan, statistics = model.plan, model.statistics
    young = statistics.rows < _SETTLED and not (model.shard or plan.text_like)
    if not (young or plan.unsettled) or not isinstance(rows := corpus.preview(), FrameRows):
        return model
    counted = {
        column.name: cells
        for family in statistics.primary.values()
        for slot, column in enumerate(family.columns if young else ())
        if (cells := family.cell_counts(slot))
    }
    empty: Cells = [None], statistics.class_weight[None]
    counted |= {c.name: empty for c in plan.columns if c.reason == inference.EMPTY}
    given = plan.given_kinds(model.settings)
    stage, columns = 1 + max(column.stage for column in plan.columns), list(plan.columns)
    for old in plan.columns:
        if old.name in counted.keys() - given and old.name in rows.frame:
            new = _inferred(model, old, counted[old.name], rows.series(old.name))
            if new and new.kind != old.kind:
                kept = {
                    name: getattr(old, name)
                    for name in ("name", "position", "named", "informative_missing", "format_1")
                }
                columns[old.position] = replace(new, stage=stage, **kept)
    if all(a is b for a, b in zip(columns, plan.columns, strict=True)) or all(
        c.kind == "ignore" for c in columns
    ):
        return model
    plan = replace(plan, columns=tuple(columns), candidates=False)
    families = plan.families(len(model.classes))
    for name, family in families.items():
        if name in statistics.families and family.columns == statistics.families[name].columns:
            families[name] = statistics.families[name]
        else:
            _fill(family, [counted[column.name] for column in family.columns])
            family.class_weight, family.rows = statistics.sizes
    for name in (CORRELATED, INTERACTIONS):
        if (own := statistics.families.get(name)) and set(own.columns) <= set(plan.columns):
            families[name] = own
    twinned = [n for n in statistics.twinned if families.get(n) is statistics.families[n]]
    families = {UNLABELLED + n: statistics.families[UNLABELLED + n] for n in twinned} | families
    model = window.summed_up(model).with_terms(statistics.with_families(families), MOST_LEARNING)
    return model.replace(
        plan=plan, head=model.head._replace(missing=model.head.missing._replace(surrogates={}))
    )


def _inferred(model: Model, column: Column, cells: Cells, new: pl.Series) -> Column | None:
    values, counts = cells
    if column.cells == "numbers" and new.dtype.is_numeric():
        return None
    if len(values) > 1:
        if (
            column.spelling != POINT
            or column.dtype not in ("String", "Int64", "Float64")
            or new.dtype.is_nested()
        ):
            return None
        repeats = np.rint(counts[1:].sum(axis=1) / counts.sum() * model.statistics.rows).astype(int)
        old = np.repeat(np.array(_as_strings(values)[1:], object), repeats).tolist()
        new = pl.Series(new.name, old + as_text(new).to_list(), pl.String)
    frame = pl.DataFrame([new, pl.Series(f"{new.name} ", np.zeros(len(new)))])  # so it is not alone
    found = inference.infer(
        FrameRows(frame), model.plan.textbook, {}, column.missing, cells_by_kind()
    )[0]
    if found.cells == "numbers" and not _all_numbers(new, found):
        # A word among many different numbers is a slip, which counting refuses.
        if column.cells == "numbers" and new.n_unique() > _FEW_NUMBERS:
            return None
        return replace(found, kind="categorical", cells="categories", dtype="String")
    return None if found.reason == inference.EMPTY else found


def _all_numbers(series: pl.Series, column: Column) -> bool:
    try:
        parse(series, column.spelling, column.missing)
    except CellError:
        return False
    return True


def _as_strings(values: list[Any]) -> list[str | None]:
    return [v if v is None or isinstance(v, str) else repr(v).removesuffix(".0") for v in values]


def _fill(family: Family[Any], columns: list[Cells]) -> None:
    """Count weighted rows that have, in each column, exactly the counted cells."""
    for k in range(len(family.class_weight)):
        ends = [np.cumsum(counts[:, k]) for _, counts in columns]
        cuts = np.unique(np.round(np.concatenate([[0.0], *ends]) / ends[0][-1], 12)) * ends[0][-1]
        middles, frame = (cuts[1:] + cuts[:-1]) / 2, {}
        for column, (values, _), own in zip(family.columns, columns, ends, strict=True):
            at = np.searchsorted(own, middles).clip(max=len(own) - 1)
            frame[column.name] = pl.Series(_as_strings(values), dtype=pl.String).gather(at)
        rows = FrameRows(pl.DataFrame(frame))
        if any(
            column.spelling != POINT and len(cells[0]) > 1 and not isinstance(cells[0][1], str)
            for column, cells in zip(family.columns, columns, strict=True)
        ):
            rows = FrameRows.of_parsed(
                {name: cells.cast(pl.Float64) for name, cells in frame.items()}
            )
        family.count(family.read(rows), np.full(len(middles), k, np.int32), np.diff(cuts))
