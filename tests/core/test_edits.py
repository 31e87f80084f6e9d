"""relabel, fade and move give the counts of a refit, or change nothing."""

import copy
import io

import numpy as np
import pytest
from core.subjects import NOVEL, SUBJECTS, WIDE
from core.test_interrupts import assert_all_or_nothing
from core.test_laws import assert_same
from numpy.testing import assert_allclose

from lidstone import LidstoneError, NaiveBayes, load

MANY = ["text-default-40", "text-textbook-40", "sparse-default-40", "pairs-40"]
POOLED = ("vector", "correlated", "encoded")  # whose scatter is that of all classes together
TEXT = SUBJECTS["text-default"]


@pytest.fixture(scope="session", params=[*SUBJECTS, *MANY])
def subject(request):
    return (SUBJECTS | WIDE)[request.param]


def relabelled(rows, names):
    renamed = [(a, b, names.get(label, label), weight) for a, b, label, weight in rows]
    return [row for row in renamed if row[2]]


def weighing(rows, weight):
    return [(*row[:3], weight) for row in rows]


def saved(model):
    model.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "names",
    [
        {"class 00": "last"},
        {"class 00": "class 01", "class 01": "class 00"},
        {"class 00": "class 02"},
        {"class 01": None},
    ],
    ids=["rename", "swap", "join", "drop"],
)
def test_relabelling_equals_a_refit(subject, path, names):
    rows = subject.many(400)
    subject.fit(rows).relabel(names).save(path, overwrite=True)
    model = load(path)
    refit = subject.fit(left := relabelled(rows, names), like=model)
    assert_allclose(model.predict_proba(subject.probe).sum(axis=1), 1)
    if None in names.values() and subject.name.startswith(POOLED):
        assert_allclose(model.class_count_, refit.class_count_)
        assert np.corrcoef([subject.evidence(m).ravel() for m in (model, refit)])[0, 1] > 0.8
    else:
        assert_same(subject, model, refit)
        model.forget(**subject.data(left[:5]))
        assert_same(subject, model, subject.fit(left[5:], like=model))


def test_a_renamed_class_keeps_its_answers_and_the_estimate(subject):
    old, new = subject.plan, copy.deepcopy(subject.plan).relabel({"class 00": "last"})
    expected = np.roll(old.predict_proba(subject.probe), -1, axis=1)
    assert_allclose(new.predict_proba(subject.probe), expected, atol=1e-6)
    if old.estimate_:
        assert new.estimate_["accuracy"] == pytest.approx(old.estimate_["accuracy"])


def test_fading_equals_weights(subject):
    rows = subject.many(400)
    assert_same(subject, subject.fit(rows).fade(0.3), subject.fit(weighing(rows, 0.3)))


def test_a_faded_row_is_forgotten_at_its_present_weight(subject, path):
    rows = subject.many(400)
    subject.fit(rows).fade(0.5).save(path, overwrite=True)
    model = load(path)
    with pytest.raises(LidstoneError, match="faded"):
        model.forget(**subject.data(rows[:5]))
    model.forget(**subject.data(weighing(rows[:5], 0.5)))
    assert_same(subject, model, subject.fit(weighing(rows[5:], 0.5), like=model))


def test_a_row_learned_after_a_fade_is_forgotten_whole(subject):
    rows = subject.many(400)
    model = subject.fit(rows[5:]).fade(0.5).partial_fit(**subject.data(rows[:5]))
    model.forget(**subject.data(rows[:5]) | {"sample_weight": [1] * 5 if model.textbook else None})
    assert_same(subject, model, subject.fit(weighing(rows[5:], 0.5), like=model))


@pytest.mark.parametrize("label", ["class 01", "new"])
def test_moving_equals_forgetting_and_updating(subject, label):
    rows = subject.many(400)
    X, old, _ = subject.data(rows[:5]).values()
    expected = subject.fit(rows).forget(X, old).partial_fit(X, [label] * 5)
    assert_same(subject, subject.fit(rows).move(X, old, [label] * 5), expected)


