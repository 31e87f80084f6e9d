"""fastText behind `fit` and `predict_proba`, with the preprocessing that its tutorial advises."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import fasttext
import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

_TOKEN = re.compile(r"[一-鿿]|[^\W一-鿿]+|\S")  # a Chinese character, a word or a mark
_LABEL = "__label__"
_DEFAULT_BUDGET = 300  # seconds: fastText's own
_EPOCHS, _THRESHOLDS = (5, 25, 100, 400), (0.001, 0.01, 0.02, *np.arange(1, 19) / 20)
_MOST_LINES = 5_000_000  # rows times epochs: only a small set gains by more epochs


def _line(text: str) -> str:
    return " ".join(_TOKEN.findall(text.lower()))


class FastText:
    """Bigrams at rate 0.5 in 20 dimensions, or whatever `autotune` seconds of search choose."""

    def __init__(self, folder: Path, epochs: int = 25, autotune: int = 0) -> None:
        self.folder, self.autotune = folder, autotune
        self.options = {} if autotune else {"wordNgrams": 2, "epoch": epochs, "lr": 0.5, "dim": 20}

    def prepare(self, texts: Sequence[str], y: np.ndarray) -> Self:
        """Write the input files. Lines are shuffled, since fastText learns them in order."""
        self.classes_, codes = np.unique(y, return_inverse=True)
        lines = [f"{_LABEL}{code} {_line(text)}\n" for code, text in zip(codes, texts, strict=True)]
        np.random.default_rng(0).shuffle(lines)
        if self.autotune:
            lines, held_out = train_test_split(lines, test_size=0.1, random_state=0)
            self.options["autotuneValidationFile"] = self._write("validation.txt", held_out)
            large = sum(map(len, lines)) > 10**7  # each trial then takes a good part of a minute
            self.options["autotuneDuration"] = _DEFAULT_BUDGET if large else self.autotune
        self.options["input"] = self._write("train.txt", lines)
        return self

    def train(self, tries: int = 3) -> Self:
        try:
            self.model = fasttext.train_supervised(**self.options, thread=2, verbose=0)
        except RuntimeError:  # at the high rates that autotune picks, a run can diverge
            if tries == 1:
                raise
            self.train(tries - 1)
        return self

    def fit(self, texts: Sequence[str], y: np.ndarray) -> Self:
        return self.prepare(texts, y).train()

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        proba = self._outputs(texts)
        return proba / proba.sum(axis=1, keepdims=True)

    def _outputs(self, texts: Sequence[str]) -> np.ndarray:
        proba = np.zeros((len(texts), len(self.classes_)))
        answers = self.model.predict([_line(text) for text in texts], k=-1)
        for row, names, values in zip(proba, *answers, strict=True):
            row[[int(name.removeprefix(_LABEL)) for name in names]] = values
        return proba

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        names, _ = self.model.predict([_line(text) for text in texts])
        return self.classes_[[int(best.removeprefix(_LABEL)) for (best,) in names]]

    def _write(self, name: str, lines: list[str]) -> str:
        (self.folder / name).write_text("".join(lines), encoding="utf-8")
        return str(self.folder / name)


class OneAgainstAll(FastText):
    """For a 0/1 matrix of labels. Held-out rows choose the epochs and the threshold by micro F1."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.options |= {"loss": "ova", "dim": 50, "bucket": 200_000}

    def fit(self, texts: Sequence[str], y: np.ndarray) -> Self:
        some, held_out, y_some, truth = train_test_split(texts, y, test_size=0.1, random_state=0)
        f1 = {}
        for epochs in (n for n in _EPOCHS if n * len(some) <= _MOST_LINES):
            proba = self._learn(some, y_some, epochs).predict_proba(held_out)
            f1 |= {(epochs, t): f1_score(truth, proba >= t, average="micro") for t in _THRESHOLDS}
        epochs, self.threshold = max(f1, key=f1.get)
        return self._learn(texts, y, epochs)

    def _learn(self, texts: Sequence[str], y: np.ndarray, epochs: int) -> Self:
        self.classes_ = np.arange(y.shape[1])
        lines = [
            "".join(f"{_LABEL}{code} " for code in np.flatnonzero(row)) + f"{_line(text)}\n"
            for row, text in zip(y, texts, strict=True)
        ]
        np.random.default_rng(0).shuffle(lines)
        self.options |= {"input": self._write("train.txt", lines), "epoch": epochs}
        return self.train()

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        return self._outputs(texts)

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        return (self._outputs(texts) >= self.threshold).astype(int)
