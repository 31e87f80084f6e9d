"""The default models, single rows and the command line, each against its own target."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

from river.feature_extraction import BagOfWords
from river.naive_bayes import MultinomialNB

from benchmarks import commands, data, jobs, measure, peers, synthetic, tabular
from benchmarks.commands import Commands
from benchmarks.contest import TEXTBOOK, Contest
from benchmarks.fast_text import FastText
from benchmarks.jobs import Job
from benchmarks.run import Figures, Run
from lidstone import GaussianNB, NaiveBayes

MESSAGE = "The shuttle's launch was delayed again, and the orbit will have to change."


def report(run: Run) -> str:
    groups = _default_text, _default_table, _scripts, _single_rows, _online
    groups += _cold_starts, _command_line
    return jobs.table(jobs.compare(run, (job for group in groups for job in group(run))))


def _default_text(run: Run) -> Iterator[Job]:
    for name, more in (("imdb", _explaining), ("20newsgroups", _saved_model)):
        texts = partial(data.texts, run, name)
        contest = Contest(run, f"Default text, {name}", texts, NaiveBayes, peers.linear_svc())
        yield from contest.jobs(fit=15, predict=20)
        yield _against_fasttext(run, contest)
        yield from more(run, contest)


def _against_fasttext(run: Run, contest: Contest) -> Job:
    def theirs() -> Figures:
        peer = FastText(run.scratch, epochs=5).prepare(contest.data().X, contest.data().y)
        return measure.call(peer.train, contest.budget)

    ours = partial(contest.time_ours, "fit")
    return Job(f"{contest.name}: fit, beside fastText", ours, theirs, "fastText, 5 epochs", 5)


def _explaining(run: Run, contest: Contest) -> Iterator[Job]:
    def ours() -> Figures:
        work = partial(contest.ours.explain(), top=10)
        work()
        return measure.call(work, contest.budget)

    name, predict = f"{contest.name}: explain, top 10", partial(contest.time_ours, "predict")
    yield Job(name, ours, predict, "our own `predict`", 1 / 5, against_itself=True)


def _predict_command(run: Run, contest: Contest, target: float) -> Job:
    return Job(
        f"{contest.name}: `lidstone predict --text`",
        lambda: commands.lidstone(run, "predict", contest.ours.saved(), "--text", MESSAGE),
        lambda: commands.script(run, "text", contest.theirs.saved(), MESSAGE),
        f"pickled {contest.peer}",
        target,
    )


def _saved_model(run: Run, contest: Contest) -> Iterator[Job]:
    ours, theirs, peer = contest.ours.saved, contest.theirs.saved, f"pickled {contest.peer}"
    yield _predict_command(run, contest, target=2)
    yield Job(
        f"{contest.name}: file size",
        lambda: {"bytes": ours().stat().st_size},
        lambda: {"bytes": theirs().stat().st_size},
        peer,
        target=5,
        compared="bytes",
    )


def _default_table(run: Run) -> Iterator[Job]:
    table = partial(synthetic.tangled, run, 1_000_000, 20)
    contest = Contest(run, "Default table, 1,000,000 × 20", table, NaiveBayes, peers.BOOSTING)
    return contest.jobs(fit=5, predict=5)


def _scripts(run: Run) -> Iterator[Job]:
    for name, texts, analyzer in (
        ("Chinese", partial(data.texts, run, data.CHINESE), "char"),
        ("Cyrillic", partial(data.cyrillic, run, "20newsgroups"), "word"),
    ):
        peer = peers.word_counts(analyzer)
        contest = Contest(run, f"Textbook text, {name}", texts, TEXTBOOK, peer)
        yield from contest.jobs(fit=20, predict=20)


def _single_rows(run: Run) -> Iterator[Job]:
    def row() -> data.Split:
        return synthetic.normal(run, 10_000, 50, 10).first(1)

    def text() -> data.Split:
        return data.texts(run, "sms-spam").first(1)

    for name, *sides in (
        ("One Gaussian row", row, GaussianNB, peers.same_as(GaussianNB)),
        ("One short text, textbook", text, TEXTBOOK, peers.word_counts()),
        ("One short text, default", text, NaiveBayes, peers.text_logistic()),
    ):
        yield from Contest(run, name, *sides).jobs(probabilities=10)


def _online(run: Run) -> Iterator[Job]:
    """From an empty model, learn each message and then predict the next."""

    def timed(stream: Callable[[list], None], warm_up: bool = False) -> Figures:
        steps = list(pairwise(data.text_frame(run, "sms-spam").select("text", "label").rows()))
        if warm_up:
            stream(steps)
        return measure.call(partial(stream, steps), 0 if run.quick else measure.CALL_BUDGET)

    def ours(make: Callable[[], NaiveBayes], steps: list) -> None:
        model = make()
        for (text, label), (following, _) in steps:
            model.partial_fit([text], [label]).predict_proba([following])

    def river(steps: list) -> None:
        words, model = BagOfWords(), MultinomialNB()  # River's own pipeline would add overhead
        for (text, label), (following, _) in steps:
            model.learn_one(words.transform_one(text), label)
            model.predict_proba_one(words.transform_one(following))

    for mode, make in (("textbook", TEXTBOOK), ("default", NaiveBayes)):
        yield Job(
            f"Learn, then predict, sms-spam message by message, {mode}",
            partial(timed, partial(ours, make), warm_up=True),
            partial(timed, river),
            "River `BagOfWords` + `MultinomialNB`",
            target=2,
        )


def _cold_starts(run: Run) -> Iterator[Job]:
    """A new process loads a small default model and predicts one row."""

    def job(contest: Contest, rows: Callable[[], list], convert: str = "list") -> Job:
        def ours() -> Figures:
            model, X = f"lidstone.load({str(contest.ours.saved())!r})", f"{convert}({rows()})"
            return commands.program(run, f"import lidstone, numpy; print({model}.predict({X})[0])")

        def theirs() -> Figures:
            return commands.script(run, "rows", contest.theirs.saved(), json.dumps(rows()))

        name = f"{contest.name}: import, load and predict"
        return Job(name, ours, theirs, f"pickled {contest.peer}", target=4)

    texts = partial(data.texts, run, "sms-spam")
    text = Contest(run, "Cold start, sms-spam", texts, NaiveBayes, peers.word_counts())
    yield job(text, lambda: [MESSAGE])
    yield _predict_command(run, text, target=5)

    numbers = partial(synthetic.normal, run, 10_000, 8, 3)
    array = Contest(run, "Cold start, an array", numbers, NaiveBayes, peers.same_as(GaussianNB))
    yield job(array, lambda: array.data().new[:1].tolist(), "numpy.array")

    def adult() -> data.Split:
        return tabular.splits(run, "adult")[0]

    table = Contest(run, "Cold start, adult as dicts", adult, NaiveBayes, peers.ONE_HOT_GAUSSIAN)
    yield job(table, lambda: table.data().new.dropna()[:1].to_dict("records"))


def _command_line(run: Run) -> Iterator[Job]:
    small = Commands(run, "sms-spam", partial(data.text_csv, run, "sms-spam"))
    yield small.train(target=1.5)

    def first_run() -> Figures:
        command, empty = [commands.LIDSTONE, *small.training()], run.scratch / "kernels"
        return measure.process(command, budget=0, NUMBA_CACHE_DIR=str(empty))

    yield Job("`lidstone train`, sms-spam, first run on an empty cache", first_run, target=20)
    large = Commands(run, "1 GB CSV", partial(data.text_csv, run, "imdb", 1), "--textbook")
    yield large.train(target=20, memory_target=4)
