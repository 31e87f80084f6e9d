"""Newton's method beside SciPy's optimisers, and its derivatives beside finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import optimize, special

from lidstone.tuning.newton import Prior, Problem, bounded_step, derivatives, minimise

TRUTH = np.array([1.0, 0.5, -0.7, 0.0])  # the weights that draw the labels
each_shape = pytest.mark.parametrize(
    ("n_classes", "biased"), [(2, False), (2, True), (3, True), (9, False), (40, True)]
)


def drawn(n_classes, rows=400):
    random = np.random.default_rng(n_classes)
    terms = random.normal(size=(rows, n_classes, len(TRUTH))).astype(np.float32)
    terms[:, :, 1] += terms[:, :, 0] / 2  # so that a bound on one weight moves another
    offset = random.normal(0, 0.3, (rows, n_classes))
    y = (offset + terms @ TRUTH + random.gumbel(size=offset.shape)).argmax(axis=1)
    return Problem(terms, offset, y.astype(np.int32), random.uniform(0.2, 2, rows))


def log_loss(parameters, problem):
    weights, bias = np.split(parameters, [len(TRUTH)])
    scores = problem.offset + problem.terms @ weights + (bias if len(bias) else 0)
    return -problem.importance @ special.log_softmax(scores, 1)[np.arange(len(scores)), problem.y]


def objective(parameters, problem, prior):
    gap = parameters - prior.mean
    penalty = gap @ prior.precision @ gap / 2 + prior.price @ parameters
    return log_loss(parameters, problem) + penalty


def slopes(function, at, step=1e-4):
    """By central differences."""
    steps = step * np.eye(len(at))
    return np.array([(function(at + h) - function(at - h)) / (2 * step) for h in steps])


def best_by_scipy(problem, prior):
    bounds, options = optimize.Bounds(prior.lowest), {"ftol": 1e-13}
    return optimize.minimize(
        objective, prior.mean, (problem, prior), "L-BFGS-B", bounds=bounds, options=options
    )


def plain_prior(size, bounded=False):
    lowest = np.where(bounded & (np.arange(size) < len(TRUTH)), 0, -np.inf)
    return Prior(np.full(size, 0.2), np.eye(size) + 0.1, np.zeros(size), lowest)


@each_shape
def test_the_loss_and_its_gradient(n_classes, biased):
    problem = drawn(n_classes)
    at = np.random.default_rng(0).normal(0, 0.5, len(TRUTH) + n_classes * biased)
    loss, gradient, _ = derivatives(problem, at, 1)
    assert loss == approx(log_loss(at, problem), rel=1e-7)
    assert_allclose(gradient, slopes(lambda p: log_loss(p, problem), at), atol=1e-4)


@each_shape
def test_the_hessian_where_every_class_is_likely(n_classes, biased):
    problem = drawn(n_classes)
    problem = problem._replace(offset=0 * problem.offset)
    at = np.random.default_rng(0).normal(0, 0.05, len(TRUTH) + n_classes * biased)
    expected = slopes(lambda p: derivatives(problem, p, 1)[1], at)
    assert_allclose(derivatives(problem, at, 1)[2], expected, atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 9])
def test_skipping_unlikely_classes_only_ever_lowers_the_curvature_and_not_by_much(n_classes):
    problem = drawn(n_classes)
    exact = slopes(lambda p: derivatives(problem, p, 1)[1], TRUTH)
    ratios = np.linalg.eigvals(np.linalg.solve(exact, derivatives(problem, TRUTH, 1)[2])).real
    assert 0.9 < ratios.min() <= ratios.max() < 1 + 1e-6


def test_threads_give_the_same_derivatives():
    problem, at = drawn(40), np.append(TRUTH, np.zeros(40))
    for one, many in zip(derivatives(problem, at, 1), derivatives(problem, at, 3), strict=True):
        assert_allclose(many, one, atol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_a_bounded_step_is_the_minimum_of_the_quadratic(seed):
    random = np.random.default_rng(seed)
    root, target = random.normal(size=(12, 8)), random.normal(0, 2, 12)
    least = random.choice([0, -0.3, -np.inf], 8)  # at a bound, near one, and with none
    expected = optimize.lsq_linear(root, target, (least, np.inf), "bvls").x
    assert_allclose(bounded_step(root.T @ root, -root.T @ target, least), expected, atol=1e-9)


@each_shape
@pytest.mark.parametrize("bounded", [False, True], ids=["free", "bounded"])
def test_the_minimum_is_scipys(n_classes, biased, bounded):
    problem, prior = drawn(n_classes), plain_prior(len(TRUTH) + n_classes * biased, bounded)
    found, curvature = minimise(problem, prior, prior.mean, 1)
    best = best_by_scipy(problem, prior)
    assert objective(found, problem, prior) == approx(best.fun, abs=0.05)
    assert_allclose(found, best.x, atol=0.03)
    assert found[2] == 0 if bounded else found[2] < -0.4
    assert np.trace(curvature) == approx(np.trace(derivatives(problem, found, 1)[2]), rel=0.15)


def test_a_price_keeps_out_only_the_terms_that_do_not_earn_it():
    problem, prior = drawn(3), plain_prior(len(TRUTH), bounded=True)
    prior = prior._replace(price=np.array([20.0, 500.0, 0.0, 50.0]))
    found, _ = minimise(problem, prior, prior.mean, 1)
    assert found[0] > 0.5 and not found[1:].any()
    assert_allclose(found, best_by_scipy(problem, prior).x, atol=0.03)


@pytest.mark.parametrize("start", [-30.0, 30.0])
def test_it_recovers_from_an_overconfident_start(start):
    problem, prior = drawn(3), plain_prior(len(TRUTH))
    found, _ = minimise(problem, prior, np.full(len(TRUTH), start), 1)
    assert_allclose(found, best_by_scipy(problem, prior).x, atol=0.03)


def test_only_the_prior_holds_back_a_term_that_separates_the_classes():
    problem, prior = drawn(2), plain_prior(len(TRUTH))
    problem.terms[:, :, 3] = np.eye(2)[problem.y]
    found, _ = minimise(problem, prior, prior.mean, 1)
    assert objective(found, problem, prior) == approx(best_by_scipy(problem, prior).fun, abs=0.05)
