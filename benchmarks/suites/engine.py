"""The textbook models, beside scikit-learn's."""

from collections.abc import Iterator
from functools import cache, partial

from benchmarks import data, jobs, peers, synthetic
from benchmarks.contest import TEXTBOOK, Contest
from benchmarks.run import Run
from lidstone import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB


def report(run: Run) -> str:
    return jobs.table(jobs.compare(run, _jobs(run)))


def _jobs(run: Run) -> Iterator[jobs.Job]:
    for name in ("imdb", "20newsgroups"):
        texts = partial(data.texts, run, name)
        contest = Contest(run, f"Raw text, {name}", texts, TEXTBOOK, peers.word_counts())
        yield from contest.jobs(fit=40, predict=40)

    numbers = partial(synthetic.normal, run, 1_000_000, 50, 10)
    codes = partial(synthetic.categories, run, 1_000_000, 30, 10)
    counts = cache(partial(synthetic.counts, run, 300_000, 100_000, 20))
    csr = "CSR 300,000 × 100,000, 20 classes"
    for name, load, model, fit, predict in (
        ("Gaussian, 1,000,000 × 50, 10 classes", numbers, GaussianNB, 20, 25),
        ("Categorical, 1,000,000 × 30, 10 classes", codes, CategoricalNB, 40, 15),
        (f"Multinomial, {csr}", counts, MultinomialNB, 5, 3),
        (f"Complement, {csr}", counts, ComplementNB, 5, 3),
        (f"Bernoulli, {csr}", counts, BernoulliNB, 5, 3),
    ):
        contest = Contest(run, name, load, model, peers.same_as(model))
        yield from contest.jobs(fit=fit, predict=predict)
