"""Exact explanations: a row's log-odds, taken apart into a baseline and each item's evidence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from lidstone.columns.pieces import map_pieces
from lidstone.columns.rows import Rows
from lidstone.errors import LidstoneError, require_count, setting
from lidstone.families.scorer import Contrast
from lidstone.insight.naming import item_names, word_columns
from lidstone.insight.strongest import strongest
from lidstone.kernels.arrays import Floats2, Ints2, Longs, offsets_of
from lidstone.model import decisions
from lidstone.model.decider import Decider
from lidstone.model.model import Model

BASELINE, OTHER = "(baseline)", "(other)"
_LINES = pl.Schema({"column": pl.String(), "value": pl.String(), "evidence": pl.Float64()})


def explain(
    model: Model, rows: Rows, top: int | None = None, against: Any = None, toward: Any = None
) -> pl.DataFrame:
    """Lines of row, label, against, column, value and evidence. `NaiveBayes.explain` has more."""
    return _explain(model, rows, top, against, toward)


def compare(model: Model, rows: Rows, pairs: Ints2, top: int | None = None) -> pl.DataFrame:
    """The same lines for class pairs[0, row] against pairs[1, row], whatever is predicted."""
    return _explain(model, rows, top, given=pairs)


def reasons(model: Model, rows: Rows, top: int) -> pl.Series:
    """For each row, its strongest evidence for the prediction: "prize (+2.1); age=61 (+0.4)"."""
    lines = _explain(model, rows, top, supporting=True)
    amount = pl.col("evidence").round_sig_figs(2).cast(pl.String)
    reason = pl.format("{} (+{})", item_names(word_columns(model.plan)), amount)
    by_row = lines.group_by("row", maintain_order=True).agg(reasons=reason.drop_nulls())
    return by_row["reasons"].list.join("; ")


def joined(explanations: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The explanations of consecutive batches as one, with rows numbered throughout."""
    starts = offsets_of(np.array([lines["row"].n_unique() for lines in explanations]))
    shifted = zip(explanations, starts.tolist(), strict=False)
    return pl.concat(lines.with_columns(pl.col("row") + start) for lines, start in shifted)


def _explain(
    model: Model,
    rows: Rows,
    top: int | None,
    against: Any = None,
    toward: Any = None,
    given: Ints2 | None = None,
    supporting: bool = False,
) -> pl.DataFrame:
    if top is not None:
        require_count("top", top)
    kept, rival = named_classes(model, toward, against)
    rows = rows.aligned(model.plan.columns)
    model.warn_of_drift(rows)
    model.statistics.prepare(rows, model.settings.n_jobs)
    origins = np.arange(len(rows))
    if several := model.plan.several and model.label_scorer:
        origins, labels = _labels_to_explain(model, rows, rival, only_best=supporting)
        rows, given, baseline = rows[origins], np.stack([labels, labels]), several.baselines()
    else:
        baseline = model.scorer.intercept()
    # An unsure row is explained by the class that it leans to.
    choose = model.with_settings(min_confidence=0.0, min_precision=0.0).decider()
    pairs = np.empty((2, len(rows)), np.int32) if given is None else given

    def work(piece: Rows, part: slice) -> pl.DataFrame:
        if given is None:
            scores = model.scorer.scores(piece, baseline)
            pairs[:, part] = _contenders(scores, choose, kept, rival)
        first, second = contenders = np.ascontiguousarray(pairs[:, part], np.int32)
        if several:
            parts, head_start = several.contrast(piece, first), baseline[first]
        else:
            parts = model.scorer.contrast(piece, contenders)
            head_start = baseline[first] - baseline[second]
        owners, chosen, rest = strongest(parts, len(piece), top, supporting)
        lines = [_named(BASELINE, head_start), _described(parts, chosen)]
        lines.append(_named(OTHER, rest[rest != 0]))
        row = np.concatenate([np.arange(len(piece)), owners, np.flatnonzero(rest)]) + part.start
        return pl.concat(lines).with_columns(row=row)[np.argsort(row, kind="stable")]

    floats = len(baseline) * (4 if several else 1) + len(model.plan.columns)
    pieces = map_pieces(work, rows, floats, model.settings.n_jobs)
    lines = pl.concat([pl.DataFrame(schema={**_LINES, "row": pl.Int64}), *pieces])
    classes, row = pl.Series(model.labels.tolist()), lines["row"].to_numpy()
    label, other = (classes.gather(side[row]) for side in pairs)
    other = other.clear(len(other)) if several else other
    return lines.select(
        pl.Series("row", origins[row]), label.alias("label"), other.alias("against"), *_LINES
    )


def named_classes(model: Model, toward: Any, against: Any) -> tuple[int | None, int | None]:
    """Their places. With several labels, either names the one to explain, which comes second."""
    kept, rival = (
        None if label is None else decisions.class_index(label, model.labels, name)
        for label, name in ((toward, "toward"), (against, "against"))
    )
    if kept is not None and rival is not None and (kept == rival or model.plan.several):
        problem = "each name the label to explain" if model.plan.several else "name the same class"
        raise LidstoneError(
            f"{setting('toward')} and {setting('against')} {problem}. Leave one out."
        )
    return (None, kept) if model.plan.several and rival is None else (kept, rival)


def _labels_to_explain(
    model: Model, rows: Rows, wanted: int | None, only_best: bool
) -> tuple[Longs, Longs]:
    """Rows and labels: the one that is wanted, or those that a row is given, or its likeliest."""
    if wanted is not None:
        return np.arange(len(rows)), np.full(len(rows), wanted)
    proba = model.label_scorer.map_scores(rows, decisions.probabilities)
    said = proba >= model.thresholds
    best = (proba + said).argmax(axis=1)
    said &= not only_best
    said[np.arange(len(rows)), best] = True
    at, labels = np.nonzero(said)
    order = np.lexsort((-proba[at, labels], at))
    return at[order], labels[order]


def _contenders(scores: Floats2, choose: Decider, kept: int | None, rival: int | None) -> Ints2:
    """The kept or else the predicted class, and the rival or else the strongest other class."""
    if kept is None:
        first = choose(decisions.probabilities(scores.copy()))
    else:
        first = np.full(len(scores), kept, np.int32)
    others = np.maximum(scores, -np.finfo(float).max)  # an impossible class still outranks -inf
    others[np.arange(len(scores)), first] = -np.inf
    second = decisions.likeliest(others)
    if rival is not None:
        second[first != rival] = rival
    return np.stack([first, second])


def _named(name: str, evidence: Any) -> pl.DataFrame:
    lines = pl.DataFrame({"evidence": evidence})
    return lines.select(column=pl.lit(name), value=pl.lit(None, pl.String), evidence="evidence")


def _described(parts: list[Contrast], items: Longs) -> pl.DataFrame:
    """The lines of these items, in their order. Spelling is the slow step, so only they are."""
    starts = offsets_of(np.array([len(part.evidence) for part in parts], int))
    homes = np.searchsorted(starts, items, "right") - 1
    frames = [pl.DataFrame(schema=_LINES)]
    for home in np.flatnonzero(np.bincount(homes)):
        own = items[homes == home] - starts[home]
        cells = (*parts[home].describe(own), parts[home].evidence[own])
        frames.append(pl.DataFrame(dict(zip(_LINES, cells, strict=True)), _LINES))
    places = np.empty_like(items)
    places[np.argsort(homes.astype(np.uint16), kind="stable")] = np.arange(len(items))
    return pl.concat(frames)[places]
