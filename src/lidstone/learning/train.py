"""From rows to a model: plan, count, tune."""

from dataclasses import replace
from functools import partial

from lidstone.columns import inference
from lidstone.columns.labels import positions
from lidstone.columns.lookalikes import warn_of_lookalikes
from lidstone.corpus.corpus import Corpus, spread
from lidstone.corpus.counting import Counting
from lidstone.corpus.sample import Sample
from lidstone.errors import LidstoneError, notices
from lidstone.evaluation.held_out import HeldOut
from lidstone.families.interactions import Interactions
from lidstone.model.head import Head
from lidstone.model.model import Model
from lidstone.model.plan import Plan
from lidstone.model.settings import Settings
from lidstone.model.statistics import INTERACTIONS, NO_CLASSES, Statistics
from lidstone.tuning import online, refine, smoothing, tune
from lidstone.tuning.constants import CHECK_ROWS, REFINE_ROWS, TABLE_ROWS, TEXT_ROWS


def train(settings: Settings, corpus: Corpus, like: Model | None = None) -> Model:
    """A new model. With `like`, it takes that model's plan and head, so that the two can merge."""
    if like:
        return _train_like(settings, corpus, like)
    preview, streamed = corpus.preview(), not corpus.preview_is_random
    plan = Plan.infer(settings, preview)
    if settings.refine and not plan.texts and not plan.is_matrix:
        raise LidstoneError("refine improves text, and no column is text. Leave it off.")
    tuning = not settings.textbook or settings.alpha == "auto"
    size = sample_rows(settings, plan) if tuning else CHECK_ROWS * streamed

    def first_pass(plan: Plan) -> Counting:
        blank = Statistics(NO_CLASSES, plan.families(0))
        return _require_rows(corpus.run(Counting(settings, plan, blank, size, streamed)))

    done = first_pass(plan)
    if done.sample is not None and streamed:
        # The plan was drafted from the first rows. Counting again is only needed if it was wrong.
        preview = spread(done.sample.rows)
        second = Plan.infer(settings, preview) if done.statistics.rows > len(preview) else plan
        if _differs(plan, second):
            plan, done = second, first_pass(second)
    statistics = done.statistics
    inference.report(plan.columns, preview)
    _warn_of_losses(done)
    warn_of_lookalikes(statistics.classes, statistics.class_weight)
    model = Model(settings, plan, statistics, Head.default(statistics), label=corpus.label)
    model.check_decisions()
    smoothed = plan.textbook or any(family.uses_alpha for family in statistics.families.values())
    if settings.alpha not in (1, "auto") and not smoothed:
        notices.warning("alpha has no effect: only the textbook model takes its smoothing from it.")
    if not tuning or done.sample is None:
        return model
    sample = replace(done.sample, rows=done.sample.rows.aligned(plan.columns))
    return tuned(model, sample, corpus, choose=True)


def count(model: Model, corpus: Corpus, sample_size: int = 0) -> Counting:
    """Count rows apart from the model, under its plan."""
    blank = model.statistics.blank(model.classes)
    done = corpus.run(Counting(model.settings, model.plan, blank, sample_size))
    _warn_of_losses(done)
    return done


def sample_rows(settings: Settings, plan: Plan) -> int:
    return REFINE_ROWS if settings.refine else TEXT_ROWS if plan.used == plan.texts else TABLE_ROWS


def tuned(model: Model, sample: Sample, corpus: Corpus, choose: bool) -> Model:
    """Tune on a sample of the corpus. With `choose`, interactions are chosen and counted on it."""
    if model.plan.textbook:
        return smoothing.choose_alpha(model, sample)
    model, held_out = tune.tune(model, sample, partial(_recount, model, corpus) if choose else None)
    return refine.refine(model, sample, held_out) if model.settings.refine else model


def _require_rows(done: Counting) -> Counting:
    if not done.statistics.rows:
        cause = (
            "Every label is empty or NaN"
            if done.unlabelled
            else "There are no rows, or every weight is zero"
        )
        raise LidstoneError(f"{cause}: there is nothing to learn from.")
    return done


def _warn_of_losses(done: Counting) -> None:
    done.warn_of_unlabelled()
    for family in done.statistics.families.values():
        if warning := family.lost_counts():
            notices.warning(warning)


def _recount(model: Model, corpus: Corpus, interactions: Interactions) -> Interactions:
    """Interactions that were counted on the sample, counted on the whole corpus."""
    if interactions.rows == model.statistics.rows:
        return interactions
    blank = Statistics(model.classes, {INTERACTIONS: interactions.blank(len(model.classes))})
    whole = corpus.run(Counting(model.settings, model.plan, blank)).statistics.interactions
    assert whole
    whole.late = whole.rows < model.statistics.rows
    return whole


def _differs(draft: Plan, plan: Plan) -> bool:
    """Whether a column's kind or spelling changed. One whose values the sample missed has not."""
    return any(
        (a.kind, a.spelling) != (b.kind, b.spelling) and b.reason != inference.EMPTY
        for a, b in zip(draft.columns, plan.columns, strict=True)
    )


def _train_like(settings: Settings, corpus: Corpus, like: Model) -> Model:
    if settings.refine:
        raise LidstoneError("Models trained like another are for merging, which refine rules out.")
    shared = "textbook", "kinds", "ngram_range", "char_ngrams", "min_df", "max_features", "missing"
    kept = {name: getattr(like.settings, name) for name in shared}
    alpha = like.settings.alpha if settings.alpha == 1 else settings.alpha
    settings, blank = replace(settings, **kept, alpha=alpha), like.statistics.blank(NO_CLASSES)
    if blank.interactions:
        blank.interactions.late = False
    size = CHECK_ROWS * bool(like.posterior)
    done = _require_rows(corpus.run(Counting(settings, like.plan, blank, size)))
    _warn_of_losses(done)
    statistics, label = done.statistics, corpus.label or like.label
    renumbered = like.for_classes(statistics.classes)
    head, posterior = renumbered.head, renumbered.posterior
    model = Model(settings, like.plan, statistics, head, posterior, label=label, shard=True)
    if posterior and (positions(model.classes, like.classes) < 0).any():
        model = online.admit_classes(model)
    if done.sample is None:
        return model
    held_out = HeldOut.of(model, done.sample.for_classes(model.classes))
    return model.replace(last_estimate=held_out.estimate(statistics.sizes))
