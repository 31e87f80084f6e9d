"""`NaiveBayes`, and the functions that load and merge it."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter, is_
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from lidstone.columns.frames import FrameRows, as_rows
from lidstone.columns.rows import Rows
from lidstone.columns.typed_labels import TypedLabels
from lidstone.errors import LidstoneError, notices
from lidstone.estimators.base import Classifier, flat
from lidstone.insight import diagnose, explain, inspect, sample
from lidstone.kernels.arrays import Array, Floats2
from lidstone.learning import change, train
from lidstone.learning.corpus import Batches, Corpus, usable
from lidstone.learning.merge import merge as merged
from lidstone.learning.streams import corpus_of, frames_of
from lidstone.model import file
from lidstone.model.model import Model
from lidstone.model.settings import Settings
from lidstone.model.statistics import rows_from

R = TypeVar("R")

# These take effect on a fitted model. The others shape its counts, and wait for the next fit.
_LIVE = ("alpha", "priors", "costs", "min_confidence", "refine", "n_jobs")
_live = attrgetter(*_LIVE)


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
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.textbook, self.alpha, self.kinds = textbook, alpha, kinds
        self.priors, self.costs, self.min_confidence = priors, costs, min_confidence
        self.refine, self.ngram_range, self.char_ngrams = refine, ngram_range, char_ngrams
        self.min_df, self.max_features, self.missing = min_df, max_features, missing
        self.n_jobs, self.random_state = n_jobs, random_state

    @classmethod
    def _of(cls, model: Model) -> Self:
        estimator = cls(**vars(model.settings))
        estimator._model = model
        return estimator

    def _settings(self) -> Settings:
        given = {name: getattr(self, name) for name in Settings.__dataclass_fields__}
        if isinstance(self.random_state, np.random.RandomState):
            given["random_state"] = int(self.random_state.randint(2**31))
        return Settings(**given)

    def _fitted(self) -> Model:
        """The core model, with any changed parameter applied."""
        if "_model" not in vars(self):
            raise self._not_fitted()
        model = self._model
        if not all(map(is_, live := _live(self), _live(model.settings))):
            if self.alpha == "auto" != model.settings.alpha and not model.measured:
                notices.warning("alpha='auto' needs rows to choose by. Call tune or fit.")
            model.settings = replace(model.settings, **dict(zip(_LIVE, live, strict=True)))
            if model.refined and not self.refine:
                change.drop_refinement(model)
        return model

    def _corpus(self, X: Any, y: Any, sample_weight: Any, classes: Array | None) -> Corpus:
        return corpus_of(X, flat(y), sample_weight, lambda: TypedLabels(classes, self.missing))

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, like: "NaiveBayes | None" = None
    ) -> Self:
        """Learn from scratch. `y` and `sample_weight` hold a value a row, or name a column of X.

        With `like`, take that model's columns, pairs and weights, so that the two can be merged.
        """
        settings, other = self._settings(), None if like is None else like._fitted()
        corpus = self._corpus(X, y, sample_weight, other.classes if other else None)
        self._model = train.train(settings, corpus, other)
        if other:
            self.set_params(**vars(self._model.settings))
        return self

    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn more rows, which may bring new classes, words and categories. All or nothing.

        `classes` is accepted for scikit-learn's sake, and not needed.
        """
        if "_model" not in vars(self):
            return self.fit(X, y, sample_weight)
        model = self._fitted()
        change.update(model, self._corpus(X, y, sample_weight, model.classes))
        return self

    def forget(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take learned rows out again. If their counts are not there, nothing changes."""
        model = self._fitted()
        change.forget(model, self._corpus(X, y, sample_weight, model.classes))
        return self

    def tune(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Refit the head on rows that the model has learned; given all, choose its pairs anew."""
        model = self._fitted()
        change.retune(model, self._corpus(X, y, sample_weight, model.classes))
        return self

    def predict(self, X: Any) -> Array:
        """The class of each row: the most probable, or given `costs`, the least costly."""
        return _over_batches(X, self._fitted().predict)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of rows that are predicted right. "unsure" counts as wrong."""
        model, right, total = self._fitted(), 0.0, 0.0
        corpus = self._corpus(X, y, sample_weight, model.classes)
        if not isinstance(corpus, Batches):
            raise LidstoneError("score needs rows on this machine. Use lidstone.spark.predict.")
        for batch in corpus.batches():
            batch = usable(batch)[0]
            batch.labels.among(model.classes)  # refuses labels of another type
            hits = model.predict(batch.rows) == batch.labels.classes[batch.labels.codes]
            weights = batch.weights_of(slice(0, len(hits)))
            right, total = right + weights[hits].sum(), total + weights.sum()
        if not total:
            raise LidstoneError("There are no labelled rows to score.")
        return float(right / total)

    def _apply(self, X: Any, finish: Callable[[Floats2], Array]) -> Array:
        model = self._fitted()
        return _over_batches(X, lambda rows: model.apply(rows, finish))

    def explain(self, X: Any, top: int | None = None, against: Any = None) -> pl.DataFrame:
        """The evidence of each word, cell and pair: row, label, against, column, value, evidence.

        A row's lines, with its "(baseline)", sum to the log-odds of the predicted `label` against
        the runner-up, or against the class that you name. With `top`, only that many of the
        strongest are listed, and an "(other)" line holds the rest.
        """
        model = self._fitted()
        return _over_batches(
            X, lambda rows: explain.explain(model, rows, top, against), explain.joined
        )

    def inspect(self, top: int = 10) -> inspect.Inspection:
        """Classes, columns and their weights, each class's `top` words and values, and pairs."""
        return inspect.inspect(self._fitted(), top)

    def diagnose(self, X: Any, y: Any = None, sample_weight: Any = None) -> diagnose.Diagnosis:
        """Look for leaks, dependent columns, bad fits, overconfidence and wrong labels.

        The rows may be those that the model has learned, or new ones. A sample is examined.
        """
        model = self._fitted()
        return diagnose.diagnose(model, self._corpus(X, y, sample_weight, model.classes))

    def sample(self, n: int, label: Any = None, random_state: Any = None) -> tuple[Any, Array]:
        """Draw `n` rows and their labels from the model, or `n` rows of one label.

        X is a Polars frame, a list of texts, an array or a sparse matrix, as the model was fitted.
        """
        return sample.sample(self._fitted(), n, label, random_state)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, which `load` and the command line read. It holds no rows."""
        file.save(self._fitted(), path)

    @property
    def classes_(self) -> Array:
        """The labels, sorted."""
        return self._fitted().classes

    @property
    def class_count_(self) -> Array:
        """The weight of the rows learned in each class."""
        return self._fitted().statistics.class_weight.copy()

    @property
    def kinds_(self) -> dict[str, str]:
        """Each column's kind."""
        return {column.name: column.kind for column in self._fitted().plan.columns}

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        columns = self._fitted().plan.columns
        return columns[0].width or len(columns)

    @property
    def feature_names_in_(self) -> Array:
        """The columns' names, if they had any."""
        if (names := list(self.kinds_)) in (["x"], ["text"]) or names[0] == "x0":
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(names, object)

    @property
    def alpha_(self) -> float:
        """The pseudocount in use: what "auto" picked."""
        return self._fitted().alpha

    @property
    def estimate_(self) -> dict[str, Any] | None:
        """accuracy, macro_f1, log_loss and ece expected on new rows, with their `intervals`.

        None if nothing was tuned: a textbook model with a fixed alpha, or rows of one class.
        """
        return self._fitted().estimate

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a model that has learned something shows what."""
        if "_model" not in vars(self) or not self._model.statistics.rows:
            return super()._repr_mimebundle_(**options)  # type: ignore[no-any-return]
        return {"text/plain": repr(self), "text/html": self.inspect()._repr_html_()}

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


def load(path: str | os.PathLike[str]) -> NaiveBayes:
    """Read a model that `NaiveBayes.save` or the command line wrote."""
    return NaiveBayes._of(file.load(path))


def merge(models: Iterable[NaiveBayes]) -> NaiveBayes:
    """A new model that has learned the rows of all these, which stay as they are."""
    models = list(models) if isinstance(models, Iterable) else []
    if not models or not all(isinstance(model, NaiveBayes) for model in models):
        raise LidstoneError("merge takes a list of NaiveBayes models, such as merge([a, b]).")
    return NaiveBayes._of(merged([model._fitted() for model in models]))


def _over_batches(
    X: Any, work: Callable[[Rows], R], join: Callable[..., Any] = np.concatenate
) -> R:
    frames = None if isinstance(X, (list, np.ndarray)) else frames_of(X, once=True)
    if frames is None:
        return work(as_rows(X))
    results, start = [], 0
    for frame in frames():
        with rows_from(start):
            results.append(work(FrameRows(frame)))
        start += frame.height
    return join(results) if results else work(as_rows([]))
