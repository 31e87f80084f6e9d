"""The formulas of docs/guide/naive-bayes.md, derived by SymPy and compared with the product."""

import pytest
import sympy as sp
from core.made_up import HAM, SPAM
from pytest import approx

from lidstone import NaiveBayes

alpha, count, rest, size, theta = sp.symbols("alpha count rest size theta", positive=True)
smoothed = (count + alpha) / (count + rest + alpha * size)

priors = sp.symbols("prior:2", positive=True)
frees, lunches = sp.symbols("free:2", positive=True), sp.symbols("lunch:2", positive=True)
joints = [prior * free * lunch for prior, free, lunch in zip(priors, frees, lunches, strict=True)]
posteriors = [joint / sum(joints) for joint in joints]


def test_the_posterior_is_proportional_to_prior_times_likelihood():
    assert sp.simplify(posteriors[0] / joints[0] - posteriors[1] / joints[1]) == 0
    assert sp.simplify(sum(posteriors)) == 1


def test_the_log_joint_is_a_sum():
    assert sp.expand_log(sp.log(joints[0])) == sum(map(sp.log, (priors[0], frees[0], lunches[0])))


def test_smoothing_tends_to_maximum_likelihood():
    log_likelihood = count * sp.log(theta) + rest * sp.log(1 - theta)
    assert sp.solve(log_likelihood.diff(theta), theta) == [sp.limit(smoothed, alpha, 0)]


@pytest.mark.parametrize("pseudocount", [1, 2])
def test_smoothing_is_the_mean_of_a_dirichlet_posterior(pseudocount):
    """One word's share under a Dirichlet over three words has a beta distribution."""
    density = theta ** (8 + pseudocount - 1) * (1 - theta) ** (6 + 2 * pseudocount - 1)
    mean = sp.integrate(theta * density, (theta, 0, 1)) / sp.integrate(density, (theta, 0, 1))
    assert mean == smoothed.subs({count: 8, rest: 6, size: 3, alpha: pseudocount})


@pytest.mark.parametrize("pseudocount", [1, 5, sp.Rational(1, 1000), 0])
def test_the_product_computes_these_expressions(pseudocount):
    values = dict.fromkeys(priors, sp.Rational(1, 2))
    for k, texts in enumerate([HAM, SPAM]):
        words = " ".join(texts).split()
        for symbol, word in ((frees[k], "free"), (lunches[k], "lunch")):
            counts = {count: words.count(word), rest: len(words) - words.count(word)}
            values[symbol] = smoothed.subs(counts | {size: 3, alpha: pseudocount})
    model = NaiveBayes(textbook=True, alpha=float(pseudocount)).fit(HAM + SPAM, [0] * 6 + [1] * 6)
    found = sp.Matrix(model.predict_joint_log_proba(["free lunch"])[0]).applyfunc(sp.exp)
    assert list(map(float, found)) == approx([float(j.subs(values)) for j in joints], 1e-12)
    exact = [float(posterior.subs(values)) for posterior in posteriors]
    assert model.predict_proba(["free lunch"])[0] == approx(exact, 1e-12)
