"""What is known of a head without rows, in place of the share of them that could not teach it."""

import numpy as np

from lidstone.families.family import LeftOut
from lidstone.families.text.corrections import ngram_sets
from lidstone.families.text.ngram_set import NgramSet
from lidstone.kernels.arrays import Floats, Ints, Singles3
from lidstone.model.head import biases
from lidstone.model.leave_out import evidence_of
from lidstone.model.model import Model
from lidstone.model.posterior import Quadratic
from lidstone.model.repeats import repeats_are_chance
from lidstone.tuning import constants as c
from lidstone.tuning.newton import Problem
from lidstone.tuning.replay import replayed
from lidstone.tuning.window import problem_of


def made_up_rows(model: Model, untaught: float) -> list[Problem]:
    """Rows of a table, drawn from its counts. Drawn texts would be too easy to tune on."""
    possible = model.plan.candidates and len(model.classes) > 1 and not _texts(model)
    if untaught <= c.MOSTLY_UNTAUGHT or not possible:
        return []
    # Drawn columns are only as correlated as bins can tell, and the head would ignore the rest.
    if (numbers := model.statistics.correlated) and numbers.strongest() > c.DRAWN_CORRELATION:
        return []
    evidence, y = _replay(model)
    return [problem_of(model, evidence, y, np.full(len(y), untaught), np.bincount(y) / len(y))]


def rows_of_parts(before: Model, model: Model, places: Ints) -> list[Problem]:
    """Rows of a table, drawn class by class before class k was joined into places[k].

    They show the head how uneven a joined class is.
    """
    if (
        _texts(model)
        or model.plan.text_like
        or model.statistics.correlated
        or len(model.classes) < 2
    ):
        return []
    cells = len(model.classes) * len(model.head.flat)
    rows, y = replayed(
        before, min(before.statistics.rows, c.REPLAY_ROWS, c.EVIDENCE_CELLS // cells)
    )
    rows, y = rows[np.flatnonzero(places[y] >= 0)], places[y][places[y] >= 0]
    left_out = LeftOut(y, np.full(len(y), next(iter(model.statistics.families.values())).unit))
    evidence = evidence_of(
        model.statistics, rows, left_out, model.scorer.alpha, model.settings.n_jobs
    )
    return [
        problem_of(
            model,
            evidence,
            y,
            np.ones(len(y)),
            model.statistics.sizes.mix(),
        )
    ]


def typical_head(model: Model, untaught: float) -> Quadratic:
    """A pull towards the head that tuning tends to find for a single text."""
    posterior = model.posterior
    assert posterior
    if untaught <= c.MOSTLY_UNTAUGHT or not is_one_text(model):
        return Quadratic.flat(len(posterior.earlier.slope))
    weights, bias = _texts(model)[0].typical_head()
    away = posterior.parameters(model.head) - np.append(weights, bias[: biases(len(bias))])
    # Runs of characters are many, so their evidence is large and a few odd rows would sway it.
    firm = [view.name.startswith("characters") for view in _texts(model)[0].views]
    precision = np.full(len(away), c.TYPICAL_PULL * untaught**4)
    precision[np.flatnonzero(firm)] *= c.CHARACTER_PULL
    return Quadratic(precision * away, np.diag(precision))


def is_one_text(model: Model) -> bool:
    return len(model.statistics.families) == len(_texts(model)) == 1


def can_centre(model: Model, untaught: float) -> bool:
    """Whether the model has text, and biases that are worth following."""
    return bool(untaught <= c.MOSTLY_UNTAUGHT and _texts(model) and biases(len(model.classes)))


def centred_bias(model: Model) -> Floats:
    """Biases that offset each class's score for text at its edge, which drifts with class sizes.

    The edge is taken as midway between the mean scores of its own texts and of all classes' texts.
    """
    texts, weights = ngram_sets(model.statistics.families), model.head.weights
    means = np.sum([text.typical_scores(weights[name]) for name, text in texts.items()], axis=0)
    means -= means.mean(axis=1, keepdims=True)
    return -(means.diagonal() + means.mean(axis=0)) / 2  # type: ignore[no-any-return]


def _texts(model: Model) -> list[NgramSet]:
    return list(ngram_sets(model.statistics.families).values())


def _replay(model: Model) -> tuple[Singles3, Ints]:
    """Evidence and classes. A made-up row stands for a real one with all its copies."""
    statistics, cells = model.statistics, len(model.classes) * len(model.head.flat)
    counts = model.fingerprints.copies
    rows = statistics.rows / (1 if repeats_are_chance(model) or not len(counts) else counts.mean())
    drawn, y = replayed(model, min(round(rows), c.REPLAY_ROWS, c.EVIDENCE_CELLS // cells))
    left_out = LeftOut(y, np.full(len(y), statistics.class_weight.sum() / rows))
    return evidence_of(statistics, drawn, left_out, model.scorer.alpha, model.settings.n_jobs), y
