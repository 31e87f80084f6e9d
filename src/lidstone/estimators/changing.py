"""The methods of `NaiveBayes` that change the model."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import attrgetter, is_
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self

import numpy as np

from lidstone.columns.frames import token_rows
from lidstone.columns.label_sets import LabelStyle
from lidstone.columns.labels import Labels
from lidstone.columns.typed_labels import TypedLabels
from lidstone.corpus.corpus import Corpus
from lidstone.errors import LidstoneError, notices
from lidstone.estimators.answering import Answering
from lidstone.estimators.base import first_fit_lock, given_of
from lidstone.kernels.arrays import Array
from lidstone.lazy import lazily
from lidstone.learning.change import Change
from lidstone.learning.learner import Learner, learner_of
from lidstone.model.model import Model
from lidstone.model.settings import Settings
from lidstone.storage.history import History

if TYPE_CHECKING:
    from lidstone.corpus import streams
    from lidstone.learning import edits, forget, train, update
else:
    streams = lazily("lidstone.corpus.streams")
    edits, forget = lazily("lidstone.learning.edits"), lazily("lidstone.learning.forget")
    train, update = lazily("lidstone.learning.train"), lazily("lidstone.learning.update")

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


class Changing(Answering):
    alpha: float | str
    label_separator: str | None
    missing: Sequence[Any]
    random_state: int | np.random.RandomState | None

    @classmethod
    def _of(cls, learner: Learner) -> Self:
        estimator = object.__new__(cls)
        vars(estimator).update(vars(learner.settings), _learner=learner)
        return estimator

    def _settings(self) -> Settings:
        given = {name: getattr(self, name) for name in Settings.__dataclass_fields__}
        if isinstance(self.random_state, np.random.RandomState):
            given["random_state"] = int(self.random_state.randint(2**31))
        return Settings(**given)

    def __lidstone_learner__(self) -> Learner:
        """With any changed parameter applied."""
        learner: Learner = self.__dict__.get("_learner") or super().__lidstone_learner__()
        if not all(map(is_, live := _live(self), _live(learner.settings), strict=True)):
            if self.alpha == "auto" != learner.settings.alpha and not learner.read(_last_estimate):
                notices.warning("alpha='auto' needs rows to choose by. Call tune or fit.")
            learner.configure(**dict(zip(_LIVE, live, strict=True)))
        return learner

    def _change(self, how: Callable[[Model, Corpus], Change], X: Any, given: streams.Given) -> Self:
        self.__lidstone_learner__().change(
            lambda model: how(model, streams.corpus_for(model, X, given))
        )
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
        like: Changing | None = None,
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
        given: streams.Given,
        like: Changing | None,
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
        corpus = streams.corpus_of(X, given, lambda: TypedLabels(classes, self.missing))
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
            unlabelled = streams.unlabelled_corpus(streams.rows_of(unlabelled, once=False))
        suggested = self._learner.read(_suggested) if "_learner" in self.__dict__ else None
        model = train.train(settings, corpus, other, unlabelled, suggested)
        if declared is not None:
            model = model.declaring(Labels.of(declared).classes)
        self._learner = Learner(model, files)
        if other:
            vars(self).update(vars(self._learner.settings))
        return self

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
            corpora = (streams.corpus_for(model, X, given_of(y, sample_weight)) for y in (old, new))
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
        from lidstone.insight.suggest import suggest

        picks = self._read(
            lambda model: suggest(model, streams.rows_of(X, model.plan.columns)(), n)
        )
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
