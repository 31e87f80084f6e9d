"""Whether the server loses a change when it is killed, and whether its memory grows."""

import itertools
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import psutil

from benchmarks import data, markdown, serving
from benchmarks.run import Figures, Run
from lidstone import NaiveBayes, load

KILLS, MINUTES = 100, 10


def report(run: Run) -> str:
    kills, soak = (run.figures(f.__name__, False, partial(f, run)) for f in (killed, soaked))
    rows = []
    if kills:
        result = "{acknowledged:,.0f} updates acknowledged, {lost:.0f} lost, {twice:.0f} doubled"
        rows.append({"Trial": f"{KILLS} kills", "Result": result.format(**kills)})
    if soak:
        memory = ", ".join(markdown.size(soak[key]) for key in ("first", "middle", "last"))
        result = f"{soak['requests']:,.0f} requests. Memory after 1, 5 and 10 minutes: {memory}"
        rows.append({"Trial": f"{MINUTES} minutes under load", "Result": result})
    return markdown.table(rows)


def killed(run: Run) -> Figures:
    """Four clients teach while the server saves as often as it can. Each row has its own word."""
    X, y, new, _ = data.texts(run, "sms-spam")
    NaiveBayes().fit(X, y).save(path := run.scratch / "killed.lid")
    numbers, sent, acknowledged, draw = itertools.count(), [], [], random.Random(0)

    def feedback(ids: list[int]) -> bytes:
        rows = [f"{new[n % len(new)]} word{n}" for n in ids]
        return serving.post("/update", rows=rows, labels=["spam"] * len(ids), ids=ids)

    def teach(port: int) -> None:
        with suppress(OSError):
            client = serving.Client(port)
            for n in numbers:
                sent.append(n)
                client.ask(feedback([n]))
                acknowledged.append(n)

    for _ in range(run.size(KILLS, 2)):
        with serving.lidstone(path, "--save-every", 0) as (process, [port]):
            threading.Timer(draw.uniform(0.1, 0.7), process.kill).start()
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(teach, [port] * 4))
    with serving.lidstone(path) as (_, [port]):
        client = serving.Client(port)
        unknown = sum(
            json.loads(client.ask(feedback(acknowledged[at : at + 10_000])))["learned"]
            for at in range(0, len(acknowledged), 10_000)
        )
        client.ask(feedback([next(numbers), *set(sent) - set(acknowledged)]))
    surplus = load(path).class_count_.sum() - len(y) - len(sent) - 1
    return {
        "acknowledged": len(acknowledged),
        "lost": unknown + max(-surplus, 0),
        "twice": max(surplus, 0),
    }


def soaked(run: Run) -> Figures:
    """A tenth of the requests teach, with new ids. The texts recur, so the model is bounded."""
    X, y, new, labels = data.texts(run, "sms-spam")
    NaiveBayes().fit(X, y).save(path := run.scratch / "soaked.lid")
    requests = (
        serving.post("/update", rows=[new[at]], labels=[str(labels[at])], ids=[n])
        if n % 10 == 0
        else serving.post("/explain" if n % 100 == 1 else "/predict", rows=[new[at]])
        for n, at in enumerate(itertools.cycle(range(len(new))))
    )
    with serving.lidstone(path) as (process, [port]):
        client, memory, count = serving.Client(port), [], 0
        for _ in range(MINUTES):
            count += len(client.timed(requests, 0.1 if run.quick else 60))
            memory.append(psutil.Process(process.pid).memory_info().rss)
    return {"requests": count, "first": memory[0], "middle": memory[4], "last": memory[-1]}
