"""A change is all or nothing, at whichever line an interrupt comes."""

import copy
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from core.subjects import NOVEL
from scipy import sparse

import lidstone
from lidstone import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, NaiveBayes
from lidstone.text.tally import Tally

SOURCE = str(Path(lidstone.__file__).parent)


def interrupted(change, model, line):
    """Run the change, with Ctrl-C at this line of the commit. Returns how many lines it ran."""
    lines = 0

    def trace(frame, event, _):
        nonlocal lines
        if event == "line" and (lines or frame.f_code.co_name == "_commit"):
            lines += 1
            if lines == line:
                raise KeyboardInterrupt
        return trace if frame.f_code.co_filename.startswith(SOURCE) else None

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        with suppress(KeyboardInterrupt):
            change(model)
    finally:
        sys.settrace(earlier)
    return lines


def assert_all_or_nothing(start, change, probe, tries=25):
    def state(model):
        return np.append(model.predict_joint_log_proba(probe), model.class_count_)

    def same(a, b):
        return a.shape == b.shape and np.allclose(a, b, rtol=1e-9, atol=1e-9)

    lines = interrupted(change, done := copy.deepcopy(start), 0)
    before, after, undone = state(start), state(done), 0
    assert not same(before, after)
    for line in np.unique(np.linspace(1, lines, tries).astype(int)):
        state(model := copy.deepcopy(start))  # fills the caches, which must not go stale
        interrupted(change, model, line)
        if same(state(model), before):
            undone += 1
            change(model)
        assert same(state(model), after), line
    assert undone


@pytest.mark.parametrize("route", ["few rows", "batch", "new class", "forget", "forget a class"])
def test_every_family(subject, route):
    rows = subject.many(700)
    cells = [NOVEL.get(kind, 55.5) for kind in subject.kinds]
    novel, other = (*cells, rows[0][2], 1.0), (*cells, "other", 1.0)
    verb, given, known = {
        "few rows": ("partial_fit", [novel, *rows[:3]], []),
        "batch": ("partial_fit", [novel, *rows[:70]], []),
        "new class": ("partial_fit", [other], []),
        "forget": ("forget", [novel, *rows[:3]], [novel]),
        "forget a class": ("forget", [other], [other]),
    }[route]
    probe = subject.table([novel, *rows[:20]])
    start = subject.fit(rows + known)
    assert_all_or_nothing(start, lambda m: getattr(m, verb)(**subject.data(given)), probe)


def test_at_every_line_of_an_update_that_prunes():
    texts = [f"w{i} w{i + 1} w{i % 7}" for i in range(60)]
    start = NaiveBayes(max_features=190).fit(texts, np.arange(60) % 12)
    more = [" ".join(f"v{i}" for i in range(50)) + " w3 w3"]
    assert_all_or_nothing(start, lambda m: m.partial_fit(more, [1]), texts + more, tries=1000)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("rows", [2, 100])
@pytest.mark.parametrize("make", [BernoulliNB, CategoricalNB, ComplementNB, GaussianNB])
def test_the_drop_ins(make, rows, form):
    X, y = np.random.default_rng(0).integers(4, size=(200, 5)), np.arange(200) % 3
    more = form(X[:rows] + 1)
    assert_all_or_nothing(make().fit(X, y), lambda m: m.partial_fit(more, y[:rows]), X[:20])


def test_a_signal_handler_cannot_save_half_a_change(tmp_path, monkeypatch):
    model = NaiveBayes().fit(["win cash", "see you"], [1, 0])
    monkeypatch.setattr(Tally, "count", lambda *_: model.save(tmp_path / "m.lid"))
    with pytest.raises(lidstone.LidstoneError, match="signal handler"):
        model.partial_fit(["win more"], [1])
    assert model.class_count_.sum() == 2 and not list(tmp_path.iterdir())
