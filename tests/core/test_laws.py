"""The laws that every family obeys, because its statistics are sums over rows."""

import inspect
import pickle

import numpy as np
import pytest
from core.subjects import CELLS, SEVERAL, SUBJECTS, WIDE
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from lidstone import CategoricalNB, ComplementNB, LidstoneError, NaiveBayes, load, merge
from lidstone.columns.frames import as_rows
from lidstone.columns.rows import ArrayRows
from lidstone.families.family import Family, LeftOut
from lidstone.learning.learner import learner_of
from lidstone.model.decisions import joint
from lidstone.model.missing import MissingCells

WEIGHTS = (1.0, 1.0, 2.0, 1.1, 0.3)
DROP_INS = [CategoricalNB, ComplementNB]  # whose families NaiveBayes does not use
law = settings(max_examples=settings().max_examples // 4)


@pytest.fixture(scope="session", params=SUBJECTS | WIDE)
def subject(request):
    return (SUBJECTS | WIDE)[request.param]


def assert_same(subject, model, expected):
    assert_array_equal(model.classes_, expected.classes_)
    assert_allclose(model.class_count_, expected.class_count_)
    assert_allclose(subject.evidence(model), subject.evidence(expected), rtol=1e-6, atol=1e-6)
    if model.textbook:
        found, wanted = (m.predict_joint_log_proba(subject.probe) for m in (model, expected))
        assert_allclose(found, wanted, rtol=1e-6, atol=1e-6)


def assert_whole_equals_parts(subject, data):
    chunks = data.draw(st.lists(subject.rows(WEIGHTS), min_size=2, max_size=3))
    whole = subject.fit([row for chunk in chunks for row in chunk])
    parts = [subject.fit(chunk) for chunk in chunks]
    assert_same(subject, merge(parts), whole)
    for chunk in chunks[1:]:
        parts[0].partial_fit(**subject.data(chunk))
    assert_same(subject, parts[0], whole)


def assert_weight_equals_repetition(subject, data, fixed_rows):
    rows = [*data.draw(subject.rows((0, 1, 2, 5))), *subject.many(fixed_rows)]
    repeated = [(*row[:3], 1) for row in rows for _ in range(int(row[3]))]
    assert_same(subject, subject.fit(rows), subject.fit(repeated))


def family_of(drop_in):
    return learner_of(drop_in).snapshot().statistics.families["x"]


def concrete(family):
    below = set().union(*map(concrete, family.__subclasses__()))
    own = family.__module__.startswith("lidstone") and not inspect.isabstract(family)
    return below | {family} if own else below


def test_every_family_has_a_subject():
    pytest.importorskip("onnxruntime")
    subjects = (SUBJECTS | SEVERAL).values()
    covered = {type(f) for subject in subjects for f in subject.families(subject.plan)}
    covered |= {type(family_of(make().fit([[0], [1]], [0, 1]))) for make in DROP_INS}
    assert covered == concrete(Family)


def test_the_subjects_with_pairs_have_some():
    for name in ("pairs", "pairs-9", "pairs-40"):
        assert (SUBJECTS | WIDE)[name].plan.inspect().pairs.height


def test_the_subjects_with_correlated_numbers_weigh_them_together():
    for name in ("correlated", "correlated-9", "correlated-40"):
        assert learner_of((SUBJECTS | WIDE)[name].plan).snapshot().statistics.correlated


@law
@given(st.data())
def test_whole_equals_chunked_equals_merged(subject, data):
    assert_whole_equals_parts(subject, data)


@law
@given(st.data())
def test_weight_equals_repetition(subject, data):
    assert_weight_equals_repetition(subject, data, fixed_rows=1)


@law
@given(st.data())
def test_a_row_alone_is_answered_as_in_a_batch(subject, data):
    rows = data.draw(subject.rows())
    alone = [subject.plan.predict_joint_log_proba(subject.table([row]))[0] for row in rows]
    assert_allclose(alone, subject.plan.predict_joint_log_proba(subject.table(rows)), atol=1e-9)


@law
@given(st.data())
def test_scores_are_weighted_evidence(subject, data):
    model = subject.fit(data.draw(subject.rows(WEIGHTS)))
    core = learner_of(model).snapshot()
    core = core.replace(head=core.head._replace(missing=MissingCells()))  # which adjusts for gaps
    scores = core.apply(as_rows(subject.probe), joint) - core.scorer.intercept()
    weighted = subject.evidence(model) @ core.head.flat
    assert_allclose(scores - scores[:, :1], weighted, rtol=1e-6, atol=1e-6)


@law
@given(st.data())
def test_saved_equals_loaded(subject, path, data):
    model = subject.fit(data.draw(subject.rows(WEIGHTS)))
    model.save(path)
    loaded = load(path)
    assert_allclose(loaded.predict_proba(subject.probe), model.predict_proba(subject.probe), 1e-12)
    assert (loaded.get_params(), loaded.estimate_) == (model.get_params(), model.estimate_)


@law
@given(st.data())
def test_any_history_equals_one_fit(subject, path, data):
    rows = data.draw(subject.rows(WEIGHTS))
    model = subject.fit(rows)
    steps = st.sampled_from(["forget", "update", "merge", "reload", "predict"])
    for step in data.draw(st.lists(steps, min_size=3, max_size=7)):
        if step == "forget" and len(rows) > 1:
            rows, cut = data.draw(st.permutations(rows)), data.draw(st.integers(1, len(rows) - 1))
            model.forget(**subject.data(rows[:cut]))
            rows = rows[cut:]
        elif step == "update":
            rows = rows + (
                more := data.draw(subject.rows(data.draw(st.sampled_from([[1], WEIGHTS]))))
            )
            model.partial_fit(**subject.data(more))
        elif step == "merge":
            rows = rows + (more := data.draw(subject.rows(WEIGHTS)))
            model = merge(data.draw(st.permutations([model, subject.fit(more)])))
        elif step == "reload":
            model.save(path)
            model = load(path)
        else:
            assert_allclose(model.predict_proba(subject.probe).sum(axis=1), 1)
    # A category whose last row is forgotten leaves the plan's pairs for good.
    assert_same(subject, model, subject.fit(rows, like=model))


@law
@given(st.data())
def test_leaving_a_row_out_equals_a_refit_without_it(subject, data):
    stay = subject.one_of_each()
    # A histogram's bandwidth is set once for all rows, as if the one left out had weight 1.
    rows = data.draw(subject.rows((1.0,) if "histogram" in subject.kinds else (1.0, 2.5)))
    own = LeftOut(
        np.array([subject.labels.index(row[2]) for row in rows], np.int32),
        np.array([r[3] for r in rows]),
    )
    found = subject.evidence(subject.fit(stay + rows), subject.table(rows), own)
    for i, row in enumerate(rows[:4]):
        refit = subject.fit(stay + rows[:i] + rows[i + 1 :])
        assert_allclose(found[i], subject.evidence(refit, subject.table([row]))[0], 1e-6, 1e-6)


def test_one_thread_equals_many(subject):
    rows = subject.many(500)
    chosen = np.random.default_rng(0).integers(len(rows), size=70_000)
    X, y = subject.table(rows)[chosen], np.array([row[2] for row in rows])[chosen]
    one, many = (NaiveBayes(n_jobs=n).fit(X, y, like=subject.plan) for n in (1, 3))
    assert_same(subject, many, one)
    assert_allclose(many.predict_proba(X), one.predict_proba(X), atol=1e-9)


def test_forgetting_too_much_changes_nothing(subject):
    rows = subject.many(30)
    model = subject.fit(rows)
    with pytest.raises(LidstoneError, match="has not learned"):
        model.forget(**subject.data([*rows, rows[0]]))
    assert_same(subject, model, subject.fit(rows))


def test_a_model_that_forgot_everything_learns_anew(subject, path):
    rows = subject.many(30)
    subject.fit(rows[:20]).forget(**subject.data(rows[:20])).save(path)
    model = load(path)
    with pytest.raises(LidstoneError, match="forgotten every row"):
        model.predict(subject.probe)
    for row in rows[20:]:
        model.partial_fit(**subject.data([row]))
    assert_same(subject, model, subject.fit(rows[20:], like=model))


@pytest.mark.parametrize("textbook", [True, False])
@pytest.mark.parametrize("kind", [kind for kind, cells in CELLS.items() if 0 in cells])
@law
@given(st.data())
def test_dense_equals_sparse(kind, textbook, data):
    subject = SUBJECTS[f"{kind}-{'textbook' if textbook else 'default'}"]
    X, y, weights = subject.data(data.draw(subject.rows(WEIGHTS))).values()
    answers = [
        NaiveBayes()
        .fit(form(X.to_numpy()), y, weights, like=subject.plan)
        .predict_joint_log_proba(form(subject.probe.to_numpy()))
        for form in (np.array, sparse.csr_array)
    ]
    assert_allclose(*answers, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("n_classes", [3, 9, 40])
@pytest.mark.parametrize("make", DROP_INS)
def test_the_families_of_the_drop_ins(make, n_classes):
    random = np.random.default_rng(0)
    X, y = random.integers(5, size=(300, 4)), np.arange(300, dtype=np.int32) % n_classes

    def evidence(family, rows=slice(None), left_out=None):
        return family.evidence(family.read(ArrayRows(X[rows])), 1.0, left_out)

    whole, head, tail = (make().fit(X[at], y[at]) for at in np.s_[:, :200, 200:])
    expected = evidence(family_of(whole))
    assert_allclose(evidence(family_of(pickle.loads(pickle.dumps(whole)))), expected)
    left_out = evidence(family_of(whole), slice(1), LeftOut(y[:1], np.ones(1)))
    assert_allclose(left_out, evidence(family_of(make().fit(X[1:], y[1:])), slice(1)))
    assert family_of(tail).subtraction_error(family_of(whole))
    assert not family_of(whole).subtraction_error(family_of(tail))
    family_of(whole).add(family_of(tail), -1)
    assert_allclose(evidence(family_of(whole)), evidence(family_of(head)), atol=1e-12)
    assert_allclose(evidence(family_of(head.partial_fit(X[200:], y[200:]))), expected)
