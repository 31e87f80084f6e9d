"""`NaiveBayes`: its settings, and the methods that change it."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from operator import attrgetter, is_
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self

import numpy as np

from lidstone.columns.frames import token_rows
from lidstone.columns.label_sets import LabelStyle
from lidstone.columns.labels import Labels
from lidstone.columns.typed_labels import TypedLabels
from lidstone.corpus.corpus import Corpus
from lidstone.corpus.streams import Given, corpus_for, corpus_of, rows_of, unlabelled_corpus
from lidstone.errors import LidstoneError, notices
from lidstone.estimators.answering import Answering
from lidstone.estimators.base import first_fit_lock, given_of
from lidstone.insight.suggest import suggest
from lidstone.kernels.arrays import Array
from lidstone.learning import edits, forget, train, update
from lidstone.learning.change import Change
from lidstone.learning.learner import Learner, learner_of
from lidstone.model.model import Model
from lidstone.model.settings import Settings
from lidstone.storage.history import History

# These take effect on a fitted model. The others shape its counts, and wait for the next fit.
_LIVE = (
    "alpha",
    "priors",
    "costs",
    "min_confidence",
    "min_precision",
    "min_sensitivity",
    "positive",
    "min_typicality",
    "refine",
    "encoder",
    "n_jobs",
)
_live = attrgetter(*_LIVE)
_last_estimate, _suggested = attrgetter("last_estimate"), attrgetter("suggested")


class NaiveBayes(Answering):
    """A calibrated Naive Bayes classifier for texts and tables, which can learn and forget.

    X is a list or series of texts; a pandas, Polars or Arrow table; an array; a sparse matrix;
    or a stream: a Polars LazyFrame, an Arrow batch reader, or files from `lidstone.read`.

    y has a label for each row. For several labels to a row, it is a list for each or a 0/1 matrix.

    Parameters
    ----------
    textbook : bool, default False
        The plain model: word counts, Gaussian numbers, additive smoothing, nothing tuned.
    alpha : float or "auto", default 1
        The textbook model's pseudocount. 0 is maximum likelihood; "auto" picks by leave-one-out.
    kinds : dict, optional
        Overrides the inferred kind of columns: "text", "tokens", "vector", "histogram", "gaussian",
        "categorical", "bernoulli", "poisson", "multinomial" or "ignore". {"x": "vector"} reads each
        row of an array as one vector.
    priors : dict or "uniform", optional
        The share of each label where the model is used. Labels left out share the rest.
    costs : dict, optional
        {(true, predicted): cost}. `predict` picks the least expected cost. Other mistakes cost 1.
    min_confidence : float, default 0
        `predict` says "unsure" where no class is at least this probable.
    min_precision : float, default 0
        `predict` says "unsure" for as few rows as leave this share of its answers right.
        `target_` says how many that is.
    min_sensitivity : float, default 0
        Of two classes: `predict` finds at least this share of the `positive` rows.
    positive : label, optional
        Of two classes, the one to detect. By default the later one.
    min_typicality : float, default 0
        `predict` says "unsure" where `typicality` is below this, as for rows like no class.
    refine : bool, default False
        For text: a discriminative pass on top of the counts. Such a model cannot forget or merge.
    ngram_range : (int, int) or False, optional
        The shortest and longest phrase, in words: (1, 2), or (1, 1) in the textbook model. False
        counts no words, for sequences such as DNA that `char_ngrams` reads.
    char_ngrams : (int, int) or False, optional
        Also count runs of this many characters. Unless this, `ngram_range` or `max_features` is
        given, short texts get (2, 5) if held-out rows gain by it.
    stop_words : "english" or list, optional
        Words to take out of texts before they are counted.
    label_separator : str, optional
        What stands between a row's labels in one string, such as ";" in "billing;urgent".
    encoder : str or path, optional
        A sentence encoder in ONNX form, which adds each text's meaning to its words: a name on the
        Hugging Face hub, such as "Xenova/all-MiniLM-L6-v2", or a folder. On a fitted model it may
        only name another copy of the same one.
    min_df : int, default 1
        Words and phrases in fewer rows than this carry no evidence.
    max_features : int, default 20 million
        Past this many distinct words and phrases in a column, the rarer half is dropped.
    missing : list, optional
        More values that mean "no value" in number and category columns, such as -999.
        "smoker=9" declares one for that column alone.
    informative_missing : bool, default True
        In the default model, an empty cell is evidence in columns where it was seen to go with the
        label. Turn this off if cells will be missing for other reasons than in training.
    n_jobs : int, optional
        Threads. All cores by default.
    random_state : int, default 0
        Seeds the tuning sample.

    Examples
    --------
    >>> model = NaiveBayes().fit(["win cash now", "see you at lunch"], ["spam", "ham"])
    >>> model.predict(["win a prize"]).tolist()
    ['spam']
    """

    def __init__(
        self,
        *,
        textbook: bool = False,
        alpha: float | str = 1.0,
        kinds: Mapping[Any, str] | None = None,
        priors: Any = None,
        costs: Mapping[tuple[Any, Any], float] | None = None,
        min_confidence: float = 0.0,
        min_precision: float = 0.0,
        min_sensitivity: float = 0.0,
        positive: Any = None,
        min_typicality: float = 0.0,
        refine: bool = False,
        ngram_range: tuple[int, int] | Literal[False] | None = None,
        char_ngrams: tuple[int, int] | Literal[False] | None = None,
        stop_words: str | Collection[str] | None = None,
        encoder: str | os.PathLike[str] | None = None,
        label_separator: str | None = None,
        min_df: int = 1,
        max_features: int = Settings.max_features,
        missing: Sequence[Any] = (),
        informative_missing: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.textbook, self.alpha, self.kinds = textbook, alpha, kinds
        self.priors, self.costs, self.min_confidence = priors, costs, min_confidence
        self.min_precision, self.min_sensitivity = min_precision, min_sensitivity
        self.positive, self.min_typicality = positive, min_typicality
        self.refine, self.ngram_range, self.char_ngrams = refine, ngram_range, char_ngrams
        self.min_df, self.max_features, self.missing = min_df, max_features, missing
        self.informative_missing, self.encoder = informative_missing, encoder
        self.stop_words, self.label_separator = stop_words, label_separator
        self.n_jobs, self.random_state = n_jobs, random_state

    @classmethod
    def _of(cls, learner: Learner) -> Self:
        estimator = cls(**vars(learner.settings))
        estimator._learner = learner
        return estimator

    def _settings(self) -> Settings:
        given = {name: getattr(self, name) for name in Settings.__dataclass_fields__}
        if isinstance(self.random_state, np.random.RandomState):
            given["random_state"] = int(self.random_state.randint(2**31))
        return Settings(**given)

    def __lidstone_learner__(self) -> Learner:
        """With any changed parameter applied."""
        learner: Learner = self.__dict__.get("_learner") or super().__lidstone_learner__()
        if not all(map(is_, live := _live(self), _live(learner.settings))):
            if self.alpha == "auto" != learner.settings.alpha and not learner.read(_last_estimate):
                notices.warning("alpha='auto' needs rows to choose by. Call tune or fit.")
            learner.configure(**dict(zip(_LIVE, live, strict=True)))
        return learner

    def _change(self, how: Callable[[Model, Corpus], Change], X: Any, given: Given) -> Self:
        self.__lidstone_learner__().change(lambda model: how(model, corpus_for(model, X, given)))
        return self

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        order: Any = None,
        unlabelled: Any = None,
        like: "NaiveBayes | None" = None,
    ) -> Self:
        """Learn from scratch. `y` and `sample_weight` hold a value a row, or name a column of X.

        So do `groups` and `order`. Rows of one group, such as a patient's visits, are held out
        together. With an order, such as a date, the estimate comes from the latest rows.
        `unlabelled` is more rows like X, or True for those of X whose label is empty. The model
        labels them itself, and learns from them if that helps on held-out rows.
        With `like`, take that model's columns, pairs and weights, so that the two can be merged.
        """
        return self._fit(X, given_of(y, sample_weight, groups, order), like, unlabelled=unlabelled)

    def _fit(
        self,
        X: Any,
        given: Given,
        like: "NaiveBayes | None",
        declared: Any = None,
        unlabelled: Any = None,
    ) -> Self:
        settings, other = self._settings(), None if like is None else learner_of(like).snapshot()
        classes = other.labels if other else None
        style = other.label_style if other else LabelStyle()
        given = given._replace(
            style=style._replace(separator=self.label_separator or style.separator)
        )
        kinds = (other.settings if other else settings).kinds or {}
        if isinstance(X, list | tuple) and (
            other.plan.is_tokens if other else kinds == {"text": "tokens"}
        ):
            X = token_rows(X, "text")
        corpus = corpus_of(X, given, lambda: TypedLabels(classes, self.missing))
        # The new model still knows its files, and is as private as the one that it is like.
        files = self._learner.files if "_learner" in self.__dict__ else History()
        files = files.derived_from(learner_of(like).files) if other else files
        if isinstance(unlabelled, str | os.PathLike):
            raise LidstoneError(
                "unlabelled takes rows, as X does. For a file: lidstone.read(path)."
            )
        if isinstance(unlabelled, bool | np.bool_ | None):
            unlabelled = corpus if unlabelled else None
        elif not isinstance(unlabelled, Corpus):
            unlabelled = unlabelled_corpus(rows_of(unlabelled, once=False))
        suggested = self._learner.read(_suggested) if "_learner" in self.__dict__ else None
        model = train.train(settings, corpus, other, unlabelled, suggested)
        if declared is not None:
            model = model.declaring(Labels.of(declared).classes)
        self._learner = Learner(model, files)
        return self.set_params(**vars(self._learner.settings)) if other else self

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
    ) -> Self:
        """Learn more rows, which may bring new classes, words and categories. All or nothing.

        `classes` is not needed. Those that it names are in `classes_` from now on, and have a
        probability of 0 while they have no rows.
        """
        how = (
            update.update
            if classes is None
            else partial(update.declaring, Labels.of(classes).classes)
        )
        if "_learner" not in self.__dict__:
            with first_fit_lock(self):
                if "_learner" not in self.__dict__:
                    return self._fit(X, given_of(y, sample_weight, groups), None, classes)
        return self._change(how, X, given_of(y, sample_weight, groups))

    def forget(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None
    ) -> Self:
        """Take learned rows out again. If their counts are not there, nothing changes."""
        return self._change(forget.forget, X, given_of(y, sample_weight, groups))

    def move(self, X: Any, old: Any, new: Any, sample_weight: Any = None) -> Self:
        """Move learned rows from the labels `old` to the labels `new`, in one step.

        Each is as `y` is: a label for each row, all of a row's labels, or a column's name.
        """

        def change(model: Model) -> Change:
            corpora = (corpus_for(model, X, given_of(y, sample_weight)) for y in (old, new))
            return edits.move(model, *corpora)

        learner_of(self).change(change)
        return self

    def relabel(self, changes: Mapping[Any, Any]) -> Self:
        """Rename classes, as in {"old": "new"}; join them, under one name; or drop them, with None.

        It needs no rows. `priors` and `costs` follow the new names.
        """
        (learner := learner_of(self)).change(edits.relabel, changes)
        self.priors, self.costs = learner.settings.priors, learner.settings.costs
        self.positive = learner.settings.positive
        return self

    def fade(self, factor: float) -> Self:
        """Let all that was learned so far count for `factor` as much, such as 0.5.

        What has faded below a hundredth of a row is dropped. To `forget` a row that has faded,
        give its present weight as `sample_weight`.
        """
        learner_of(self).change(edits.fade, factor)
        return self

    def tune(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        order: Any = None,
    ) -> Self:
        """Refit the head on rows that the model has learned; given all, choose its pairs anew."""
        return self._change(forget.retune, X, given_of(y, sample_weight, groups, order))

    def suggest(self, X: Any, n: int) -> Array:
        """The positions of the `n` rows most worth labelling next, the best first.

        They are rows that the model is unsure of, without near repeats. It notes their hashes,
        since they are harder than most: once it has learned many, `estimate_` is None rather than
        too low. `fit` with `unlabelled=` gives an estimate for rows like those.
        """
        picks = self._read(lambda model: suggest(model, rows_of(X, model.plan.columns)(), n))
        learner_of(self).change(update.noting_suggested, picks.keys, picks.offered)
        return picks.positions

    def save(self, path: str | os.PathLike[str] | BinaryIO, *, overwrite: bool = False) -> None:
        """Write the model to a file, which `load` and the command line read. It holds no rows.

        It refuses to replace a file that is not a model, or one that has changed since this model
        was loaded from it or saved to it, unless `overwrite` is set. See also `editing`.
        `path` may also be a file object that is open for writing bytes.
        """
        if isinstance(path, str | os.PathLike):
            learner_of(self).save(Path(path), overwrite)
        else:
            path.write(learner_of(self).to_bytes())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags
