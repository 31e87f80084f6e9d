"""Models work after a fork, from several Python threads, and in joblib's workers."""

import copy
import multiprocessing
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from core.made_up import tickets
from joblib import Parallel, delayed
from numpy.testing import assert_allclose
from scipy import sparse

from lidstone import GaussianNB, NaiveBayes, load, merge
from lidstone.kernels.threads import in_parallel, thread_count
from lidstone.tuning import newton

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
def test_threads_that_update_one_model_lose_nothing(textbook):
    model = NaiveBayes(textbook=textbook).fit(ROWS[:100], "label")
    parts = [*ROWS[100:200].iter_slices(2), *ROWS[200:].iter_slices(25)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda part: model.partial_fit(part, "label").predict(ROWS), parts))
    assert not model.forget(ROWS, "label").class_count_.any()


def test_threads_that_all_bring_the_first_rows_lose_nothing():
    model = NaiveBayes(kinds={"body": "text", "product": "categorical"})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda part: model.partial_fit(part, "label"), ROWS.iter_slices(100)))
    assert model.class_count_.sum() == len(ROWS)


def steps_of(rows):
    """One of each route: a few rows, a slight batch, a large one, a new class, forgetting."""
    other = rows[300:310].with_columns(label=pl.lit("other"))
    updates = [*rows[200:230].iter_slices(1), rows[230:250], rows[250:400], other]
    return [("partial_fit", part) for part in updates] + [("forget", other), ("forget", rows[:9])]


@pytest.mark.parametrize(
    "read",
    [
        lambda model, _: model,
        lambda model, path: model.save(path) or load(path),
        lambda model, _: pickle.loads(pickle.dumps(model)),
        lambda model, _: copy.deepcopy(model),
        lambda model, _: merge([model]),
    ],
    ids=["predict", "save", "pickle", "deepcopy", "merge"],
)
@pytest.mark.parametrize("textbook", [True, False])
def test_a_reader_sees_the_model_between_two_changes(read, textbook, tmp_path):
    alone, model = (NaiveBayes(textbook=textbook).fit(ROWS[:200], "label") for _ in range(2))
    states = [alone.predict_proba(ROWS[:20])]
    states += [
        getattr(alone, v)(part, "label").predict_proba(ROWS[:20]) for v, part in steps_of(ROWS)
    ]

    def change():
        for verb, part in steps_of(ROWS):
            getattr(model, verb)(part, "label")

    interval, reads = sys.getswitchinterval(), 0
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(1) as pool:
            writer = pool.submit(change)
            while not writer.done() or not reads:
                seen, reads = read(model, tmp_path / "m.lid").predict_proba(ROWS[:20]), reads + 1
                assert any(
                    s.shape == seen.shape and np.allclose(s, seen, atol=1e-9) for s in states
                )
            writer.result()
    finally:
        sys.setswitchinterval(interval)
    assert_allclose(model.predict_proba(ROWS[:20]), states[-1], atol=1e-9)


@pytest.mark.parametrize("verb", ["partial_fit", "tune"])
def test_readers_do_not_wait_for_tuning(verb, monkeypatch, tmp_path):
    model = NaiveBayes().fit(ROWS[:200], "label")
    before, fitting, go_on = model.predict_proba(ROWS), threading.Event(), threading.Event()

    def held_up(*arguments, real=newton.derivatives):
        fitting.set()
        assert go_on.wait(60)
        return real(*arguments)

    monkeypatch.setattr(newton, "derivatives", held_up)
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(getattr(model, verb), ROWS[:200], "label")
        assert fitting.wait(60)
        model.set_params(min_confidence=0.5).save(tmp_path / "m.lid")
        assert_allclose(model.predict_proba(ROWS), before)
        go_on.set()
        writer.result()
    model.save(tmp_path / "m.lid")
    assert load(tmp_path / "m.lid").min_confidence == 0.5


def test_a_slow_reader_keeps_its_model_and_holds_up_no_writer():
    model = NaiveBayes().fit(ROWS[:200], "label")
    before = model.predict_proba(ROWS)

    def batches():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(model.partial_fit, ROWS[200:205], "label").result(timeout=60)
        yield from ROWS.to_arrow().to_batches()

    stream = pa.RecordBatchReader.from_batches(ROWS.to_arrow().schema, batches())
    assert_allclose(model.predict_proba(stream), before)
    assert model.class_count_.sum() == 205


def test_the_number_of_threads_honours_its_limits(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [thread_count(n) for n in (None, -1, -2, -20, 3)] == [8, 8, 7, 1, 3]
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert [thread_count(n) for n in (None, 3)] == [2, 3]


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("rows", [1, 300])
def test_one_job_starts_no_threads_to_predict_from_wide_counts(n_jobs, rows, monkeypatch):
    X = sparse.random_array((300, 200_000), density=0.002, format="csr", rng=0)
    model = NaiveBayes(textbook=True, n_jobs=n_jobs).fit(X, np.arange(300) % 3)
    started, start = [], threading.Thread.start
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(threading.Thread, "start", lambda t: (started.append(t), start(t)))
    for first in range(0, 300, rows):  # the table of slopes is derived once that pays
        model.predict(X[first : first + rows])
    assert bool(started) == (n_jobs > 1)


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
