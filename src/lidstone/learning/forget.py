"""Changes that take rows which the model has learned: forgetting them, and tuning on them."""

from dataclasses import replace
from itertools import compress

import numpy as np

from lidstone.corpus.corpus import Corpus
from lidstone.corpus.counting import Counting
from lidstone.corpus.sample import Sample
from lidstone.errors import LidstoneError, notices, setting
from lidstone.families.counts import exceeds
from lidstone.families.interactions import Interactions
from lidstone.kernels.undo import NO_UNDO, UndoLog
from lidstone.learning import checkpoints, heads, passes
from lidstone.learning.change import Change
from lidstone.model.fingerprints import Fingerprints
from lidstone.model.model import Model
from lidstone.model.statistics import CORRELATED, INTERACTIONS, Statistics
from lidstone.tuning import online, window
from lidstone.tuning.characters import with_characters
from lidstone.tuning.constants import MOST_LEARNING, WINDOW


def forget(model: Model, corpus: Corpus) -> Change:
    refuse_refined(model, "forget")
    model = window.summed_up(model)
    done = passes.count(model, corpus)
    model, gone = ready_to_subtract(model, done, "forget")
    if done.fingerprints:
        model = model.replace(suggested=model.suggested.without(done.fingerprints))

    def edit(model: Model, undo: UndoLog) -> Model:
        model.statistics.subtract(gone, undo)
        model.statistics.drop_empty()
        return model

    left = model.statistics.sizes_without(gone)
    stay = left.class_weight > 0
    if not (model.posterior and done.fingerprints and left.rows):
        prints = model.fingerprints.plus(done.fingerprints or Fingerprints(), -1)
        blank = {
            "fingerprints": prints if left.rows else Fingerprints(),
            "checkpoints": (),
            "label_window": (),
        }
        return Change(model.for_classes(model.classes[stay]).replace(**blank), edit, gone.rows)
    old = model.posterior
    model = model.replace(fingerprints=model.fingerprints.plus(done.fingerprints, -1))
    if earlier := checkpoints.restored(model, done.fingerprints, left):
        model = earlier
        if not (earlier.posterior and earlier.posterior.changed):
            return Change(model.for_classes(model.classes[stay]), edit, gone.rows)
    else:
        model = model.replace(posterior=old._replace(changed=old.changed + gone.rows // 2))
    if stay.all() and gone.rows * WINDOW < left.rows:
        return Change(online.caught_up(model) if window.is_full(model) else model, edit, gone.rows)
    model = edit(
        model.for_classes(model.classes[stay]).replace(statistics=model.statistics.copy()), NO_UNDO
    )
    return Change(online.caught_up(model), None, gone.rows)


def ready_to_subtract(model: Model, done: Counting, verb: str) -> tuple[Model, Statistics]:
    """The model and the rows' counts, without the families that cannot give those up."""
    if model.faded < 1 and not done.weighted and not _learned_since_fading(model, done):
        raise LidstoneError(
            f"Cannot {verb} these rows at full weight: the model may have faded since it learned "
            f"them. Give what each weighs now with {setting('weight', python='sample_weight')}: 1 "
            f"if it came after the last fade, and {model.faded:g} if before the first. "
            "Nothing was changed."
        )
    _require_learned(model, done, verb, "Pass rows exactly as they were learned.")
    return _without_young_crosses(*_without_late_correlations(model, done.statistics))


def _learned_since_fading(model: Model, done: Counting) -> bool:
    """Fading clears the fingerprints. A textbook model has none."""
    return bool(done.fingerprints and model.fingerprints.covers(done.fingerprints))


def _without_late_correlations(model: Model, gone: Statistics) -> tuple[Model, Statistics]:
    """If they began after these rows were learned, they cannot give them up."""
    ours, theirs = model.statistics.correlated, gone.correlated
    if not (ours and theirs and ours.inexact and ours.short_of(theirs)):
        return model, gone
    notices.warning("The numbers are no longer weighed together. Tuning on all rows restores that.")
    model = model.with_terms(model.statistics.without_families(CORRELATED), MOST_LEARNING)
    return online.caught_up(model), gone.without_families(CORRELATED)


def _without_young_crosses(model: Model, gone: Statistics) -> tuple[Model, Statistics]:
    """Crosses that began after these rows cannot give them up. That would spoil young ones."""
    ours, theirs = model.statistics.interactions, gone.interactions
    if not (ours and theirs and (ours.short_of(theirs) & ours.late).any()):
        return model, gone
    seen = np.add.reduceat(ours.counts.sum(axis=1), ours.starts[:-1])
    foreign = np.minimum(ours.class_weight.sum() - seen, gone.class_weight.sum())  # at most
    kept = ~ours.late | (5 * foreign < seen)
    if kept.all():
        return model, gone
    crosses = list(compress(ours.crosses, kept))
    model = model.replace(plan=replace(model.plan, candidates=False))

    def reduced(statistics: Statistics, family: Interactions) -> Statistics:
        others = {name: f for name, f in statistics.families.items() if name != INTERACTIONS}
        return statistics.with_families(
            others | ({INTERACTIONS: family.with_crosses(crosses)} if crosses else {})
        )

    return model.with_terms(reduced(model.statistics, ours), MOST_LEARNING), reduced(gone, theirs)


def retune(model: Model, corpus: Corpus) -> Change:
    if model.statistics.twinned:
        notices.warning(
            "Tuning drops what the model learned from unlabelled rows, as these rows had a part in "
            f"their labels. To keep it, train again with {setting('unlabelled')}."
        )
    model = window.summed_up(model).without_twins()
    done = passes.count(model, corpus, heads.sample_rows(model.settings, model.plan))
    if done.sample is None:
        raise LidstoneError("There are no labelled rows to tune on.")
    _require_learned(model, done, "tune on", "Update the model with new rows first.")
    # Given all of its rows, interactions can be counted afresh, and so chosen afresh.
    has_all = done.statistics.rows == model.statistics.rows
    choose = has_all and not model.shard
    if choose and model.statistics.correlated:
        model = model.with_terms(model.statistics.without_families(CORRELATED), MOST_LEARNING)
    if has_all and done.fingerprints:
        model = model.replace(fingerprints=done.fingerprints)
    model = model.replace(corrections={})
    if choose:
        model = _with_characters(model, done.sample, corpus)
    return Change(heads.tuned(model, done.sample, corpus, choose))


def _with_characters(model: Model, sample: Sample, corpus: Corpus) -> Model:
    """Counted again, if one of its texts now gains by runs of characters."""
    plan = with_characters(model.plan, model.settings, sample, model.statistics.rows)
    if plan is model.plan:
        return model
    blank = Statistics(model.classes, plan.families(len(model.classes)))
    counts = corpus.run(Counting(model.settings, plan, blank)).statistics
    return model.with_terms(counts, MOST_LEARNING).replace(plan=plan)


def _require_learned(model: Model, done: Counting, verb: str, remedy: str) -> None:
    lacking = model.statistics.subtraction_error(done.statistics)
    if model.plan.several and not lacking:
        left = model.statistics.sizes_without(done.statistics).class_weight
        lacking = "these rows with so few labels" if exceeds(left[1:], left[:1]).any() else None
    if lacking:
        where = "" if model.plan.several else " under that label"
        raise LidstoneError(
            f"Cannot {verb} these rows: the model has not learned {lacking}{where}. "
            f"{remedy} Nothing was changed."
        )


def refuse_refined(model: Model, verb: str) -> None:
    if model.refined:
        raise LidstoneError(
            f"Cannot {verb} with a refined model: the refinement is not made of counts. Drop it "
            f"first, with {setting('drop_refinement', python='set_params(refine=False)')}."
        )