def test_a_class_goes_when_its_last_row_moves(subject):
    rows = subject.many(400)
    model = subject.fit([(*rows[0][:2], "a slip", 1.0), *rows[1:]])
    model.move(subject.table(rows[:1]), ["a slip"], [rows[0][2]])
    assert_same(subject, model, subject.fit(rows, like=model))


@pytest.mark.parametrize("route", ["relabel", "fade", "move"])
def test_an_interrupted_edit_is_all_or_nothing(subject, route):
    rows = subject.many(200)
    X, old, _ = subject.data(rows[:3]).values()
    change = {
        "relabel": lambda m: m.relabel({"class 00": "class 01"}),
        "fade": lambda m: m.fade(0.5),
        "move": lambda m: m.move(X, old, ["new"] * 3),
    }[route]
    assert_all_or_nothing(subject.fit(rows), change, subject.probe, tries=6)


UNSEEN = TEXT.table([(NOVEL["text"], "win", None, 1.0)])
SEEN, (LABEL,), _ = TEXT.data(TEXT.many(100)[:1]).values()


@pytest.mark.parametrize(
    ("verb", "arguments", "message"),
    [
        ("relabel", [{"class 00": "a", "absent": "b"}], "absent"),
        ("relabel", [dict.fromkeys(TEXT.labels)], "every class"),
        ("relabel", [{"class 00": " "}], "needs a name"),
        ("relabel", [["class 00"]], "takes a dict"),
        *[("fade", [factor], "above 0") for factor in (0, -1, 1.5, np.nan, "0.5", None)],
        ("fade", [1e-9], "leave nothing"),
        ("move", [UNSEEN, ["class 00"], ["class 01"]], "has not learned"),
        ("move", [SEEN, ["absent"], ["class 01"]], "has not learned"),
        ("move", [SEEN, [LABEL], [None]], "label"),
        ("move", [SEEN, [LABEL], ["a", "b"]], "2 labels"),
    ],
)
def test_a_refused_edit_changes_nothing(verb, arguments, message):
    before = saved(model := TEXT.fit(TEXT.many(100)))
    with pytest.raises(LidstoneError, match=message):
        getattr(model, verb)(*arguments)
    assert saved(model) == before


@pytest.mark.parametrize(
    ("names", "priors", "costs"),
    [
        ({"a": "z"}, {"z": 0.5, "b": 0.3, "c": 0.2}, {("z", "c"): 5, ("b", "c"): 2, ("z", "b"): 3}),
        ({"a": "b"}, {"b": 0.8, "c": 0.2}, {("b", "c"): 5}),
        ({"a": None}, {"b": 0.6, "c": 0.4}, {("b", "c"): 2}),
    ],
)
def test_priors_and_costs_follow_the_new_names(path, names, priors, costs):
    model = NaiveBayes(
        priors={"a": 0.5, "b": 0.3, "c": 0.2}, costs={("a", "c"): 5, ("b", "c"): 2, ("a", "b"): 3}
    )
    model.fit(["red", "green", "blue"] * 5, [*"abc"] * 5).relabel(names).save(path, overwrite=True)
    for one in model, load(path):
        assert (one.priors, one.costs) == (pytest.approx(priors), costs)
        assert one.predict(["green"]).tolist() == ["b"]


@pytest.mark.parametrize("textbook", [True, False])
def test_a_fading_filter_stays_bounded_and_follows_a_change(textbook):
    random, sizes = np.random.default_rng(0), []

    def week(number):
        y = random.integers(2, size=100)
        words = np.array(["parcel", "invoice"])[y ^ (number >= 42)]
        return [f"your {word} w{number}x{i} v{number}x{i}" for i, word in enumerate(words)], y

    fading, keeping = (NaiveBayes(textbook=textbook).fit(*week(0)) for _ in "12")
    for number in range(1, 50):
        rows = week(number)
        sizes.append(len(saved(fading.fade(0.5).partial_fit(*rows))))
        keeping.partial_fit(*rows)
    assert max(sizes[35:]) < 1.1 * max(sizes[20:25])
    assert fading.class_count_.sum() == pytest.approx(200)
    assert fading.score(*week(50)) > 0.95
    assert not textbook or keeping.score(*week(50)) < 0.05
