"""Puts what the diagnostics measured into words: what is wrong, and what to do about it."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from lidstone.insight.layout import brief

Finding = tuple[str, list[str], str]  # kind, columns, message
_MOST = 6  # findings of one kind, and names in one sentence


def findings(
    textbook: bool,
    leaks: pl.DataFrame,
    calibration: dict[str, Any],
    placeholders: pl.DataFrame,
    dependent: pl.DataFrame,
    shapes: pl.DataFrame,
) -> Iterator[Finding]:
    """The gravest first."""
    for name, accuracy, used in leaks.head(_MOST).iter_rows():
        yield "leak", [name], _leak(name, accuracy, used)
    if calibration["overconfident"]:
        yield "overconfidence", [], _overconfidence(calibration, textbook)
    for (value,), group in placeholders.group_by("value", maintain_order=True):
        yield "placeholder", group["column"].to_list(), _placeholder(value, group)
    for group in _groups(dependent)[:_MOST]:
        weights = dict(zip(group["column"], group["weight"], strict=True))
        weights |= zip(group["other"], group["other_weight"], strict=True)
        yield "dependence", list(weights), _dependence(weights, group["dependence"][0], textbook)
    if shapes.height:
        yield "shape", shapes["column"].to_list(), _shape(shapes)


def _leak(name: str, accuracy: float, used: bool) -> str:
    advice = (
        "If it is not known before the label is, train without it: the scores are too good."
        if used
        else "The model ignores it. Keep it that way."
    )
    alone = f"alone, it is right on {accuracy:.1%} of rows"
    return f"{_quoted(name)} gives the label away: {alone}. {advice}"


def _overconfidence(calibration: dict[str, Any], textbook: bool) -> str:
    advice = (
        "Textbook probabilities are too extreme; the default model's are calibrated."
        if textbook
        else "If these rows are typical, update the model with them, then tune it."
    )
    return (
        f"The model is overconfident: it is {calibration['confidence']:.1%} sure on average, and "
        f"right on {calibration['accuracy']:.1%} of rows. {advice}"
    )


def _placeholder(value: float, group: pl.DataFrame) -> str:
    places = [f"{_quoted(name)} ({share:.1%} of rows)" for name, _, share in group.iter_rows()]
    return (
        f"The value {value + 0:g} stands apart from all others in {_listed(places)}. If it means "
        '"not known", empty those cells: the model reads it as a measurement.'
    )


def _dependence(weights: dict[str, float], strength: float, textbook: bool) -> str:
    names, many = _listed(list(map(_quoted, weights))), len(weights) > 2
    weighed = _listed([f"{weight:.2f}" for weight in weights.values()])
    if len(weights) > _MOST:
        weighed = f"from {min(weights.values()):.2f} to {max(weights.values()):.2f}"
    remedy = (
        "The model counts each in full, so their evidence is repeated. Keep one, or use the "
        "default model, which discounts them."
        if textbook
        else f"The model weighs them {weighed}, where 1 is full weight."
    )
    amount = f"{'up to ' * many}{strength:.2f} on a scale of 0 to 1"
    return f"{names} depend on each other within a class ({amount}). {remedy}"


def _shape(shapes: pl.DataFrame) -> str:
    places = [f"{_quoted(name)} ({shape})" for name, _, shape in shapes.iter_rows()]
    return (
        f"A Gaussian fits badly in {_listed(places)}. The kind 'histogram', which the default "
        "model uses, fits any shape."
    )


def _groups(pairs: pl.DataFrame) -> list[pl.DataFrame]:
    """The pairs, split into sets that share no column."""
    sets: dict[str, set[str]] = {}
    for a, b, *_ in pairs.iter_rows():
        joined = sets.get(a, {a}) | sets.get(b, {b})
        sets |= dict.fromkeys(joined, joined)
    group = pl.Series([min(sets[name]) for name in pairs["column"]], dtype=pl.String)
    return pairs.with_columns(group=group).partition_by("group", maintain_order=True)


def _quoted(name: str) -> str:
    return f"'{brief(name)}'"


def _listed(items: Sequence[str]) -> str:
    if len(items) > _MOST + 1:
        items = [*items[:_MOST], f"{len(items) - _MOST} more"]
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last
