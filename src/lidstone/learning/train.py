"""From rows to a model: plan, count, tune."""

from dataclasses import replace
from functools import partial

import numpy as np

from lidstone.columns import inference
from lidstone.columns.lookalikes import warn_of_lists, warn_of_lookalikes
from lidstone.columns.rows import Rows
from lidstone.corpus.corpus import Corpus, InMemory, spread
from lidstone.corpus.counting import Counting
from lidstone.corpus.sample import Sample
from lidstone.errors import LidstoneError, notices, setting
from lidstone.families.text.corrections import ngram_sets
from lidstone.learning import review
from lidstone.learning.heads import sample_rows, tuned
from lidstone.learning.passes import recount, require_rows, warn_of_losses
from lidstone.learning.shards import train_like
from lidstone.model.fingerprints import Fingerprints
from lidstone.model.head import Head
from lidstone.model.model import Model
from lidstone.model.plan import Plan
from lidstone.model.settings import Settings
from lidstone.model.statistics import INTERACTIONS, NO_CLASSES, Statistics
from lidstone.model.suggested import Suggested
from lidstone.tuning.candidates import with_candidates
from lidstone.tuning.characters import with_characters
from lidstone.tuning.constants import CHECK_ROWS


def train(
    settings: Settings,
    corpus: Corpus,
    like: Model | None = None,
    unlabelled: Corpus | None = None,
    suggested: Suggested | None = None,
) -> Model:
    """A new model. With `like`, it takes that model's plan and head, so that the two can merge.

    It also learns from the rows of `unlabelled` that have no label.
    """
    for name, given in {
        "like": like,
        "textbook": settings.textbook,
        "refine": settings.refine,
    }.items():
        if unlabelled and given:
            raise LidstoneError(
                f"{setting('unlabelled')} is for a default model that is tuned on its own rows. "
                f"Leave out {setting(name)}."
            )
    if like:
        return train_like(settings, corpus, like)
    preview, streamed = corpus.preview(), not corpus.preview_is_random
    plan = Plan.infer(settings, preview, corpus.sets)
    for name, asked in {
        "textbook": settings.textbook,
        "refine": settings.refine,
        "unlabelled": unlabelled,
    }.items():
        if asked:
            plan.require_one_label(setting(name))
    if settings.refine and not ngram_sets(plan.families(0)):
        raise LidstoneError("refine improves text, and no column is text. Leave it off.")
    tuning = not settings.textbook or settings.alpha == "auto"
    size = sample_rows(settings, plan) if tuning else CHECK_ROWS * streamed

    def first_pass(plan: Plan) -> Counting:
        blank, prints = (
            Statistics(NO_CLASSES, plan.families(0)),
            None if plan.textbook else Fingerprints(),
        )
        whole_rows = streamed or plan.used != list(plan.columns)
        return require_rows(
            corpus.run(Counting(settings, plan, blank, size, whole_rows, fingerprints=prints))
        )

    fitted = partial(_fitted, settings, corpus, unlabelled, suggested or Suggested())
    done = first_pass(plan)
    if done.sample is not None and streamed:
        # The plan was drafted from the first rows. Counting again is only needed if it was wrong.
        drafted, preview = len(preview), _with_copies(done.sample)
        if done.statistics.rows > drafted and _differs(
            plan, whole := Plan.infer(settings, preview, corpus.sets)
        ):
            plan, done = whole, first_pass(whole)
    if (
        done.sample
        and (second := review.without_giveaways(plan, settings, done.sample)) is not plan
    ):
        plan, done = second, first_pass(second)
    if (
        done.sample
        and (second := with_characters(plan, settings, done.sample, done.statistics.rows))
        is not plan
    ):
        plan, done = second, first_pass(second)
    model = fitted(plan, done) if plan.used else None
    estimate = model and model.estimate
    accuracy = (
        estimate.accuracy if estimate else 1.0 if model else done.statistics.sizes.mix().max()
    )
    if (
        done.sample
        and (second := review.with_useful_codes(plan, done.sample, accuracy)) is not plan
    ):
        plan, done = second, first_pass(second)
        model = fitted(plan, done)
    if model is None:
        raise review.no_columns(plan)
    if corpus.sets and corpus.sets.matrix:
        model = model.declaring(corpus.sets.classes)
    elif isinstance(corpus, InMemory) and len(named := corpus.batch.labels.classes) > len(
        model.classes
    ):
        model = model.declaring(
            named
        )  # some have only rows of weight 0, and scikit-learn keeps them
    inference.report(plan.columns, preview)
    if unlabelled is corpus:  # they were not skipped
        done.unlabelled = 0
    warn_of_losses(done)
    warn_of_lookalikes(model.labels, model.label_weight)
    warn_of_lists(model.labels)
    model.check_decisions()
    smoothed = plan.textbook or any(f.uses_alpha for f in model.statistics.families.values())
    if settings.alpha not in (1, "auto") and not smoothed:
        notices.warning("alpha has no effect: only the textbook model takes its smoothing from it.")
    if model.posterior and not model.posterior.taught:
        # These rows could not tune the head, so the counts will have to, once more have come.
        return _with_all_candidates(model, corpus)
    return model


def _with_copies(sample: Sample) -> Rows:
    """Some of the sample's rows, each as often as it came, which kinds are inferred from."""
    ends = np.cumsum(sample.copies)
    size = int(min(ends[-1], 5000))
    return spread(sample.rows[np.searchsorted(ends, (np.arange(size) + 0.5) * ends[-1] / size)])


def _fitted(
    settings: Settings,
    corpus: Corpus,
    unlabelled: Corpus | None,
    suggested: Suggested,
    plan: Plan,
    done: Counting,
) -> Model:
    statistics, prints = done.statistics, done.fingerprints or Fingerprints()
    model = Model(
        settings,
        plan,
        statistics,
        Head.default(statistics),
        label=corpus.label,
        groups=corpus.groups if done.sample and done.sample.named else None,
        fingerprints=prints,
        suggested=suggested,
    )
    # A target is judged once there are held-out rows.
    model.with_settings(
        min_precision=0.0, min_sensitivity=0.0, min_typicality=0.0
    ).check_decisions()
    if done.sample is None or (plan.textbook and settings.alpha != "auto"):
        return model
    return tuned(
        model,
        replace(done.sample, rows=done.sample.rows.aligned(plan.columns)),
        corpus,
        choose=True,
        unlabelled=unlabelled,
    )


def _with_all_candidates(model: Model, corpus: Corpus) -> Model:
    model = with_candidates(model)
    if not (crosses := model.statistics.interactions):
        return model
    families = model.statistics.families | {
        INTERACTIONS: recount(model, corpus, crosses.blank(len(model.classes)))
    }
    return model.replace(statistics=model.statistics.with_families(families))


def _differs(draft: Plan, plan: Plan) -> bool:
    """Whether a column's kind or spelling changed. One whose values the sample missed has not."""
    return any(
        (a.kind, a.spelling) != (b.kind, b.spelling) and b.reason != inference.EMPTY
        for a, b in zip(draft.columns, plan.columns, strict=True)
    )
