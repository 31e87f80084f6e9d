"""What the user asks of a model. `NaiveBayes` documents each setting."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from typing import Any, Literal

from lidstone.errors import LidstoneError
from lidstone.text.lexicon import NO_WORDS, Grams
from lidstone.text.stop_words import ENGLISH


@dataclass(frozen=True)
class Settings:
    textbook: bool = False
    alpha: float | str = 1.0
    kinds: Mapping[Any, str] | None = None
    priors: Any = None
    costs: Mapping[tuple[Any, Any], float] | None = None
    min_confidence: float = 0.0
    min_precision: float = 0.0
    min_sensitivity: float = 0.0
    positive: Any = None
    min_typicality: float = 0.0
    refine: bool = False
    ngram_range: tuple[int, int] | Literal[False] | None = None
    char_ngrams: tuple[int, int] | Literal[False] | None = None
    stop_words: str | Collection[str] | None = None
    encoder: Any = None
    label_separator: str | None = None
    min_df: int = 1
    max_features: int = Grams().max_features
    missing: Sequence[Any] = ()
    informative_missing: bool = True
    n_jobs: int | None = None
    random_state: int | None = 0

    def __post_init__(self) -> None:
        alpha = self.alpha == "auto" or _within(self.alpha, Real, 0, 1e15)
        rules = {
            "textbook": (self.textbook in (True, False), "True or False"),
            "alpha": (alpha, "a number from 0 up, or 'auto'"),
            "kinds": (isinstance(self.kinds, Mapping | None), "a dict of column: kind"),
            "costs": (isinstance(self.costs, Mapping | None), "a dict of (true, predicted): cost"),
            "min_confidence": (_within(self.min_confidence, Real, 0, 1), "between 0 and 1"),
            "min_precision": (_is_share(self.min_precision), "from 0 to below 1, such as 0.95"),
            "min_sensitivity": (
                _is_share(self.min_sensitivity)
                and not (self.min_sensitivity and self.min_precision),
                "from 0 to below 1, and 0 if a precision is asked for",
            ),
            "min_typicality": (_is_share(self.min_typicality), "from 0 to below 1, such as 0.05"),
            "refine": (
                self.refine in (False, not self.textbook),
                "True or False, and False for a textbook model",
            ),
            "ngram_range": (
                _is_range(self.ngram_range, 5) or (self.ngram_range is False and self.char_ngrams),
                "a pair such as (1, 2), up to 5, or False beside runs of characters",
            ),
            "stop_words": (_are_stop_words(self.stop_words), "'english', or a list of words"),
            "label_separator": (
                isinstance(self.label_separator, str | None) and self.label_separator != "",
                "a string such as ';'",
            ),
            "char_ngrams": (
                self.char_ngrams is False or _is_range(self.char_ngrams, 32),
                "a pair such as (3, 5), up to 32, or False",
            ),
            "encoder": (
                self.encoder is None
                or (isinstance(self.encoder, str | PathLike) and self.encoder != ""),
                "a name on the Hugging Face hub, or a folder",
            ),
            "min_df": (
                _within(self.min_df, Integral, 1, 1e15),
                "a whole number of rows, from 1 up",
            ),
            "max_features": (
                _within(self.max_features, Integral, 2, 2**29),
                "from 2 to 500 million",
            ),
            "missing": (isinstance(self.missing, list | tuple | set), "a list of values"),
            "informative_missing": (self.informative_missing in (True, False), "True or False"),
            "n_jobs": (
                self.n_jobs is None or (isinstance(self.n_jobs, Integral) and self.n_jobs != 0),
                "a number of threads, or -1 for all",
            ),
            "random_state": (
                self.random_state is None or _within(self.random_state, Integral, 0, 2**63),
                "a whole number from 0 up",
            ),
        }
        for name, (holds, expected) in rules.items():
            if not holds:
                raise LidstoneError(f"{name} must be {expected}, not {getattr(self, name)!r}.")

    @property
    def abstains(self) -> bool:
        """Whether an answer may be "unsure"."""
        return bool(self.min_confidence or self.min_precision or self.min_typicality)

    @property
    def grams(self) -> Grams:
        shortest, longest = self.ngram_range or (1, 1 if self.textbook else 2)
        words = NO_WORDS if self.ngram_range is False else (int(shortest), int(longest))
        stop_words = ENGLISH if isinstance(self.stop_words, str) else self.stop_words or ()
        characters = (
            (int(self.char_ngrams[0]), int(self.char_ngrams[1])) if self.char_ngrams else None
        )
        limits = int(self.min_df), int(self.max_features)
        return Grams(words, characters, *limits, tuple(sorted({*stop_words})))


def _within(value: Any, kind: type, low: float, high: float) -> bool:
    return isinstance(value, kind) and bool(low <= value <= high)  # type: ignore[operator]


def _is_share(value: Any) -> bool:
    return value is None or (_within(value, Real, 0, 1) and value < 1)


def _are_stop_words(words: Any) -> bool:
    if isinstance(words, list | tuple | set | frozenset):
        return all(isinstance(word, str) for word in words)
    return words is None or (isinstance(words, str) and words == "english")


def _is_range(pair: Any, highest: int) -> bool:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        return pair is None
    return _within(pair[0], Integral, 1, highest) and _within(pair[1], Integral, pair[0], highest)
