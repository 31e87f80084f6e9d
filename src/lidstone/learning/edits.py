"""Changes that counts make easy: renaming, joining and dropping classes, fading, moving rows."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from lidstone.columns.label_sets import class_of_all
from lidstone.columns.labels import Labels, positions
from lidstone.corpus.corpus import Corpus
from lidstone.errors import LidstoneError, notices, setting
from lidstone.families.counts import combined
from lidstone.kernels.arrays import Array, Ints
from lidstone.kernels.undo import UndoLog
from lidstone.learning import passes
from lidstone.learning.change import Change
from lidstone.learning.forget import ready_to_subtract, refuse_refined
from lidstone.model.decisions import class_index
from lidstone.model.estimate import Outcomes
from lidstone.model.fingerprints import Fingerprints
from lidstone.model.model import RENEW, Model
from lidstone.model.scorer import require_rows
from lidstone.model.settings import Settings
from lidstone.model.typicality import Usual
from lidstone.tuning import edited, online, window

NOTHING = 0.01  # of a row: a word, category or class that has faded below this is dropped
_MUCH = 0.05  # the share of the rows whose class may change before the estimate no longer holds


def relabel(model: Model, changes: Mapping[Any, Any]) -> Change:
    """`changes` gives a class its new name, or None to drop it. Classes of one name are joined."""
    require_rows(model.statistics)
    if not isinstance(changes, Mapping):
        raise LidstoneError('relabel takes a dict, such as {"old": "new", "gone": None}.')
    names = dict(zip(known := model.all_classes.tolist(), known, strict=True))
    for old, new in changes.items():
        if new != new or (isinstance(new, str) and not new.strip()):
            drop = setting("drop", python="None")
            raise LidstoneError(f"relabel: {old!r} needs a name. To drop it, use {drop}.")
        if isinstance(new, str) and (model.settings.label_separator or "\0") in new:
            raise LidstoneError(f"relabel: {new!r} has the separator of labels in it. Rename it.")
        names[known[class_index(old, model.all_classes, "relabel")]] = new
    classes, places = Labels.of([names[label] for label in model.labels.tolist()])
    if not len(classes):
        raise LidstoneError("relabel would drop every class. Keep at least one.")
    joins = len(classes) < np.count_nonzero(places >= 0)
    if joins:
        refuse_refined(model, "join classes")
        if model.plan.several:
            raise LidstoneError(
                "Labels cannot be joined without their rows, since a row may have both. Join them "
                "in the data, and train again."
            )
    if model.plan.label_matrix:
        raise LidstoneError(
            "A matrix's labels are its columns' positions. Train on lists to name them."
        )
    if model.plan.several:
        classes = np.concatenate([class_of_all(classes), classes])
        places = np.append(0, np.where(places < 0, -1, places + 1)).astype(np.int32)
    settings = model.settings
    if settings.min_sensitivity and settings.positive is None:  # new names may sort the other way
        settings = replace(settings, positive=model.labels.tolist()[-1])
    model = _regrouped(window.summed_up(model), classes, places)
    declared = None if model.declared is None else Labels.of([*names.values()]).classes
    return Change(model.replace(declared=declared, settings=_renamed(settings, known, names)))


def _regrouped(model: Model, classes: Array, places: Ints) -> Model:
    old, kept = model.statistics, places >= 0
    # Of classes that are joined, the largest passes on its bias and what is known of that.
    order = np.argsort(-old.class_weight, kind="stable")
    heirs, firsts = (
        np.full(len(places), -1, np.int32),
        np.unique(places[order], return_index=True)[1],
    )
    heirs[order[firsts]] = places[order[firsts]]
    renamed = model.renumbered(heirs, len(classes)).replace(
        statistics=old.regrouped(classes, places, of_rows=not model.plan.several),
        outcomes=model.outcomes.relabelled(places),
    )
    joined = np.bincount(places + 1)[places + 1] > 1
    changed = float(old.sizes.mix()[joined | ~kept].sum())
    if not changed or not renamed.posterior:
        estimate = model.last_estimate
        mix = np.round(renamed.statistics.sizes.mix(), 3).tolist()
        return renamed.replace(
            last_estimate=estimate._replace(model_mix=mix) if estimate and not changed else None
        )
    prints = (
        model.fingerprints if kept.all() else Fingerprints()
    )  # whose rows they are is not known
    renamed = edited.regrouped(model, renamed.replace(fingerprints=prints, checkpoints=()), places)
    if changed <= _MUCH:
        return renamed
    if model.settings.min_typicality:
        notices.warning("Tune the model before it predicts: its held-out rows had the old classes.")
    return _without_estimate(renamed.replace(usual=Usual()), "classes were joined or dropped")


def _without_estimate(model: Model, cause: str) -> Model:
    head = model.label_head and model.label_head._replace(model_rows=0)
    note = f"There is no estimate, as {cause}. {RENEW}"
    return model.replace(
        last_estimate=None, outcomes=Outcomes.none(), estimate_note=note, label_head=head
    )


def _renamed(settings: Settings, known: list[Any], names: Mapping[Any, Any]) -> Settings:
    """With priors and costs under the new names. Joined priors add, and the highest cost stays."""

    def name(label: Any) -> Any:
        return names[known[class_index(label, np.array(known, object), "relabel")]]

    priors, costs = settings.priors, settings.costs
    if priors is not None and not isinstance(priors, str):
        given = dict(
            priors.items() if isinstance(priors, Mapping) else zip(known, priors, strict=True)
        )
        left, priors = 1 - sum(share for old, share in given.items() if name(old) is None), {}
        for old, share in given.items():
            if name(old) is not None:
                priors[name(old)] = priors.get(name(old), 0) + share / (left or 1)
        if len(priors) == len({*names.values()} - {None}):  # the last joined one that had none
            priors = {label: share / (sum(priors.values()) or 1) for label, share in priors.items()}
    if costs:
        pairs = sorted(costs.items(), key=lambda item: item[1])
        renamed = [(pair, (name(pair[0]), name(pair[1])), cost) for pair, cost in pairs]
        costs = {
            new: cost
            for old, new, cost in renamed
            if None not in new and len({*new}) == len({*old})
        }
    positive = None if settings.positive is None else name(settings.positive)
    return replace(settings, priors=priors or None, costs=costs or None, positive=positive)


def fade(model: Model, factor: float) -> Change:
    """All that was learned so far counts for `factor` as much."""
    if not (isinstance(factor, Real) and 0 < factor <= 1):
        raise LidstoneError(
            f"fade takes a number above 0 and up to 1, such as 0.5, not {factor!r}."
        )
    refuse_refined(model, "fade")
    if factor == 1 or not model.statistics.rows:
        return Change(model)
    if model.posterior and (model.posterior.changed or model.pending):
        model = online.caught_up(model)  # or else steady fading would never let a window close
    counts = model.statistics
    least = NOTHING * next(iter(counts.families.values())).unit
    stays = counts.class_weight * factor >= least
    if not stays[-len(model.labels) :].any():
        raise LidstoneError(f"Fading by {factor:g} would leave nothing. Train a new model instead.")
    if not stays.all():
        model = _regrouped(
            model, counts.classes[stays], positions(counts.classes, counts.classes[stays])
        )
    # Smoothing goes by the effective number of rows (Kish's). One fade leaves that as it is, and
    # steady fading brings it to about twice their weight.
    counts, rows = model.statistics.copy(), model.statistics.rows
    effective = (
        2 * float(counts.class_weight[: 1 if model.plan.several else None].sum()) / counts.rows
    )
    counts.fade(float(factor), least, min(max(effective, factor**2), 1) if model.faded < 1 else 1)
    model = model.replace(
        statistics=counts,
        faded=max(model.faded * factor, 1e-300),
        fingerprints=Fingerprints(),
        checkpoints=(),
    )
    model = edited.faded(model, float(factor), rows)
    return Change(
        _without_estimate(model, "rare words and values faded away")
        if factor < 3 * NOTHING
        else model
    )


def move(model: Model, old: Corpus, new: Corpus) -> Change:
    """The same rows leave the classes of one corpus for those of another.

    A correction is no fair sample, so it leaves the head as it is.
    """
    refuse_refined(model, "move rows")
    model, gone = ready_to_subtract(
        window.summed_up(model), left := passes.count(model, old), "move"
    )
    added = (arrived := passes.count(model, new)).statistics
    if left.unlabelled or arrived.unlabelled:
        raise LidstoneError("Each row needs both its old and its new label. Nothing was changed.")
    gone, before = gone.copy(added.classes), model.statistics.blank(added.classes).class_weight
    before[positions(model.classes, added.classes)] = model.statistics.class_weight
    stays = combined(before + added.class_weight, gone.class_weight, -1) > 0

    def edit(model: Model, undo: UndoLog) -> Model:
        model.statistics.add(added, undo)
        model.statistics.subtract(gone, undo)
        model.statistics.drop_empty()
        return model

    moved = model.for_classes(added.classes[stays]).replace(checkpoints=())
    if gone.rows > _MUCH * model.statistics.rows:
        moved = _without_estimate(moved, "many rows were moved to other classes")
    return Change(moved, edit, gone.rows)
