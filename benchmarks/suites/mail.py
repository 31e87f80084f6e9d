"""A spam filter on raw messages, beside bogofilter."""

import shutil
import sys
import tarfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import commands, data, jobs, markdown
from benchmarks.commands import LIDSTONE
from benchmarks.measure import output
from benchmarks.run import Figures, Run

FOLDS = 3
CLASSES = ("ham", "spam")


class Fold:
    """Folders `train` and `test`, each with `ham` and `spam`, and both filters' commands."""

    def __init__(self, run: Run, number: int) -> None:
        self.root = run.scratch / str(number)
        self.train, self.test, self.model = (self.root / n for n in ("train", "test", "model.lid"))
        with tarfile.open(data.folder("spamassassin") / "raw/messages.tar.gz") as archive:
            archive.extractall(self.train, filter="data")
        for label in CLASSES:
            (self.test / label).mkdir(parents=True)
            for file in sorted((self.train / label).iterdir())[number::FOLDS]:
                file.rename(self.test / label / file.name)

    def our_training(self) -> list[object]:
        return [LIDSTONE, "train", self.train, "--label", "label", "-o", self.model]

    def their_training(self) -> list[object]:
        """Into a new word list each time, as ours starts from nothing too."""
        learn = 'bogofilter -C -d "$0" -n -B "$1"/ham/* && bogofilter -C -d "$0" -s -B "$1"/spam/*'
        return ["sh", "-c", f'rm -f "$0"/wordlist.db && {learn}', self.root, self.train]

    def ours(self, messages: Path) -> list[object]:
        return [LIDSTONE, "predict", self.model, messages, "--format", "mail"]

    def theirs(self, messages: Path) -> list[object]:
        files = sorted(messages.iterdir()) if messages.is_dir() else [messages]
        return ["bogofilter", "-C", "-d", self.root, "-e", "-TT", "-B", *files]

    def our_scores(self, label: str) -> np.ndarray:
        answers = pl.read_csv(output(self.ours(self.test / label)))
        sure = answers["probability"].to_numpy()
        return np.where(answers["prediction"] == "spam", sure, 1 - sure)

    def their_scores(self, label: str) -> np.ndarray:
        lines = output(self.theirs(self.test / label)).splitlines()
        return np.array([float(line.split()[-1]) for line in lines])


def report(run: Run) -> str:
    if not shutil.which("bogofilter"):
        sys.exit("This suite needs bogofilter. On Debian: apt install bogofilter")
    folds = [Fold(run, number) for number in range(run.size(FOLDS, 1))]
    ours = run.figures(
        "accuracy", False, partial(_score, folds, Fold.our_training, Fold.our_scores)
    )
    theirs = run.figures(
        "accuracy", True, partial(_score, folds, Fold.their_training, Fold.their_scores)
    )
    rows = [
        {
            "Held-out messages": title,
            "Ours": f"{ours[what]:.1%}",
            "bogofilter": f"{theirs[what]:.1%}",
            "Target": "no worse",
            "Met": markdown.VERDICTS[ours[what] >= theirs[what]],
        }
        for what, title in (
            ("accuracy", "Accuracy, cut at 0.5"),
            ("hindsight", "Accuracy, at each filter's best cut in hindsight"),
        )
        if ours and theirs
    ]
    peer = output(["bogofilter", "-V"]).decode().splitlines()[0].replace(" version", "")
    return f"{markdown.table(rows)}\n\n{jobs.table(jobs.compare(run, _jobs(run, folds[0], peer)))}"


def _score(
    folds: list[Fold], training: Callable[[Fold], list], scores: Callable[[Fold, str], np.ndarray]
) -> Figures:
    for fold in folds:
        output(training(fold))
    ham, spam = (np.concatenate([scores(fold, label) for fold in folds]) for label in CLASSES)
    cuts = np.unique([*ham, *spam])

    def accuracy(cut: float) -> float:
        return float(np.concatenate([ham <= cut, spam > cut]).mean())

    return {"accuracy": accuracy(0.5), "hindsight": max(map(accuracy, cuts))}


def _jobs(run: Run, fold: Fold, peer: str) -> list[jobs.Job]:
    def timed(training: list[object], command: list[object]) -> Figures:
        output(training)
        output(command)
        return commands.repeated(run, *command)

    def job(name: str, ours: list[object], theirs: list[object]) -> jobs.Job:
        sides = (fold.our_training(), ours), (fold.their_training(), theirs)
        return jobs.Job(name, *(partial(timed, *side) for side in sides), peer, target=0)

    spam = fold.test / "spam"
    messages, learned = sorted(spam.iterdir()), len(list(fold.train.glob("*/*")))
    return [
        job(f"Train on {learned} messages", fold.our_training(), fold.their_training()),
        job(f"Classify {len(messages)} messages", fold.ours(spam), fold.theirs(spam)),
        job("Classify one message", fold.ours(messages[0]), fold.theirs(messages[0])),
    ]
