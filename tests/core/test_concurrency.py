"""Models work after a fork, from several Python threads, and in joblib's workers."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from core.made_up import tickets
from joblib import Parallel, delayed
from numpy.testing import assert_allclose

from lidstone import GaussianNB, NaiveBayes
from lidstone.kernels.threads import in_parallel, thread_count

ROWS = tickets(400)
TEXTS, LABELS = ROWS["body"].to_list(), ROWS["label"].to_list()
Y = np.arange(40_000) % 3
X = np.random.default_rng(0).normal(Y[:, None], 1, (len(Y), 10))  # enough for several threads
JOBS = {
    "drop-in": lambda: GaussianNB().fit(X, Y).predict_proba(X)[:400],
    "table": lambda: NaiveBayes().fit(X[:400], Y[:400]).predict_proba(X)[:400],
    "text": lambda: NaiveBayes().fit(TEXTS, LABELS).predict_proba(TEXTS),
}


def run(job):
    return JOBS[job]()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("job", JOBS)
def test_in_a_forked_child(job):
    expected, context = run(job), multiprocessing.get_context("fork")
    answers = context.Queue()
    child = context.Process(target=lambda: answers.put(run(job)))
    child.start()
    try:
        assert_allclose(answers.get(timeout=30), expected)
    finally:
        child.kill()


@pytest.mark.parametrize("job", JOBS)
def test_in_python_threads(job):
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(run, [job] * 3):
            assert_allclose(found, run(job))


def test_in_joblib_workers():
    model = NaiveBayes().fit(ROWS, "label")
    calls = [delayed(model.predict_proba)(ROWS), delayed(thread_count)(None)]
    proba, threads = Parallel(n_jobs=2)(calls)
    assert_allclose(proba, model.predict_proba(ROWS))
    assert threads <= max(thread_count(None) // 2, 1)


@pytest.mark.parametrize("textbook", [True, False])
def test_threads_share_one_model_that_goes_on_learning(textbook):
    model = NaiveBayes(textbook=textbook).fit(ROWS[:100], "label")

    def learn_and_predict(part):
        return model.partial_fit(part, "label").predict_proba(ROWS).sum(axis=1)

    parts = [*ROWS[100:200].iter_slices(2), *ROWS[200:].iter_slices(25)]
    with ThreadPoolExecutor(4) as pool:
        assert_allclose(list(pool.map(learn_and_predict, parts)), 1)
    assert not model.forget(ROWS, "label").class_count_.any()


def test_the_number_of_threads_honours_its_limits(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [thread_count(n) for n in (None, -1, -2, -20, 3)] == [8, 8, 7, 1, 3]
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert [thread_count(n) for n in (None, 3)] == [2, 3]


def test_diagnosing_beside_updates_ends_and_loses_nothing():
    rows = tickets(200)
    model = NaiveBayes().fit(rows, "label")
    work = [
        lambda: model.diagnose(rows, "label"),
        lambda: model.tune(rows, "label"),
        lambda: [model.partial_fit(row, "label") for row in rows[:40].iter_slices(1)],
    ]
    with ThreadPoolExecutor(3) as pool:
        for future in [pool.submit(job) for job in work]:
            future.result(timeout=300)
    assert model.class_count_.sum() == 240


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
def test_threads_keep_the_order_of_results_and_of_errors(n_jobs):
    assert in_parallel(str, range(50), n_jobs) == list(map(str, range(50)))

    def work(item):
        if item >= 7:
            raise IndexError(item)

    with pytest.raises(IndexError, match=r"^7$"):
        in_parallel(work, range(50), n_jobs)
