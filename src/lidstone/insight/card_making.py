"""Makes a points card from a model's rows, and judges it by cross-validation."""

from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from lidstone.columns.column import Column
from lidstone.columns.pieces import rows_from
from lidstone.corpus.corpus import Corpus
from lidstone.corpus.sample import Sample
from lidstone.errors import LidstoneError, setting
from lidstone.insight.auc import auc
from lidstone.insight.bands import Cells, plain_columns
from lidstone.insight.card import Card
from lidstone.insight.examined import Examined, examine
from lidstone.insight.points import Points, fit_points, regression
from lidstone.kernels.arrays import Array, Floats
from lidstone.model import targets
from lidstone.model.label_scorer import sigmoid
from lidstone.model.leave_out import has_learned
from lidstone.model.model import Model

_FOLDS = 10
_FEWEST = 5  # groups of each class
_BY_CHANCE = 0.02  # the share of new rows that may equal learned ones


def make_card(model: Model, corpus: Corpus, columns: int = 6, bands: int = 4) -> Card:
    """`NaiveBayes.card` has more."""
    usable, positive = _usable_columns(model, columns, bands), model.decider().positive
    examined = examine(model, corpus, "make a card from")
    sample = examined.sample
    y, groups = (sample.y == positive).astype(np.int64), sample.group_numbers
    weights = sample.importance() * sample.n_groups / len(sample)  # a group counts as one row
    folds = _folds(sample)
    with rows_from(0, sample.numbers):
        table = [Cells.of(sample.rows, column) for column in usable]
    points = fit_points(table, y, weights, columns, bands)
    if not points.columns:
        raise LidstoneError("No column tells the classes apart in these rows. Add rows or columns.")
    held_out = np.empty(len(y))
    for fold in np.unique(folds):
        rest = np.flatnonzero(folds != fold)
        trial = fit_points([c.take(rest) for c in table], y[rest], weights[rest], columns, bands)
        held_out[folds == fold] = trial.odds(trial.totals(table)[folds == fold])
    wanted, totals = model.settings.min_sensitivity, points.totals(table)
    whole = ", groups held out whole" * (sample.n_groups < len(sample))
    note = f"cross-validation of columns, cuts and points{whole}"
    prior = float(model.prior()[positive])
    lines = [
        (one.column.name, name, int(worth))
        for one in points.columns
        for name, worth in zip(one.names(), one.worth, strict=False)
    ]
    return Card(
        positive=model.labels.tolist()[positive],
        prior=prior,
        rows=round(sample.copies.sum()),
        bands=pl.DataFrame(lines, ["column", "band", "points"], orient="row"),
        risks=_risks(points, totals, held_out, y, weights, prior),
        estimate=auc(held_out, y == 1, weights, groups) | {"note": note},
        model_estimate=_model_estimate(model, examined, positive),
        referral=_referral(wanted, points, totals, held_out, y == 1, weights, groups)
        if wanted
        else None,
        _points=points,
        _columns=model.plan.columns,
    )


def _usable_columns(model: Model, columns: int, bands: int) -> list[Column]:
    for name, value, least in (("columns", columns, 1), ("bands", bands, 2)):
        if not (isinstance(value, Integral) and value >= least):
            raise LidstoneError(f"{name} must be a whole number from {least} up, not {value!r}.")
    model.plan.require_one_label("A card")
    if len(model.classes) != 2:
        raise LidstoneError(
            f"A card is for two classes, and the model has {len(model.classes):,}. "
            "Train it on one class against the rest."
        )
    if not (usable := plain_columns(model)):
        raise LidstoneError(
            "A card needs columns of numbers or categories, and the model has none. "
            f"Train it on a table, or name such columns with {setting('kinds')}."
        )
    return usable


