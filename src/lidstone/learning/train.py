"""From rows to a model: plan, count, tune."""

from dataclasses import replace
from functools import partial

import numpy as np

from lidstone.columns import inference
from lidstone.columns.labels import positions
from lidstone.columns.lookalikes import warn_of_lookalikes
from lidstone.columns.rows import Rows
from lidstone.corpus.corpus import Corpus, spread
from lidstone.corpus.counting import Counting
from lidstone.corpus.sample import Sample
from lidstone.errors import LidstoneError, notices, setting
from lidstone.evaluation.held_out import HeldOut, measured
from lidstone.families.interactions import Interactions
from lidstone.grouping.groups import grouped, renumbered
from lidstone.learning import review
from lidstone.model.decisions import joint
from lidstone.model.estimate import Outcomes
from lidstone.model.fingerprints import Fingerprints
from lidstone.model.head import Head
from lidstone.model.model import Model
from lidstone.model.plan import Plan
from lidstone.model.posterior import Posterior
from lidstone.model.settings import Settings
from lidstone.model.statistics import INTERACTIONS, NO_CLASSES, Statistics
from lidstone.tuning import online, refine, smoothing, tune
from lidstone.tuning.candidates import with_candidates
from lidstone.tuning.constants import (
    ALPHA_ROWS,
    CHECK_ROWS,
    LATER,
    POOL_ROWS,
    REFINE_CELLS,
    REFINE_ROWS,
    TABLE_ROWS,
)
from lidstone.tuning.search import Recount
from lidstone.tuning.sizes import sample_size, tuning_size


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
        blank, prints = (
            Statistics(NO_CLASSES, plan.families(0)),
            None if plan.textbook else Fingerprints(),
        )
        whole_rows = streamed or plan.used != list(plan.columns)
        return _require_rows(
            corpus.run(Counting(settings, plan, blank, size, whole_rows, fingerprints=prints))
        )

    done = first_pass(plan)
    if done.sample is not None and streamed:
        # The plan was drafted from the first rows. Counting again is only needed if it was wrong.
        drafted, preview = len(preview), _with_copies(done.sample)
        if done.statistics.rows > drafted and _differs(
            plan, whole := Plan.infer(settings, preview)
        ):
            plan, done = whole, first_pass(whole)
    if (
        done.sample
        and (second := review.without_giveaways(plan, settings, done.sample)) is not plan
    ):
        plan, done = second, first_pass(second)
    model = _fitted(settings, plan, done, corpus) if plan.used else None
    estimate = model and model.estimate
    accuracy = (
        estimate.accuracy if estimate else 1.0 if model else done.statistics.sizes.mix().max()
    )
    if (
        done.sample
        and (second := review.with_useful_codes(plan, done.sample, accuracy)) is not plan
    ):
        plan, done = second, first_pass(second)
        model = _fitted(settings, plan, done, corpus)
    if model is None:
        raise review.no_columns(plan)
    inference.report(plan.columns, preview)
    _warn_of_losses(done)
    warn_of_lookalikes(model.classes, model.statistics.class_weight)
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


def _fitted(settings: Settings, plan: Plan, done: Counting, corpus: Corpus) -> Model:
    statistics, prints = done.statistics, done.fingerprints or Fingerprints()
    model = Model(
        settings,
        plan,
        statistics,
        Head.default(statistics),
        label=corpus.label,
        fingerprints=prints,
    )
    model.check_decisions()
    if done.sample is None or (plan.textbook and settings.alpha != "auto"):
        return model
    return tuned(
        model,
        replace(done.sample, rows=done.sample.rows.aligned(plan.columns)),
        corpus,
        choose=True,
    )


def _with_all_candidates(model: Model, corpus: Corpus) -> Model:
    model = with_candidates(model)
    if not (crosses := model.statistics.interactions):
        return model
    families = model.statistics.families | {
        INTERACTIONS: _recount(model, corpus, crosses.blank(len(model.classes)))
    }
    return model.replace(statistics=model.statistics.with_families(families))


def count(model: Model, corpus: Corpus, sample_size: int = 0) -> Counting:
    """Count rows apart from the model, under its plan."""
    blank, prints = (
        model.statistics.blank(model.classes),
        Fingerprints() if sample_size or model.posterior else None,
    )
    done = corpus.run(Counting(model.settings, model.plan, blank, sample_size, fingerprints=prints))
    _warn_of_losses(done)
    return done


def sample_rows(settings: Settings, plan: Plan) -> int:
    return REFINE_ROWS if settings.refine else POOL_ROWS if plan.only_text else TABLE_ROWS


