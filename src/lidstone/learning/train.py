"""From rows to a model: plan, count, tune."""

import copy
from dataclasses import replace
from functools import partial

import numpy as np

from lidstone.columns import kinds
from lidstone.columns.labels import positions
from lidstone.columns.lookalikes import warn_of_lookalikes
from lidstone.errors import LidstoneError, notices
from lidstone.families.interactions import Interactions
from lidstone.families.text import Text
from lidstone.learning.corpus import Corpus, Pass, spread
from lidstone.model.model import INTERACTIONS, Model
from lidstone.model.plan import Plan
from lidstone.model.settings import Settings
from lidstone.model.statistics import Statistics
from lidstone.tuning import online, refine, smoothing, tune
from lidstone.tuning.sample import Sample

NO_CLASSES = np.zeros(0)
_FEW_ROWS = 2000  # a sample that is enough to check a plan or to estimate, but not to tune


def train(settings: Settings, corpus: Corpus, like: Model | None = None) -> Model:
    """A new model. With `like`, it takes that model's plan and head, so that the two can merge."""
    if like:
        return _train_like(settings, corpus, like)
    glimpse = corpus.glimpse()
    plan = Plan.infer(settings, glimpse)
    if settings.refine and not plan.of_kind("text") and not plan.columns[0].width:
        raise LidstoneError("refine improves text, and no column is text. Leave it off.")
    tuned = not settings.textbook or settings.alpha == "auto"
    size = sample_rows(settings, plan) if tuned else 0 if corpus.glimpse_is_fair else _FEW_ROWS

    def first_pass(plan: Plan) -> Pass:
        blank = Statistics(NO_CLASSES, plan.families(0))
        seed, whole_rows = settings.random_state, not corpus.glimpse_is_fair
        return _counted(
            corpus, Pass(plan, blank, size, settings.n_jobs, seed, whole_rows=whole_rows)
        )

    done = first_pass(plan)
    if done.sample is not None and not corpus.glimpse_is_fair:
        # The plan was drafted from the first rows. Counting again is only needed if it was wrong.
        glimpse = spread(done.sample.rows)
        second = Plan.infer(settings, glimpse) if done.statistics.rows > len(glimpse) else plan
        if _differs(plan, second):
            plan, done = second, first_pass(second)
    kinds.report(plan.columns, glimpse)
    warn_of_losses(done)
    warn_of_lookalikes(done.statistics.classes, done.statistics.class_weight)
    model = Model(settings, plan, done.statistics, label=corpus.label)
    model.check_decisions()
    _warn_of_alpha(model)
    if tuned and done.sample is not None:
        sample = replace(done.sample, rows=done.sample.rows.aligned(plan.columns))
        retune(model, sample, corpus, choose=True)
    return model


def _warn_of_alpha(model: Model) -> None:
    smoothed = model.plan.textbook or model.plan.of_kind("bernoulli", "poisson", "multinomial")
    if model.settings.alpha not in (1, "auto") and not smoothed:
        notices.warning("alpha has no effect: only the textbook model takes its smoothing from it.")


def sample_rows(settings: Settings, plan: Plan) -> int:
    if settings.refine:
        return refine.MOST_ROWS
    return tune.TEXT_ROWS if plan.used == plan.of_kind("text") else tune.TABLE_ROWS


def _counted(corpus: Corpus, blank: Pass) -> Pass:
    done = corpus.run(blank)
    if not done.statistics.rows:
        cause = (
            "Every label is empty or NaN"
            if done.unlabelled
            else "There are no rows, or every weight is zero"
        )
        raise LidstoneError(f"{cause}: there is nothing to learn from.")
    return done


def warn_of_losses(done: Pass) -> None:
    if done.unlabelled:
        notices.warning(
            f"Skipped {done.unlabelled:,} row{'s' * (done.unlabelled > 1)} without a label."
        )
    for family in done.statistics.families.values():
        if isinstance(family, Text) and family.pruned:
            notices.warning(
                f"Column {family.columns[0].name!r} has over {family.grams.max_features:,} "
                "words and phrases, so the rarest were dropped. max_features raises the limit."
            )


def retune(model: Model, sample: Sample, corpus: Corpus, choose: bool) -> None:
    """Tune on a sample of the corpus. With `choose`, interactions are chosen and counted on it."""
    if model.plan.textbook:
        smoothing.choose_alpha(model, sample)
        return
    held_out = tune.tune(model, sample, partial(_recount, model, corpus) if choose else None)
    if model.settings.refine:
        refine.refine(model, sample, held_out)


def _recount(model: Model, corpus: Corpus, interactions: Interactions) -> Interactions:
    if interactions.rows == model.statistics.rows:
        return interactions
    blank = Statistics(model.classes, {INTERACTIONS: interactions.blank(len(model.classes))})
    counted = corpus.run(Pass(model.plan, blank, 0, model.settings.n_jobs)).statistics
    family = counted.families[INTERACTIONS]
    assert isinstance(family, Interactions)
    family.late = counted.rows < model.statistics.rows
    return family


def _differs(draft: Plan, plan: Plan) -> bool:
    """Whether a column's kind or spelling changed. One whose values the sample missed has not."""
    return any(
        (a.kind, a.spelling) != (b.kind, b.spelling) and b.reason != kinds.EMPTY
        for a, b in zip(draft.columns, plan.columns, strict=True)
    )


def _train_like(settings: Settings, corpus: Corpus, like: Model) -> Model:
    if settings.refine:
        raise LidstoneError("Models trained like another are for merging, which refine rules out.")
    shared = "textbook", "kinds", "ngram_range", "char_ngrams", "min_df", "max_features", "missing"
    kept = {name: getattr(like.settings, name) for name in shared}
    alpha = like.settings.alpha if settings.alpha == 1 else settings.alpha
    settings = replace(settings, **kept, alpha=alpha)
    blank = Statistics(NO_CLASSES, {name: f.blank(0) for name, f in like.counting().items()})
    if isinstance(interactions := blank.families.get(INTERACTIONS), Interactions):
        interactions.late = False
    done = _counted(
        corpus,
        Pass(like.plan, blank, _FEW_ROWS * bool(like.head), settings.n_jobs, settings.random_state),
    )
    warn_of_losses(done)
    model = Model(settings, like.plan, like.statistics, copy.deepcopy(like.head), like.chosen_alpha)
    model.label, model.shard = corpus.label or like.label, True
    model.adopt(done.statistics)
    if model.head and (positions(model.classes, like.classes) < 0).any():
        online.admit_classes(model)
    if done.sample is not None:
        sample = done.sample.over(model.classes)
        model.measured = smoothing.held_out(model, sample).estimate(model.statistics)
    return model
