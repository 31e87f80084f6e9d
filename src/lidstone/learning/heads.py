"""Gives counts a head and an estimate, from a sample in which groups are held out whole."""

from dataclasses import replace
from functools import partial

import numpy as np

from lidstone.columns.remembered import RememberedRows
from lidstone.corpus.corpus import Corpus
from lidstone.corpus.sample import Sample
from lidstone.errors import notices, setting
from lidstone.evaluation.held_out import (
    FEW_SHOTS,
    PICKED,
    HeldOut,
    are_few_shots,
    measured,
    without_estimate,
)
from lidstone.grouping.groups import grouped, renumbered
from lidstone.learning import labels
from lidstone.learning.passes import recount
from lidstone.learning.unlabelled import Pool, self_taught, with_unlabelled
from lidstone.model.decisions import joint
from lidstone.model.estimate import Outcomes
from lidstone.model.model import Model
from lidstone.model.plan import Plan
from lidstone.model.settings import Settings
from lidstone.model.statistics import CORRELATED, INTERACTIONS
from lidstone.model.typicality import Usual
from lidstone.tuning import refine, smoothing, tune
from lidstone.tuning.constants import (
    ALPHA_ROWS,
    LATER,
    MOST_LEARNING,
    POOL_ROWS,
    REFINE_CELLS,
    REFINE_ROWS,
    TABLE_ROWS,
)
from lidstone.tuning.correlated import helpful_correlations
from lidstone.tuning.search import Recount
from lidstone.tuning.sizes import tuning_size
from lidstone.tuning.usual import held_out_signs


def sample_rows(settings: Settings, plan: Plan) -> int:
    return REFINE_ROWS if settings.refine else POOL_ROWS if plan.text_like else TABLE_ROWS


def tuned(
    model: Model, pool: Sample, corpus: Corpus, choose: bool, unlabelled: Corpus | None = None
) -> Model:
    """Tune on a sample of the corpus. With `choose`, interactions are chosen and counted on it."""
    if model.plan.several:
        return labels.tuned(model, pool)
    pool, n_jobs, textbook = (
        pool.for_classes(model.classes),
        model.settings.n_jobs,
        model.plan.textbook,
    )
    if not model.plan.is_matrix:
        pool = replace(pool, rows=RememberedRows(pool.rows, model.plan.texts))
    size = min(
        max(tuning_size(model, pool), 4 * len(model.classes)),
        ALPHA_ROWS if textbook else TABLE_ROWS,
    )
    sample, counted, note = grouped(pool, model.plan, size, model.statistics.rows, n_jobs)
    sample = renumbered(sample, model.plan)
    if note and not sample.named:
        notices.warning(f"{note} To name the groups yourself, use {setting('groups')}.")
    if choose:
        model = model.replace(plan=replace(model.plan, candidates=False))
    counter: Recount | None = None
    if choose:
        counter = partial(recount, model, corpus) if counted is None else (lambda family: family)
    others, added = unlabelled and Pool.of(unlabelled, model), None
    part, held_out = _tune(model if counted is None else _on(model, counted), sample, counter)
    if others and held_out:
        part, held_out, added = self_taught(part, held_out, sample, others, counter)
    elif others:
        notices.warning("The unlabelled rows are not used: too few labelled ones can check them.")
    if held_out and held_out.at is not None:
        part = part.replace(usual=Usual(held_out_signs(part, sample, held_out.at, held_out.scores)))
    model = part if counted is None else _with_head_of(model, part, corpus if choose else None)
    if added:
        model = model.replace(statistics=with_unlabelled(model.statistics, added))
    if held_out:
        model = measured(model, held_out).replace(estimate_note=held_out.note or note)
    elif sample.named:
        why = f"no class has rows in two groups. Add rows, or leave out {setting('groups')}."
        model = model.replace(estimate_note=f"There is no estimate, as {why}")
    if model.settings.refine:
        most = min(REFINE_ROWS, REFINE_CELLS // len(model.classes))
        model = refine.refine(
            model, grouped(pool, model.plan, most, model.statistics.rows, n_jobs).sample, held_out
        )
    if model.suggested.among(sample.fingerprints).mean() > 0.1 and not (held_out and held_out.note):
        # Even its other rows are no fair test. Few rows like them were suggested, so leaving one
        # out leaves more of a hole than new rows fall into.
        return without_estimate(model, PICKED)
    if held_out and are_few_shots(model.statistics.sizes):
        return without_estimate(model, FEW_SHOTS)
    return (
        _with_later_estimate(model, pool if model.plan.text_like else sample, choose)
        if sample.ordered and held_out
        else model
    )


def _tune(model: Model, sample: Sample, counter: Recount | None) -> tuple[Model, HeldOut | None]:
    if not model.plan.textbook:
        tuned, held_out = tune.tune(model, sample, counter)
        if counter and held_out and (family := helpful_correlations(tuned, sample, held_out)):
            statistics = model.statistics.with_family(CORRELATED, counter(family))
            return tune.tune(model.with_terms(statistics, MOST_LEARNING), sample, counter)
        return tuned, held_out
    model = smoothing.choose_alpha(model, sample)
    return model, HeldOut.of(model, sample)


def _on(model: Model, sample: Sample) -> Model:
    """The model as if it had learned only these rows. Some of its classes may be empty."""
    statistics = model.statistics.of_batch(sample.batch(), model.settings.n_jobs)
    return model.replace(statistics=statistics, corrections={})


def _with_head_of(model: Model, part: Model, corpus: Corpus | None) -> Model:
    """With the head that was tuned on a part of its rows. Given a corpus, with its crosses too."""
    statistics, families = model.statistics, dict(model.statistics.families)
    if corpus:
        families.pop(INTERACTIONS, None)
        for name, family in part.statistics.families.items():
            families[name] = families.get(name) or recount(model, corpus, family)
    posterior = part.posterior and part.posterior._replace(
        taught=statistics.rows, class_weight=statistics.class_weight
    )
    return part.replace(statistics=statistics.with_families(families), posterior=posterior)


def _with_later_estimate(model: Model, sample: Sample, choose: bool) -> Model:
    """The estimate from the latest rows, as scored by a model that was tuned on earlier ones."""
    times = sample.times
    if sample.named:  # a group's time is the mean of its rows'
        groups = sample.group_numbers
        times = (np.bincount(groups, times) / np.bincount(groups))[groups]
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
    test, past = sample.take(np.flatnonzero(later)), _on(model.without_twins(), earlier)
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
