"""The formulas of docs/guide/naive-bayes.md, derived by SymPy and compared with the product."""

import math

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


def chance_of_free_in_spam(pseudocount):
    """As the product has it. The word is 8 of spam's 14, and the prior is a half."""
    model = NaiveBayes(textbook=True, alpha=pseudocount).fit(HAM + SPAM, [0] * 6 + [1] * 6)
    return 2 * math.exp(model.predict_joint_log_proba(["free"])[0, 1])


@pytest.mark.parametrize("pseudocount", [1e-9, 0])
def test_smoothing_tends_to_maximum_likelihood(pseudocount):
    (best,) = sp.solve((8 * sp.log(theta) + 6 * sp.log(1 - theta)).diff(theta), theta)
    assert chance_of_free_in_spam(pseudocount) == approx(float(best))


@pytest.mark.parametrize("pseudocount", [1, 2])
def test_smoothing_is_the_mean_of_a_dirichlet_posterior(pseudocount):
    """One word's share under a Dirichlet over three words has a beta distribution."""
    density = theta ** (8 + pseudocount - 1) * (1 - theta) ** (6 + 2 * pseudocount - 1)
    mean = sp.integrate(theta * density, (theta, 0, 1)) / sp.integrate(density, (theta, 0, 1))
    assert chance_of_free_in_spam(pseudocount) == approx(float(mean), 1e-12)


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
