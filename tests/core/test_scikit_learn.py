"""The drop-ins give scikit-learn's answers, and every estimator is at home among its tools."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import naive_bayes
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import lidstone
from lidstone import NaiveBayes

NAMES = ["GaussianNB", "MultinomialNB", "BernoulliNB", "ComplementNB", "CategoricalNB"]
PRIOR, ALPHAS = [0.2, 0.5, 0.3], np.linspace(0.1, 2, 11)
SHARED = [{}, {"alpha": 0.01}, {"fit_prior": False}, {"alpha": 1e-12, "force_alpha": False}]
SETTINGS = {
    "GaussianNB": [{"var_smoothing": 1e-9}, {"var_smoothing": 0.1, "priors": PRIOR}],
    "MultinomialNB": [*SHARED, {"class_prior": PRIOR}, {"alpha": ALPHAS}],
    "BernoulliNB": [*SHARED, {"class_prior": PRIOR}, {"binarize": 1.5}],
    "ComplementNB": [*SHARED, {"norm": True}, {"alpha": ALPHAS, "norm": True}],
    "CategoricalNB": [*SHARED, {"class_prior": PRIOR}, {"min_categories": 14}],
}
FORMS = {
    "float32": lambda X: X.astype(np.float32),
    "uint8": lambda X: X.astype(np.uint8),
    "bool": lambda X: X > 1,
    "big-endian": lambda X: X.astype(">f8"),
    "object": lambda X: X.astype(object),
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "read-only": lambda X: np.broadcast_to(X.astype(float), X.shape),
    "lists": lambda X: X.tolist(),
    "pandas": lambda X: pd.DataFrame(X).add_prefix("c"),
    "csr_matrix": sparse.csr_matrix,
    "csr float32": lambda X: sparse.csr_array(X, dtype=np.float32),
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
    "repeated entries": lambda X: _in_halves(sparse.csr_array(X)),
}
METHODS = ["predict_proba", "predict_log_proba", "predict_joint_log_proba"]

_random = np.random.default_rng(0)
CODES = _random.choice(3, 300, p=[0.5, 0.3, 0.2])
X = _random.poisson(_random.uniform(0.3, 3, (3, 11))[CODES])
Y, WEIGHTS = np.array(["ant", "bee", "cat"])[CODES], _random.uniform(0, 3, 300)
TEXTS = [" ".join(f"w{j}" for j in np.repeat(range(11), row)) for row in X]


def _in_halves(matrix):
    parts = np.repeat(matrix.data / 2, 2), np.repeat(matrix.indices, 2), matrix.indptr * 2
    return sparse.csr_array(parts, matrix.shape)


def pair(name, parameters):
    return getattr(lidstone, name)(**parameters), getattr(naive_bayes, name)(**parameters)


def assert_same_model(ours, theirs, X_ours, X_theirs):
    for name, expected in vars(theirs).items():
        if name in ("classes_", "feature_names_in_"):
            assert_array_equal(getattr(ours, name), expected, strict=True)
        elif name.endswith("_"):
            found = getattr(ours, name)
            parts = (
                zip(found, expected, strict=True) if type(expected) is list else [(found, expected)]
            )
            for a, b in parts:
                assert_allclose(a, b, rtol=1e-9, atol=1e-12, err_msg=name, strict=True)
    assert_array_equal(ours.predict(X_ours), theirs.predict(X_theirs), strict=True)
    for method in METHODS:
        found, expected = getattr(ours, method)(X_ours), getattr(theirs, method)(X_theirs)
        assert_allclose(found, expected, rtol=1e-9, atol=1e-9, err_msg=method, strict=True)


@pytest.mark.parametrize("name", NAMES)
def test_the_same_parameters_and_methods(name):
    ours, theirs = pair(name, {})
    differing = {"var_smoothing": None} if name == "GaussianNB" else {}
    assert ours.get_params() == theirs.get_params() | differing
    for method in (m for m in dir(theirs) if not m.startswith("_") and m not in vars(theirs)):
        signatures = (inspect.signature(getattr(model, method)) for model in (ours, theirs))
        found, expected = (list(signature.parameters) for signature in signatures)
        assert found == expected, method


@pytest.mark.filterwarnings("ignore:alpha too small")
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("name", "parameters"), [(n, p) for n in NAMES for p in SETTINGS[n]], ids=str
)
def test_the_same_model(name, parameters, weights):
    ours, theirs = (model.fit(X, Y, weights) for model in pair(name, parameters))
    if name == "GaussianNB" and weights is not None:  # scikit-learn's epsilon ignores weights
        epsilon = ours.epsilon_ / theirs.epsilon_ * parameters["var_smoothing"]
        theirs.set_params(var_smoothing=epsilon).fit(X, Y, weights)
    assert_same_model(ours, theirs, X, X)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", NAMES)
def test_any_form_of_matrix(name, form):
    (ours, theirs), given = pair(name, SETTINGS[name][0]), FORMS[form](X)
    plain = given.toarray() if sparse.issparse(given) else given
    plain = plain if form == "pandas" else np.array(plain, float)
    assert_same_model(ours.fit(given, Y), theirs.fit(plain, Y), given, plain)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("step", [1, 7, 100])
def test_batches_give_the_model_of_one_fit(name, step):
    ours, theirs = pair(name, SETTINGS[name][0])
    for start in range(0, len(X), step):
        ours.partial_fit(X[start : start + step], Y[start : start + step], classes=np.unique(Y))
    assert_same_model(ours, theirs.fit(X, Y), X, X)


@pytest.mark.parametrize("name", NAMES)
def test_a_class_that_is_announced_but_absent(name):
    ours, theirs = pair(name, SETTINGS[name][0])
    with np.errstate(all="ignore"):
        for model in (ours, theirs):
            model.partial_fit(X, Y, classes=["ant", "bee", "cat", "dog"])
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("name", ["MultinomialNB", "ComplementNB"])
def test_tf_idf(name):
    weights = TfidfTransformer().fit_transform(X)
    assert_same_model(*(model.fit(weights, Y) for model in pair(name, {})), weights, weights)


def test_bernoulli_without_a_threshold():
    shares = X / X.max()
    models = (model.fit(shares, Y) for model in pair("BernoulliNB", {"binarize": None}))
    assert_same_model(*models, shares, shares)


def test_the_default_gaussian_is_within_the_smoothing_of_scikit_learns():
    ours, theirs = (model.fit(X, Y) for model in pair("GaussianNB", {}))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)


def test_the_textbook_model_own_weight_is_scikit_learns():
    theirs = make_pipeline(CountVectorizer(ngram_range=(1, 2)), naive_bayes.MultinomialNB())
    ours = NaiveBayes(textbook=True, ngram_range=(1, 2))
    found, expected = (model.fit(TEXTS, Y).predict_proba(TEXTS) for model in (ours, theirs))
    assert_allclose(found, expected, atol=1e-9)


@pytest.fixture(
    params=[
        *(getattr(lidstone, name)() for name in NAMES),
        NaiveBayes(textbook=True),
        NaiveBayes(),
    ],
    ids=repr,
)
def model(request):
    return clone(request.param)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks(model):
    failed = {
        result["check_name"]: result["exception"]
        for result in check_estimator(model, on_fail=None)
        if result["status"] == "failed"
    }
    if isinstance(model, NaiveBayes) and not model.textbook:
        # Tuning leaves out a weighted row whole, and repeated rows one at a time.
        failed = {name: e for name, e in failed.items() if "sample_weight_equivalence" not in name}
    assert not failed


def test_in_a_grid_search_over_a_pipeline(model):
    pipeline = make_pipeline(FunctionTransformer(np.abs), model)
    setting = f"{pipeline.steps[1][0]}__{'priors' if 'priors' in vars(model) else 'class_prior'}"
    search = GridSearchCV(pipeline, {setting: [[1e-9, 1e-9, 1 - 2e-9], None]}, cv=2).fit(X, Y)
    assert search.best_params_ == {setting: None}
    assert search.best_score_ > 0.7


def test_in_a_calibrator(model):
    assert CalibratedClassifierCV(model, cv=2).fit(X, Y).score(X, Y) > 0.7


def test_texts_in_cross_validation():
    assert cross_val_score(NaiveBayes(), TEXTS, Y, cv=2, scoring="neg_log_loss").mean() > -0.7


def test_a_pickled_model_answers_alike_and_goes_on_learning(model):
    twin = pickle.loads(pickle.dumps(model.fit(X[:200], Y[:200])))
    assert_array_equal(twin.predict_proba(X), model.predict_proba(X))
    found, expected = (m.partial_fit(X[200:], Y[200:]).predict_proba(X) for m in (twin, model))
    assert_allclose(found, expected, atol=1e-9)


def test_nothing_is_fitted_before_fit(model):
    assert [
        name for name in dir(model) if name[-1] == "_" != name[0] and hasattr(model, name)
    ] == []
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_input_is_left_as_it_was(model):
    matrix = FORMS["repeated entries"](X)
    before = [part.copy() for part in (matrix.data, matrix.indices, matrix.indptr)]
    model.fit(matrix, Y).predict(matrix)
    for part, expected in zip((matrix.data, matrix.indices, matrix.indptr), before, strict=True):
        assert_array_equal(part, expected)


@pytest.mark.parametrize("index", [11, -1, 1 << 30])
def test_a_damaged_sparse_matrix_reaches_no_kernel(model, index):
    matrix = sparse.csr_array(X, dtype=float)
    model.fit(matrix, Y)
    matrix.indices[-1] = index
    for action in (model.predict, lambda matrix: model.fit(matrix, Y)):
        with pytest.raises(ValueError, match="index"):
            action(matrix)


def test_assigning_to_classes_renames_them(model):
    expected = model.fit(X, Y).predict(X)
    model.classes_ = (names := np.array(["a", "b", "c"]))
    assert_array_equal(model.predict(X), names[np.searchsorted(np.unique(Y), expected)])