def tuned(model: Model, pool: Sample, corpus: Corpus, choose: bool) -> Model:
    """Tune on a sample of the corpus. With `choose`, interactions are chosen and counted on it."""
    pool, n_jobs, textbook = (
        pool.for_classes(model.classes),
        model.settings.n_jobs,
        model.plan.textbook,
    )
    size = min(tuning_size(model, pool), ALPHA_ROWS if textbook else TABLE_ROWS)
    sample, counted, note = grouped(pool, model.plan, size, model.statistics.rows, n_jobs)
    sample = renumbered(sample, model.plan)
    if sample.named and sample.n_groups < 2:
        raise LidstoneError(
            f"All rows are in one group, so none can be held out. Leave out {setting('groups')}."
        )
    if note and not sample.named:
        notices.warning(f"{note} To name the groups yourself, use {setting('groups')}.")
    if choose:
        model = model.replace(plan=replace(model.plan, candidates=False))
    if counted is None:
        model, held_out = _tune(model, sample, partial(_recount, model, corpus) if choose else None)
    else:
        part, held_out = _tune(
            _on(model, counted), sample, (lambda crosses: crosses) if choose else None
        )
        model = _with_head_of(model, part, corpus if choose else None)
    if held_out:
        model = measured(model, held_out).replace(estimate_note=note)
    if model.settings.refine:
        most = min(REFINE_ROWS, REFINE_CELLS // len(model.classes))
        model = refine.refine(
            model, grouped(pool, model.plan, most, model.statistics.rows, n_jobs).sample, held_out
        )
    return (
        _with_later_estimate(model, pool if model.plan.only_text else sample, choose)
        if sample.ordered and held_out
        else model
    )


def _tune(model: Model, sample: Sample, recount: Recount | None) -> tuple[Model, HeldOut | None]:
    if not model.plan.textbook:
        return tune.tune(model, sample, recount)
    model = smoothing.choose_alpha(model, sample)
    return model, HeldOut.of(model, sample)


def _on(model: Model, sample: Sample) -> Model:
    """The model as if it had learned only these rows. Some of its classes may be empty."""
    statistics = model.statistics.of_batch(sample.batch(), model.settings.n_jobs)
    return model.replace(statistics=statistics, corrections={})


def _with_head_of(model: Model, part: Model, corpus: Corpus | None) -> Model:
    """With the head that was tuned on a part of its rows. Given a corpus, with its crosses too."""
    statistics, families = model.statistics, dict(model.statistics.families)
    if (
        corpus
        and families.pop(INTERACTIONS, None) is not part.statistics.interactions
        and part.statistics.interactions
    ):
        families[INTERACTIONS] = _recount(model, corpus, part.statistics.interactions)
    posterior = part.posterior and part.posterior._replace(
        taught=statistics.rows, class_weight=statistics.class_weight
    )
    return part.replace(statistics=statistics.with_families(families), posterior=posterior)


def _with_later_estimate(model: Model, sample: Sample, choose: bool) -> Model:
    """The estimate from the latest rows, as scored by a model that was tuned on earlier ones."""
    times = sample.times
    if sample.named:  # a group comes when its first row does
        firsts = np.full(sample.n_groups, np.inf)
        np.minimum.at(firsts, sample.group_numbers, times)
        times = firsts[sample.group_numbers]
    later = times >= max(
        np.quantile(times, 1 - LATER, method="higher"), np.nextafter(times.min(), np.inf)
    )
    earlier = sample.take(np.flatnonzero(~later))
    if not later.any() or len(np.unique(earlier.y)) < 2:
        note = (
            "There is no estimate, as all rows have one time, or the earlier ones one class. "
            f"Leave out {setting('order')}, or add rows."
        )
        return model.replace(last_estimate=None, outcomes=Outcomes.none(), estimate_note=note)
    test, past = sample.take(np.flatnonzero(later)), _on(model, earlier)
    if not sample.named:
        earlier = grouped(earlier, model.plan, len(earlier), 0, model.settings.n_jobs).sample
    past = _tune(past, earlier, (lambda crosses: crosses) if choose else None)[0].with_settings(
        priors=None
    )
    scores = np.maximum(past.scorer.map_scores(test.rows, joint), -1e30)
    model = measured(model, HeldOut(test.groups, test.y, test.importance(), scores))
    return model.replace(
        estimate_note="The estimate is from the latest rows, as judged by earlier ones."
    )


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
    whole.late[:] = whole.rows < model.statistics.rows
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
    shared = (
        "textbook",
        "kinds",
        "ngram_range",
        "char_ngrams",
        "min_df",
        "max_features",
        "missing",
        "informative_missing",
    )
    kept = {name: getattr(like.settings, name) for name in shared}
    alpha = like.settings.alpha if settings.alpha == 1 else settings.alpha
    like = with_candidates(like, now=True)
    settings, blank = replace(settings, **kept, alpha=alpha), like.statistics.blank(NO_CLASSES)
    size = CHECK_ROWS * bool(like.posterior)
    done = _require_rows(
        corpus.run(
            Counting(
                settings, like.plan, blank, size, fingerprints=Fingerprints() if size else None
            )
        )
    )
    _warn_of_losses(done)
    statistics, prints = done.statistics, done.fingerprints or Fingerprints()
    renumbered, label = like.for_classes(statistics.classes), corpus.label or like.label
    model = Model(
        settings,
        like.plan,
        statistics,
        renumbered.head,
        renumbered.posterior,
        label=label,
        shard=True,
        fingerprints=prints,
    )
    if done.sample is None:
        return model
    assert model.posterior
    # Its head still stands for the other model's rows. Merging weighs that against the whole.
    old = model.posterior
    posterior = Posterior.start(
        old.free, old.earlier, old.taught, old.class_weight, statistics.rows
    )
    model = model.replace(posterior=posterior)
    if (positions(model.classes, like.classes) < 0).any():
        model = online.caught_up(model)
    size, sample = min(size, sample_size(model)), done.sample.for_classes(model.classes)
    sample = grouped(sample, model.plan, size, statistics.rows, settings.n_jobs).sample
    return measured(model, HeldOut.of(model, sample))
