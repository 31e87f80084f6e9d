"""Tunes a default model, and estimates how well it will do.

The search for a head is cross-validated as a whole. The held-out scores of its stages are stacked,
which says how far each stage can be trusted, and they give the estimate.
"""

from functools import partial

import numpy as np

from lidstone.corpus.sample import Sample
from lidstone.evaluation.held_out import HeldOut
from lidstone.kernels.arrays import Array, Floats, Singles3
from lidstone.kernels.threads import in_parallel
from lidstone.model.head import Head, biases
from lidstone.model.model import RENEW, Model
from lidstone.model.posterior import Posterior, Quadratic
from lidstone.tuning import constants as c
from lidstone.tuning.crosses import CrossFinder, representatives
from lidstone.tuning.missing import missing_cells
from lidstone.tuning.newton import Prior, Problem, minimise
from lidstone.tuning.online import settled
from lidstone.tuning.screening import Screen
from lidstone.tuning.search import Recount, mates_of
from lidstone.tuning.sizes import sample_size
from lidstone.tuning.trial import Shared, Trial


def untuned(model: Model) -> Model:
    """The model with a posterior that has seen no rows."""
    minor = [not (term.view.own_weight or term.view.default) for term in model.statistics.terms()]
    free = np.sort(np.argsort(minor, kind="stable")[: c.MOST_FREE])
    nothing = Quadratic.flat(len(free) + biases(len(model.classes)))
    note = f"There is no estimate, as there are too few rows or classes to hold any out. {RENEW}"
    posterior = Posterior.start(
        free, nothing, 0, model.statistics.class_weight, model.statistics.rows
    )
    return model.replace(posterior=posterior, estimate_note=note)


def tune(
    model: Model, sample: Sample, recount: Recount | None, given: Singles3 | None = None
) -> tuple[Model, HeldOut | None]:
    """The model with a new head, from rows that it has learned, and held-out scores.

    With `recount`, which counts interactions on those rows' source, they are chosen anew.
    `given` is the held-out evidence of its twins, which leaving a row out cannot give.
    """
    n_jobs = model.settings.n_jobs
    useful = sample.has_classmates(model.statistics.class_weight)
    # Without one of very few vectors, its class's mean is so much noisier that it seems to mislead.
    has_vectors = model.plan.encoder or any(column.cells == "vector" for column in model.plan.used)
    fewest = c.VECTORS_A_CLASS * len(np.unique(sample.y)) if has_vectors else 2
    if len(np.unique(sample.y)) < 2 or sample.n_groups < fewest or not useful.any():
        return model if model.posterior else untuned(model), None
    if len(sample) > 2 * (size := sample_size(model)) and given is None:
        return _on_a_part(model, sample, recount, size)
    cells = len(sample) * len(model.classes) * len(model.head.flat)
    cells += sum(sample.rows.texts(column).size for column in model.plan.texts)
    n_jobs = n_jobs if cells > c.THREADED_CELLS else 1
    shared, tests = Shared(model, sample, recount, given, n_jobs), _tests(model, sample)
    # With rows to spare, the one trial is the result.
    alone = len(tests) == 1 and 4 * len(tests[0]) < len(sample)
    trials = [
        Trial(shared, shared.refitted(None), tests[0] if alone else tests[0][:0], None, n_jobs)
    ]
    like, inner = trials[0].search, n_jobs if len(tests) == 1 else 1
    trial = partial(Trial, shared, shared.refitted(like), like=like, n_jobs=inner)
    trials += in_parallel(trial, tests[alone:], n_jobs)
    if (
        recount
        and len(model.plan.crossable) > 1
        and len(sample) >= c.ROWS_A_CLASS * len(model.classes)
    ):
        _add_interactions(model, sample, trials, n_jobs)
    tested = in_parallel(Trial.test, trials[-len(tests) :], n_jobs)
    test, rows = Problem(*map(np.concatenate, zip(*tested, strict=True))), np.concatenate(tests)
    fitting = test._replace(importance=test.importance * useful[rows] / mates_of(sample))
    model = _with_head(model, trials[0], _stacked(fitting) @ trials[0].search.heads())
    # Each half of the held-out rows is scored with shares that were fitted on the other half.
    half, scores = sample.group_numbers[rows] % 2 == 0, np.empty_like(test.offset)
    for part in (half, ~half):
        scores[part] = test.take(part).scores(_stacked(fitting.take(~part)))
    model = model.replace(head=model.head._replace(missing=missing_cells(model, sample.rows)))
    held_out = HeldOut(sample.groups[rows], test.y, test.importance, scores)
    return model, _out_of_prior(held_out, model, sample, rows)


