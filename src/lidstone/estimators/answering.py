"""The methods and attributes of `NaiveBayes` that only read the model."""

from __future__ import annotations  # so that `inspect.signature` needs no name that only mypy has

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lidstone.columns.column import Column, width_of
from lidstone.columns.frames import FrameRows, as_rows
from lidstone.columns.pieces import rows_from
from lidstone.errors import LidstoneError
from lidstone.estimators.base import Predictor, given_of
from lidstone.kernels.arrays import Array
from lidstone.kernels.forks import require_polars_threads
from lidstone.lazy import lazily, pl
from lidstone.model.model import Model
from lidstone.model.scorer import Finish

if TYPE_CHECKING:
    from lidstone.corpus import streams
    from lidstone.insight.card import Card
    from lidstone.insight.diagnose import Diagnosis
    from lidstone.insight.inspect import Inspection
else:
    streams = lazily("lidstone.corpus.streams")


class Answering(Predictor):
    def predict(self, X: Any) -> Array:
        """The class of each row: the most probable, or given `costs`, the least costly.

        With several labels it is a list for each row, or a 0/1 matrix if `fit` was given one.
        """
        return self._read(_over_batches, X, Model.predict)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of rows that are predicted right. "unsure" counts as wrong.

        With several labels, a row is right if all of its labels are.
        """
        from lidstone.evaluation.evaluate import evaluate
        from lidstone.evaluation.labels import evaluate_labels

        def accuracy(model: Model) -> float | None:
            corpus = streams.corpus_for(model, X, given_of(y, sample_weight))
            if model.plan.several:
                return evaluate_labels(model, corpus).card.summary()["accuracy"]  # type: ignore[no-any-return]
            return evaluate(model, corpus, to_prior=False).card.accuracy()

        if (share := self._read(accuracy)) is None:
            raise LidstoneError("There are no labelled rows to score.")
        return share

    def evaluate(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        positive: Any = None,
        by: Any = None,
    ) -> dict[str, Any]:
        """Score new labelled rows. The result is what `lidstone evaluate --json` prints.

        With `priors`, rows are reweighted to that mix. Of two classes, `positive` is the one to
        detect, by default the later one. The 95% `intervals` allow for `groups` of rows that belong
        together. `by`, a column's name or a value for each row, breaks the figures down.
        """
        from lidstone.evaluation.evaluate import summary_of

        given = given_of(y, sample_weight, groups)._replace(by=by)
        return self._read(lambda m: summary_of(m, streams.corpus_for(m, X, given), positive))

    def typicality(self, X: Any) -> Array:
        """How like the learned rows each row is, from 0 to 1. On such rows it is about uniform."""
        return self._read(_over_batches, X, Model.typicality)

    def _apply(self, X: Any, finish: Finish) -> Array:
        return self._read(_over_batches, X, Model.apply_to_declared, finish)

    def explain(
        self,
        X: Any,
        top: int | None = None,
        against: Any = None,
        *,
        toward: Any = None,
        by_column: bool = False,
    ) -> pl.DataFrame:
        """The evidence of each word, cell and pair: row, label, against, column, value, evidence.

        A row's lines, with its "(baseline)", sum to the log-odds of the predicted `label` against
        the runner-up, or against the class that you name. With `top`, only that many of the
        strongest are listed, and an "(other)" line holds the rest. With `toward`, that class is
        the `label` of every row, so the evidence keeps one sign.

        With `by_column`, the result has a row for each of X, and a column for "(baseline)" and for
        each of the model's. Words are summed, and a pair's columns share its evidence equally.
        Of two classes, it is toward the positive one unless you name a class.

        With several labels, each that a row is given has its own lines, which sum to its log-odds.
        A row with none has those of its likeliest. `toward` names the one label to explain.
        """
        from lidstone.insight import explain
        from lidstone.insight.by_column import by_column as explain_by_column

        require_polars_threads("explain")
        work, join = (
            (explain_by_column, pl.concat) if by_column else (explain.explain, explain.joined)
        )
        return self._read(lambda m: _over_batches(m, X, work, top, against, toward, join=join))

    def card(
        self, X: Any, y: Any = None, columns: int = 6, bands: int = 4, groups: Any = None
    ) -> Card:
        """A points card for a table of two classes, with up to so many `columns` and `bands`.

        It is fitted to these rows, which may be learned or new. Its AUC is cross-validated, with
        `groups` held out whole; by default they are those that the model was given.
        """
        from lidstone.insight.card_making import make_card

        require_polars_threads("card")
        return self._read(
            lambda m: make_card(
                m, streams.corpus_for(m, X, given_of(y, None, groups)), columns, bands
            )
        )

    def inspect(self, top: int = 10) -> Inspection:
        """Classes, columns and their weights, each class's `top` words and values, and pairs."""
        from lidstone.insight import inspect

        require_polars_threads("inspect")
        return self._read(inspect.inspect, top)

    def diagnose(self, X: Any, y: Any = None, sample_weight: Any = None) -> Diagnosis:
        """Look for leaks, dependent columns, bad fits, overconfidence and wrong labels.

        The rows may be those that the model has learned, or new ones. A sample is examined.
        """
        from lidstone.insight import diagnose

        require_polars_threads("diagnose")
        return self._read(
            lambda m: diagnose.diagnose(m, streams.corpus_for(m, X, given_of(y, sample_weight)))
        )

    def sample(self, n: int, label: Any = None, random_state: Any = None) -> tuple[Any, Array]:
        """Draw `n` rows and their labels from the model, or `n` rows of one label.

        X is a Polars frame, a list of texts, an array or a sparse matrix, as the model was fitted.
        """
        from lidstone.insight import sample

        require_polars_threads("sample")
        return self._read(sample.sample, n, label, random_state)

    def export(
        self,
        path: str | os.PathLike[str],
        X: Any = None,
        y: Any = None,
        *,
        max_bytes: int | None = None,
    ) -> dict[str, Any]:
        """Write a program that needs no Lidstone: .sql or .onnx for a table, .py or .mjs for any.

        With `max_bytes`, the least telling words go until it fits. The result has the `bytes`
        written, and the shares `features_kept` and `information_kept`. Given new labelled rows,
        it adds their `accuracy` and `log_loss`, and `unpruned_accuracy` and `unpruned_log_loss`.
        """
        from lidstone.export.formats import export

        def work(model: Model) -> dict[str, Any]:
            corpus = None if X is None else streams.corpus_for(model, X, given_of(y))
            return export(model, Path(path), self._learner.files.sources, max_bytes, corpus)

        return self._read(work)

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
        `estimate_note_` says why. Two classes add roc_auc. With several labels it has micro_f1,
        macro_f1 and log_loss.
        """
        return self._read(lambda model: model.expected)  # type: ignore[no-any-return]

    @property
    def target_(self) -> dict[str, Any] | None:
        """What `min_precision` or `min_sensitivity` comes to on held-out rows; None without one.

        It has the `threshold`, the `precision` and share `answered` or the `sensitivity` and
        `specificity`, and whether it is `promised`. If not, every answer is "unsure", or positive.
        """
        return self._read(lambda model: model.decider().summary())  # type: ignore[no-any-return]

    @property
    def thresholds_(self) -> Array:
        """With several labels: for each of `classes_`, the probability from which it is given."""
        if not self._read(lambda model: model.plan.several):
            raise AttributeError("Only a model with several labels to a row has thresholds_.")
        return self._read(lambda model: model.widened(model.thresholds, 1.0))  # type: ignore[no-any-return]

    @property
    def estimate_note_(self) -> str:
        """Which rows the estimate held out together; or why there is none, and the remedy."""
        return self._read(lambda model: model.note)  # type: ignore[no-any-return]


def _over_batches[R](
    model: Model, X: Any, work: Callable[..., R], *arguments: Any, join: Any = np.concatenate
) -> R:
    frames = None if isinstance(X, (list, np.ndarray)) else streams.frames_of(X, once=True)
    if frames is None:
        return work(model, as_rows(X, model.plan.columns), *arguments)
    results, start = [], 0
    for frame in frames():
        with rows_from(start):
            results.append(work(model, FrameRows(frame), *arguments))
        start += frame.height
    return join(results) if results else work(model, as_rows([]), *arguments)
