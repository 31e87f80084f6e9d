"""`NaiveBayes`, and the functions that load and merge it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from operator import attrgetter, is_
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeVar

import numpy as np
import polars as pl

from lidstone.columns.column import Column, width_of
from lidstone.columns.frames import FrameRows, as_rows
from lidstone.columns.labels import Labels
from lidstone.columns.pieces import rows_from
from lidstone.columns.typed_labels import TypedLabels
from lidstone.corpus.corpus import Corpus
from lidstone.corpus.streams import Given, corpus_for, corpus_of, frames_of
from lidstone.errors import LidstoneError, notices
from lidstone.estimators.base import Classifier, first_fit_lock, flat
from lidstone.evaluation.evaluate import evaluate, summary_of
from lidstone.files import locked
from lidstone.insight import diagnose, explain, inspect, sample
from lidstone.kernels.arrays import Array
from lidstone.kernels.forks import require_polars_threads
from lidstone.learning import forget, train, update
from lidstone.learning.change import Change
from lidstone.learning.learner import Learner, learner_of
from lidstone.learning.merge import merge as merged
from lidstone.model.model import Model
from lidstone.model.scorer import Finish
from lidstone.model.settings import Settings
from lidstone.storage import file
from lidstone.storage.history import History

R = TypeVar("R")

# These take effect on a fitted model. The others shape its counts, and wait for the next fit.
_LIVE = ("alpha", "priors", "costs", "min_confidence", "refine", "n_jobs")
_live, _last_estimate = attrgetter(*_LIVE), attrgetter("last_estimate")


class NaiveBayes(Classifier):
    """A calibrated Naive Bayes classifier for texts and tables, which can learn and forget.

    X is a list or series of texts; a pandas, Polars or Arrow table; an array; a sparse matrix;
    or a stream: a Polars LazyFrame, an Arrow batch reader, or files from `lidstone.read`.

    Parameters
    ----------
    textbook : bool, default False
        The plain model: word counts, Gaussian numbers, additive smoothing, nothing tuned.
    alpha : float or "auto", default 1
        The textbook model's pseudocount. 0 is maximum likelihood; "auto" picks by leave-one-out.
    kinds : dict, optional
        Overrides the inferred kind of columns: "text", "histogram", "gaussian", "categorical",
        "bernoulli", "poisson", "multinomial" or "ignore".
    priors : dict or "uniform", optional
        The share of each label where the model is used. Labels left out share the rest.
    costs : dict, optional
        {(true, predicted): cost}. `predict` picks the least expected cost. Other mistakes cost 1.
    min_confidence : float, default 0
        `predict` says "unsure" where no class is at least this probable.
    refine : bool, default False
        For text: a discriminative pass on top of the counts. Such a model cannot forget or merge.
    ngram_range : (int, int), optional
        The shortest and longest phrase, in words: (1, 2), or (1, 1) in the textbook model.
    char_ngrams : (int, int), optional
        Also count runs of this many characters, such as (3, 5). It helps short or misspelled text.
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
        refine: bool = False,
        ngram_range: tuple[int, int] | None = None,
        char_ngrams: tuple[int, int] | None = None,
        min_df: int = 1,
        max_features: int = Settings.max_features,
        missing: Sequence[Any] = (),
        informative_missing: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.textbook, self.alpha, self.kinds = textbook, alpha, kinds
        self.priors, self.costs, self.min_confidence = priors, costs, min_confidence
        self.refine, self.ngram_range, self.char_ngrams = refine, ngram_range, char_ngrams
        self.min_df, self.max_features, self.missing = min_df, max_features, missing
        self.informative_missing = informative_missing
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
        like: "NaiveBayes | None" = None,
    ) -> Self:
        """Learn from scratch. `y` and `sample_weight` hold a value a row, or name a column of X.

        So do `groups` and `order`. Rows of one group, such as a patient's visits, are held out
        together. With an order, such as a date, the estimate comes from the latest rows.
        With `like`, take that model's columns, pairs and weights, so that the two can be merged.
        """
        return self._fit(X, Given(flat(y), sample_weight, groups, order), like)

    def _fit(self, X: Any, given: Given, like: "NaiveBayes | None", declared: Any = None) -> Self:
        settings, other = self._settings(), None if like is None else learner_of(like).snapshot()
        classes = other.classes if other else None
        corpus = corpus_of(X, given, lambda: TypedLabels(classes, self.missing))
        # The new model still knows its files, and is as private as the one that it is like.
        files = self._learner.files if "_learner" in self.__dict__ else History()
        files = files.derived_from(learner_of(like).files) if other else files
        model = train.train(settings, corpus, other)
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
                    return self._fit(X, Given(flat(y), sample_weight, groups), None, classes)
        return self._change(how, X, Given(flat(y), sample_weight, groups))

    def forget(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None
    ) -> Self:
        """Take learned rows out again. If their counts are not there, nothing changes."""
        return self._change(forget.forget, X, Given(flat(y), sample_weight, groups))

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
        return self._change(forget.retune, X, Given(flat(y), sample_weight, groups, order))

    def predict(self, X: Any) -> Array:
        """The class of each row: the most probable, or given `costs`, the least costly."""
        return self._read(_over_batches, X, Model.predict)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of rows that are predicted right. "unsure" counts as wrong."""
        done = self._read(
            lambda m: evaluate(m, corpus_for(m, X, Given(flat(y), sample_weight)), to_prior=False)
        )
        if (accuracy := done.card.accuracy()) is None:
            raise LidstoneError("There are no labelled rows to score.")
        return accuracy

    def evaluate(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        positive: Any = None,
    ) -> dict[str, Any]:
        """Score new labelled rows. The result is what `lidstone evaluate --json` prints.

        With `priors`, rows are reweighted to that mix. Of two classes, `positive` is the one to
        detect, by default the later one.
        """
        return self._read(
            lambda m: summary_of(
                m, corpus_for(m, X, Given(flat(y), sample_weight, groups)), positive
            )
        )

    def _apply(self, X: Any, finish: Finish) -> Array:
        return self._read(_over_batches, X, Model.apply_to_declared, finish)

    def explain(self, X: Any, top: int | None = None, against: Any = None) -> pl.DataFrame:
        """The evidence of each word, cell and pair: row, label, against, column, value, evidence.

        A row's lines, with its "(baseline)", sum to the log-odds of the predicted `label` against
        the runner-up, or against the class that you name. With `top`, only that many of the
        strongest are listed, and an "(other)" line holds the rest.
        """
        require_polars_threads("explain")
        return self._read(
            lambda model: _over_batches(
                model, X, explain.explain, top, against, join=explain.joined
            )
        )

    def inspect(self, top: int = 10) -> inspect.Inspection:
        """Classes, columns and their weights, each class's `top` words and values, and pairs."""
        require_polars_threads("inspect")
        return self._read(inspect.inspect, top)

    def diagnose(self, X: Any, y: Any = None, sample_weight: Any = None) -> diagnose.Diagnosis:
        """Look for leaks, dependent columns, bad fits, overconfidence and wrong labels.

        The rows may be those that the model has learned, or new ones. A sample is examined.
        """
        require_polars_threads("diagnose")
        return self._read(
            lambda m: diagnose.diagnose(m, corpus_for(m, X, Given(flat(y), sample_weight)))
        )

    def sample(self, n: int, label: Any = None, random_state: Any = None) -> tuple[Any, Array]:
        """Draw `n` rows and their labels from the model, or `n` rows of one label.

        X is a Polars frame, a list of texts, an array or a sparse matrix, as the model was fitted.
        """
        require_polars_threads("sample")
        return self._read(sample.sample, n, label, random_state)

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

    @property
    def _columns(self) -> tuple[Column, ...]:
        return self._read(lambda model: model.plan.columns)  # type: ignore[no-any-return]

    @property
    def kinds_(self) -> dict[str, str]:
        """Each column's kind."""
        return {column.name: column.kind for column in self._columns}

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return width_of(self._columns)

    @property
    def feature_names_in_(self) -> Array:
        """The columns' names, if they had any."""
        if not self._columns[0].named:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(list(self.kinds_), object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: None) -> None:
        # SHAP clears the names before it passes arrays, which are matched by position anyway.
        if names is not None:
            raise AttributeError("feature_names_in_ comes from the frame that fit was given.")

    @property
    def alpha_(self) -> float:
        """The pseudocount in use: what "auto" picked."""
        return self._read(lambda model: float(model.alpha))

    @property
    def estimate_(self) -> dict[str, Any] | None:
        """accuracy, macro_f1, log_loss and ece expected on new rows, with their `intervals`.

        It follows the model as it changes. Where it could mislead it is None, and
        `estimate_note_` says why.
        """
        estimate = self._read(lambda model: model.estimate)
        return estimate.to_dict() if estimate else None

    @property
    def estimate_note_(self) -> str:
        """Which rows the estimate held out together; or why there is none, and the remedy."""
        return self._read(lambda model: model.note)  # type: ignore[no-any-return]

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a model that has learned something shows what."""
        if not self.__sklearn_is_fitted__() or not len(self.classes_):
            return super()._repr_mimebundle_(**options)  # type: ignore[no-any-return]
        return {"text/plain": repr(self), "text/html": self.inspect()._repr_html_()}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


def load(path: str | os.PathLike[str] | BinaryIO) -> NaiveBayes:
    """Read a model that `save` or the command line wrote, from a path or a binary file object."""
    if isinstance(path, str | os.PathLike):
        return NaiveBayes._of(Learner.load(Path(path)))
    return NaiveBayes._of(Learner(file.from_bytes(file.read_from(path, "The file"), "The file")))


@contextmanager
def editing(path: str | os.PathLike[str]) -> Iterator[NaiveBayes]:
    """Load a model for a `with` block, and save it when the block ends without an error.

    The file is locked meanwhile, so other such blocks and the commands wait, and all changes land.
    """
    with locked(path := Path(path).resolve()):
        yield (model := load(path))
        learner_of(model).write(path)


def merge(models: Iterable[NaiveBayes]) -> NaiveBayes:
    """A new model that has learned the rows of all these, which stay as they are."""
    models = list(models) if isinstance(models, Iterable) else []
    if not models or not all(isinstance(model, NaiveBayes) for model in models):
        raise LidstoneError("merge takes a list of NaiveBayes models, such as merge([a, b]).")
    return NaiveBayes._of(merged([learner_of(model) for model in models]))


def _over_batches(
    model: Model, X: Any, work: Callable[..., R], *arguments: Any, join: Any = np.concatenate
) -> R:
    frames = None if isinstance(X, (list, np.ndarray)) else frames_of(X, once=True)
    if frames is None:
        return work(model, as_rows(X, model.plan.columns), *arguments)
    results, start = [], 0
    for frame in frames():
        with rows_from(start):
            results.append(work(model, FrameRows(frame), *arguments))
        start += frame.height
    return join(results) if results else work(model, as_rows([]), *arguments)