def _on_a_part(
    model: Model, sample: Sample, recount: Recount | None, size: int
) -> tuple[Model, HeldOut | None]:
    """With very many classes, a row of each is too many. Other rows then give the estimate."""
    few = sample.first_groups(size // 2)
    model, held = tune(model, sample.take(few), recount)
    others = np.setdiff1d(sample.first_groups(len(few) + c.SCORE_CELLS // len(model.classes)), few)
    if held and len(others) > len(held.y):
        held = HeldOut.of(model.with_settings(priors=None), sample.take(others))
        return model, _out_of_prior(held, model, sample, others)
    return model, held and held._replace(at=few[held.at])


def _out_of_prior(held: HeldOut, model: Model, sample: Sample, at: Array) -> HeldOut:
    """The sample's rows at these places. Very many classes take their prior from the counts, where
    a row would otherwise vouch for its own small class."""
    if not biases(len(model.classes)):
        left = 1 - sample.weights[at] / model.statistics.class_weight[held.y]
        held.scores[np.arange(len(at)), held.y] += np.log(np.maximum(left, 1e-3))
    return held._replace(at=at)


def _tests(model: Model, sample: Sample) -> list[Array]:
    """The rows that each trial holds out."""
    # With many classes a trial is dear, and a wider interval is the smaller price.
    cells = (
        len(sample) * len(model.classes) * min(len(model.statistics.without_twins().terms()), 32)
    )
    affordable = c.EVIDENCE_CELLS // max(cells, 1) - 1
    dear = affordable > 1 and len(sample) < c.SPARE_ROWS and not model.plan.text_like
    count = c.SEARCH_FOLDS if dear else c.FOLDS
    folds = sample.folds(count)
    wanted = min(round(c.HELD_OUT_ROWS * count / len(sample)), int(folds.max()) + 1, affordable)
    return [np.flatnonzero(folds == fold) for fold in range(max(wanted, 1))]


def _add_interactions(
    model: Model, sample: Sample, trials: list[Trial], n_jobs: int | None
) -> None:
    """The first trial tests all pairs. Only if one stands out do all search, among the better."""
    first, at = trials[0], representatives(sample)
    some, strength = sample.take(at), first.search.column_strength()
    columns = sorted(model.plan.crossable, key=lambda column: -strength[column.name])
    importance = some.importance(weighted=False) * some.has_classmates(
        model.statistics.class_weight
    )
    screen = Screen(columns, some.rows, some.y, importance, len(model.classes))
    if not (pairs := screen.pairs()):
        return
    finders = [
        CrossFinder(
            one.search, screen.among(np.isin(at, one.kept)), np.flatnonzero(np.isin(one.kept, at))
        )
        for one in trials
    ]
    tested = finders[0].test(pairs, n_jobs)
    if not tested.stands_out:
        return
    better = tested.crosses[: max(8 * c.ADDED_A_ROUND, len(pairs) // 8)]

    def search(at: int) -> None:
        finder = finders[at]
        finder.search.n_jobs = n_jobs if len(trials) == 1 else 1
        finder.run(
            finder.test(better, 1)._replace(among=0) if at else tested,
            None if at else first.recount,
        )

    in_parallel(search, range(len(trials)), n_jobs)


def _stacked(problem: Problem) -> Floats:
    """How much of each stage's score to take. Their sum falls below 1 if all are overconfident."""
    count = problem.terms.shape[2]
    mean = np.full(count, 1 / count)
    precision = c.STAGE_PRECISION * np.eye(count) + c.SUM_PRECISION * np.ones((count, count))
    prior = Prior(mean, precision, np.zeros(count), np.zeros(count))
    return minimise(problem, prior, mean, 1)[0] if len(problem.y) else mean


def _with_head(model: Model, trial: Trial, parameters: Floats) -> Model:
    n_classes, statistics = len(model.classes), trial.statistics
    weights, bias = np.split(parameters, [len(parameters) - biases(n_classes)])
    head = Head.default(statistics).with_flat(weights, bias if len(bias) else np.zeros(n_classes))
    loss = Quadratic(np.zeros(len(trial.search.curvature)), trial.search.curvature)
    clock = model.posterior.clock + model.posterior.changed if model.posterior else statistics.rows
    posterior = Posterior.start(
        trial.search.free, loss, statistics.rows, statistics.class_weight, clock
    )
    return settled(
        model.replace(statistics=statistics, head=head, posterior=posterior, checkpoints=())
    )
