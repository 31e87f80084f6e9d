"""The head's prior, beside the hierarchical model that docs/method.md describes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import optimize, stats

from lidstone.families.terms import Term, View
from lidstone.model.head import MOST_BIASES
from lidstone.tuning.priors import TextPrior, prior_for

POOLED, MINOR = View("pooled", 0.5, pooling=4.0), View("minor", 0.0, pooling=9.0)
ALONE, WORDS = View("alone", 0.0, pooling=0.0), View("words", 0.3, 0.0, own_weight=True)
TERMS = [Term(column, view) for column in "abc" for view in (POOLED, MINOR, ALONE, WORDS)]


def test_columns_deviate_from_a_common_weight_of_variance_one():
    prior = prior_for(TERMS, 2, TextPrior(precision=5.0))
    common = np.array([term.view == POOLED for term in TERMS] + [False] * 2)
    own = [1 / 4, 1 / 9, 1, 1 / 5] * 3 + [1, 1]
    assert prior.mean.tolist() == [0.5, 0, 0, 0.3] * 3 + [0, 0]
    assert_allclose(
        np.linalg.inv(prior.precision), np.diag(own) + np.outer(common, common), atol=1e-12
    )


def test_a_weight_that_stands_for_all_columns_is_the_common_weight():
    prior = prior_for([Term("", POOLED)], 2, TextPrior())
    assert (prior.mean[0], prior.precision[0, 0]) == (0.5, 1)


def test_the_penalty_is_the_normal_density_and_the_price():
    prior, random = prior_for(TERMS, 3, TextPrior()), np.random.default_rng(0)
    prior, at = prior._replace(price=random.random(15)), random.normal(size=15)
    density = stats.multivariate_normal(prior.mean, np.linalg.inv(prior.precision))
    value, slope = prior.penalty(at)
    assert value == approx(density.logpdf(prior.mean) - density.logpdf(at) + prior.price @ at)
    assert_allclose(slope, optimize.approx_fprime(at, lambda p: prior.penalty(p)[0]), atol=1e-4)


@pytest.mark.parametrize(
    ("negative", "column", "n_classes", "cautious", "lowest"),
    [
        ("never", "a", 2, False, 0),
        ("always", "a", 3, True, -np.inf),
        ("with two classes", "a", 2, True, -np.inf),
        ("with two classes", "a", 3, False, 0),
        ("with two classes", "", 2, False, 0),  # a shared weight has nothing to cancel
        ("with enough rows", "a", 3, False, -np.inf),
        ("with enough rows", "a", 3, True, 0),
    ],
)
def test_when_a_weight_may_be_negative(negative, column, n_classes, cautious, lowest):
    terms = [Term(column, View("view", negative=negative))]
    prior = prior_for(terms, n_classes, TextPrior(cautious=cautious))
    assert prior.lowest.tolist() == [lowest] + [-np.inf] * n_classes


def test_very_many_classes_get_no_biases():
    sizes = [len(prior_for(TERMS, MOST_BIASES + more, TextPrior()).mean) for more in (0, 1)]
    assert sizes == [len(TERMS) + MOST_BIASES, len(TERMS)]


def test_few_texts_hold_their_weights_nearer_to_the_defaults():
    even, uneven = np.array([0.5, 0.5]), np.array([0.995, 0.005])
    assert TextPrior.of(even, 1000) == (1, False)
    assert TextPrior.of(even, 40).precision == approx(2 * TextPrior.of(even, 80).precision)
    assert not TextPrior.of(even, 40).cautious
    assert TextPrior.of(uneven, 1000).precision > 1 and TextPrior.of(uneven, 1000).cautious
