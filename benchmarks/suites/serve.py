"""The server over HTTP beside a scikit-learn pipeline, and through spamc beside bogofilter."""

import itertools
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from benchmarks import commands, data, markdown, serving
from benchmarks.measure import output
from benchmarks.run import Figures, Run
from benchmarks.suites.mail import Fold
from lidstone import NaiveBayes

CLIENTS, SECONDS, MESSAGES = 4, 4, 200


def report(run: Run) -> str:
    rows = []
    for name in ("sms-spam", "banking77"):
        ours, theirs, taught = (
            run.figures(f"{name}{how}", peer, partial(_http, run, name, peer, bool(how)))
            for peer, how in ((False, ""), (True, ""), (False, ", teaching"))
        )
        if ours and theirs and taught:
            rows += [
                _row(f"{name}: requests a second", "scikit-learn", ours["rate"], theirs["rate"], 3),
                _row(f"{name}: 99th percentile", "scikit-learn", ours["p99"], theirs["p99"], 3),
                _row(
                    f"{name}, a tenth teaching: requests a second",
                    "No teaching",
                    taught["rate"],
                    ours["rate"],
                    0.5,
                ),
            ]
    fold = Fold(run, 0)
    ours, theirs = (
        run.figures("mail", peer, partial(_mail, run, fold, peer)) for peer in (False, True)
    )
    if ours and theirs:
        rows.append(
            _row("One mail through `spamc`", "bogofilter", ours["median"], theirs["median"], 1)
        )
    starts = [run.figures("export", peer, partial(_start, run, peer)) for peer in (False, True)]
    if all(starts):
        job, times = "Exported Python, sms-spam: start and predict", (s["seconds"] for s in starts)
        rows.append(_row(job, "A pickled pipeline", *times, 15))
    ping = (
        f"\n\nA bare ping through `spamc` takes {markdown.duration(ours['ping'])}." if ours else ""
    )
    return markdown.table(rows) + ping


def _row(job: str, peer: str, ours: float, theirs: float, target: float) -> dict[str, str]:
    is_rate = job.endswith("a second")
    show, ratio = (
        ("{:,.0f}".format, ours / theirs) if is_rate else (markdown.duration, theirs / ours)
    )
    return {
        "Job": job,
        "Peer": peer,
        "Ours": show(ours),
        "Theirs": show(theirs),
        "Ratio": markdown.times(ratio),
        "Target": markdown.times(target),
        "Met": markdown.VERDICTS[ratio >= target],
    }


def _http(run: Run, name: str, peer: bool, teaching: bool) -> Figures:
    X, y, new, labels = data.texts(run, name)
    if peer:
        pipeline = make_pipeline(CountVectorizer(), MultinomialNB()).fit(X, y)
        (path := run.scratch / "pipeline.pickle").write_bytes(pickle.dumps(pipeline))
        server = serving.running(sys.executable, "-m", "benchmarks.serving", path)
    else:
        NaiveBayes().fit(X, y).save(path := run.scratch / f"{name}-{teaching}.lid")
        server = serving.lidstone(path)
    requests = [
        serving.post("/update", rows=[new[at]], labels=[str(labels[at])])
        if teaching and n % 10 == 0
        else serving.post("/predict", rows=[new[at]])
        for n, at in enumerate(np.random.default_rng(0).permutation(len(new)).tolist())
    ]
    with server as (_, [port]), ThreadPoolExecutor(CLIENTS) as pool:
        shared = itertools.cycle(requests)
        for seconds in (1, run.size(SECONDS, 1)):  # the first round warms up
            start = time.perf_counter()
            loads = [
                pool.submit(serving.Client(port).timed, shared, seconds) for _ in range(CLIENTS)
            ]
            times = np.concatenate([load.result() for load in loads])
        return {"rate": len(times) / (time.perf_counter() - start), "p99": np.quantile(times, 0.99)}


def _start(run: Run, peer: bool) -> Figures:
    X, y, new, _ = data.texts(run, "sms-spam")
    if peer:
        pipeline = make_pipeline(CountVectorizer(), MultinomialNB()).fit(X, y)
        (path := run.scratch / "pipeline.pickle").write_bytes(pickle.dumps(pipeline))
        return commands.script(run, "text", path, new[0])
    NaiveBayes().fit(X, y).export(run.scratch / "exported.py")
    code = "import sys; sys.path[0] = sys.argv[1]; import exported; exported.predict(sys.argv[2])"
    return commands.repeated(run, sys.executable, "-Bc", code, run.scratch, new[0])


def _mail(run: Run, fold: Fold, peer: bool) -> Figures:
    def median(*command: object) -> Figures:
        times, files = [], sorted(fold.test.glob("*/*"), key=lambda file: file.name)
        for file in files[:: max(len(files) // run.size(MESSAGES, 10), 1)]:
            with file.open("rb") as message:
                start = time.perf_counter()
                done = subprocess.run(list(map(str, command)), stdin=message, capture_output=True)
                times.append(time.perf_counter() - start)
            assert done.returncode <= 1 and done.stdout
        return {"median": float(np.median(times))}

    output(fold.their_training() if peer else fold.our_training())
    if peer:
        return median("bogofilter", "-C", "-d", fold.root, "-e", "-TT")
    with serving.lidstone(fold.model, "--spamd-port", 0) as (_, [_, port]):
        spamc = "spamc", "-x", "-d", "127.0.0.1", "-p", port
        return median(*spamc, "-c") | {"ping": median(*spamc, "-K")["median"]}
