"""Reviews a plan once the labels are known: columns that give them away, and codes that help."""

import re
from dataclasses import replace

import numpy as np

from lidstone.columns import cells, inference
from lidstone.columns.column import CODE_RUNS, Column
from lidstone.columns.frames import FrameRows
from lidstone.corpus.sample import Sample
from lidstone.errors import LidstoneError, setting
from lidstone.families.family import LeftOut
from lidstone.families.text.bag_of_words import BagOfWords
from lidstone.kernels.arrays import Floats, Ints
from lidstone.model.plan import Plan
from lidstone.model.settings import Settings

_GIVEAWAY = (
    "it only counts or dates the rows, which are sorted by label, so it gives the label away"
)
_CHANGES = 20  # of class, that rows in no order must have for their absence to tell
_GAIN = 0.1  # in accuracy. A code that adds less is likelier to spell out the label than to help


def no_columns(plan: Plan) -> LidstoneError:
    reasons = (f"{c.name!r}: {c.reason or 'it is set to be ignored'}" for c in plan.columns[:5])
    return LidstoneError(
        f"No column can be learned from ({'; '.join(reasons)}). "
        f"To use one, set its kind with {setting('kinds')}."
    )


def without_giveaways(plan: Plan, settings: Settings, sample: Sample) -> Plan:
    """The plan without counters and dates along which the classes come one after another."""
    given = plan.given_kinds(settings)
    suspects = [
        c for c in plan.used if c.cells == "numbers" and c.name not in given and not c.is_matrix
    ]
    if len(sample) < 2 * _CHANGES or not suspects:
        return plan
    found, order = [], np.argsort(sample.numbers)
    values = sample.rows.aligned(plan.columns).numbers(suspects)[order]
    y, few = sample.y[order], values[:: max(len(values) // 64, 1)]
    dates = [cells.is_date(column.spelling) for column in suspects]
    is_sorted = _in_runs(y)
    for j in np.flatnonzero((few == np.rint(few)).all(axis=0) | dates | is_sorted):
        counts = _only_orders(values[:, j], dates[j])
        counts = counts and _in_runs(y[np.argsort(values[:, j], kind="stable")])
        if counts or (is_sorted and _drifts(values[:, j], y)):
            found.append(suspects[j])
    if not found or len(found) == len(plan.used):
        return plan
    ignored = {c.name: replace(c, kind="ignore", cells="nothing", reason=_GIVEAWAY) for c in found}
    return replace(plan, columns=tuple(ignored.get(c.name, c) for c in plan.columns))


def _in_runs(y: Ints) -> bool:
    """Whether the class changes far less often than between rows in no order."""
    sizes = np.bincount(y)
    changes = len(y) - (sizes**2).sum() / len(y)
    enough = changes >= _CHANGES + 2 * len(sizes)
    return bool(enough and np.count_nonzero(np.diff(y)) - len(sizes) < 0.1 * changes)


def _drifts(values: Floats, y: Ints) -> bool:
    """Whether a column follows the rows' order within each class, yet is not sorted."""
    steps, places = np.diff(values), np.arange(len(y), dtype=float)
    if not (np.isfinite(steps).all() and 0.01 < np.mean(steps < 0) < 0.99):
        return False
    a, b = (x - (np.bincount(y, x) / np.maximum(np.bincount(y), 1))[y] for x in (values, places))
    return bool(abs(a @ b) > 0.9 * np.linalg.norm(a) * np.linalg.norm(b))


def _only_orders(values: Floats, is_date: bool) -> bool:
    """Whether a column rises or falls with the rows, or takes each step of a scale just once."""
    steps = np.diff(values)
    steady = min(np.mean(steps < 0), np.mean(steps > 0)) < 0.01
    if not (steady or len(np.unique(values[:64])) == min(len(values), 64)):
        return False
    gaps = np.diff(np.sort(values))
    if steady:  # a measurement that the file was sorted by has ties, of uneven sizes
        ties = np.unique(values, return_counts=True)[1]
        return bool(is_date or (gaps > 0).all() or (len(ties) > 5 and np.ptp(ties[1:-1]) == 0))
    # Among so many values so close, a measurement would repeat.
    return bool((gaps > 0).all() and np.ptp(values) / gaps.min() < len(values) ** 2 / 20)


def with_useful_codes(plan: Plan, sample: Sample, accuracy: float) -> Plan:
    """The plan, reading by its characters each seeming identifier that beats this accuracy well."""
    if plan.textbook or not isinstance(sample.rows, FrameRows) or accuracy > 1 - _GAIN:
        return plan
    columns = list(plan.columns)
    for old in plan.columns:
        is_code = old.reason == inference.IDENTIFIER and old.dtype == "String"
        if is_code and not inference.ID_NAME.search(old.name):
            text = replace(old, kind="text", cells="text", reason="", characters=CODE_RUNS)
            if _accuracy(plan, text, sample) > accuracy + _GAIN and not _is_serial(old, sample):
                columns[old.position] = text
    return plan if tuple(columns) == plan.columns else replace(plan, columns=tuple(columns))


def _is_serial(column: Column, sample: Sample) -> bool:
    """Whether the codes are one stem and a number, as "P0001" is, in rows sorted by label."""
    assert isinstance(sample.rows, FrameRows)
    codes = sample.rows.frame[column.name].to_list()
    return len({re.sub(r"\d", "", code or "") for code in codes}) == 1 and _in_runs(
        sample.y[np.argsort(sample.numbers)]
    )


def _accuracy(plan: Plan, column: Column, sample: Sample) -> float:
    """Of the textbook model on this column alone, by leave-one-out."""
    assert isinstance(sample.rows, FrameRows)
    family, weights = (
        BagOfWords([column], len(sample.classes), plan.grams_of(column)),
        np.ones(len(sample)),
    )
    family.count(data := family.read(sample.rows), sample.y, weights)
    scores = family.evidence(data, 0.1, LeftOut(sample.y, weights))[:, :, 0]
    return float(np.mean((scores + np.log(family.class_weight + 1e-9)).argmax(axis=1) == sample.y))