def _folds(sample: Sample) -> Array:
    folds = sample.folds(_FOLDS)
    for k, label in enumerate(sample.classes.tolist()):
        own = (sample.y == k) & (sample.weights > 0)
        count = len(np.unique(sample.group_numbers[own]))
        if count < _FEWEST or not np.ptp(folds[own]):
            raise LidstoneError(
                f"Class {label!r} has too few rows or groups for a card: {count}. Add more."
            )
    return folds


def _risks(
    points: Points, totals: Array, held_out: Floats, y: Array, weights: Floats, prior: float
) -> pl.DataFrame:
    """Flattened as far as held-out rows show the procedure to be too sure of itself."""
    slope = min(regression(held_out[None], y, weights, 1.0, 1.0)[0][0], 1.0)
    every = np.arange(int(sum(one.worth.max() for one in points.columns)) + 1)
    odds = slope * points.odds(every)
    odds += regression(odds[totals][None], y, weights, 1.0, 1e9)[0][1]  # back to the rows' rate
    rate = np.average(y, weights=weights)
    with np.errstate(divide="ignore"):  # a prior may be 0
        odds += np.log(prior / rate) - np.log((1 - prior) / (1 - rate))
    return pl.DataFrame({"total": every, "risk": sigmoid(odds)})


def _referral(
    wanted: float,
    points: Points,
    totals: Array,
    held_out: Floats,
    sought: Array,
    weights: Floats,
    groups: Array,
) -> dict[str, Any]:
    """Each fold has a card of its own, so the cut is found in log-odds and brought back to points.

    Totals come in steps, and the card must also meet the target on the rows that it was made from.
    """
    fair, own = (
        targets.for_sensitivity(wanted, scores, sought, weights, groups).cut
        for scores in (held_out, totals.astype(float))
    )
    total = 0
    if fair is not None and own is not None:
        total = min(int(np.ceil(own)), int((points.odds(np.arange(totals.max())) < fair).sum()))
        total -= bool(total and points.odds(total - 0.5) > fair)
    referred = (held_out >= points.odds(total - 0.5)) | (total == 0)
    return {
        "target": wanted,
        "total": total,
        "promised": fair is not None and own is not None,
        "sensitivity": float(np.average(referred[sought], weights=weights[sought])),
        "specificity": float(np.average(~referred[~sought], weights=weights[~sought])),
    }


def _model_estimate(model: Model, examined: Examined, positive: int) -> dict[str, Any] | None:
    """From new rows if these are; else from the model's own held-out rows, or by leaving out.

    Leaving out comes last, since the head was fitted to those rows, which flatters it a little.
    """
    sample, kept = examined.sample, model.outcomes.take(model.outcomes.weight > 0)
    if not (examined.learned or _partly_learned(model, sample)):
        note = "the same rows, which are new to it"
    # Groups that the model was not told of may have been split when it held rows out.
    elif (
        model.estimate
        and len(np.unique(kept.y)) == 2
        and (model.groups is not None or not sample.named)
    ):
        odds, note = targets.log_odds(kept, positive), "rows held out of its counts and its tuning"
        return auc(odds, kept.y == positive, kept.weight.astype(float), kept.group) | {"note": note}
    elif examined.learned and (
        sample.n_groups == len(sample) or sample.copies.sum() >= model.statistics.rows
    ):
        note = "the same rows, left out of its counts but not of any tuning"
    else:
        return None
    odds = examined.log_proba[:, positive] - examined.log_proba[:, 1 - positive]
    return auc(odds, sample.y == positive, sample.importance(), sample.groups) | {"note": note}


def _partly_learned(model: Model, sample: Sample) -> bool:
    if not len(model.fingerprints.keys):  # as in a textbook model
        return has_learned(model.statistics, sample.batch(), model.settings.n_jobs)
    checked, times = model.fingerprints.look_up(sample.fingerprints)
    known = times > 0
    if sample.named:
        known |= model.fingerprints.look_up(sample.groups, of_groups=True)[1] > 0
    return bool(known.sum() > _BY_CHANCE * checked.sum())
