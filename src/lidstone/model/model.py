"""A fitted model, and its answers."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from lidstone.columns.labels import positions
from lidstone.columns.rows import Rows
from lidstone.errors import CellError, notices
from lidstone.families.text.corrections import Corrections
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints
from lidstone.model import decisions
from lidstone.model.estimate import Estimate
from lidstone.model.head import Head, Posterior
from lidstone.model.plan import Plan
from lidstone.model.scorer import Finish, Scorer
from lidstone.model.settings import Settings
from lidstone.model.statistics import Statistics

_DRIFT_ROWS = 32  # are looked at; fewer may be unusual by chance
_SCORED_FROM = frozenset({"settings", "statistics", "head", "corrections"})


@dataclass(frozen=True, eq=False)
class Model:
    """A value: a change makes another. Only a `Learner` writes to the statistics."""

    settings: Settings
    plan: Plan
    statistics: Statistics
    head: Head
    posterior: Posterior | None = None  # None in a textbook model
    last_estimate: Estimate | None = None  # which may no longer hold
    corrections: Mapping[str, Corrections] = field(default_factory=dict)  # by family
    label: str | None = None  # the name of the label's column, if it had one
    shard: bool = False  # trained like another model, whose crosses it keeps so that they merge
    warned: set[str] = field(default_factory=set, repr=False)  # columns, each named once

    def replace(self, **changes: Any) -> "Model":
        """`dataclasses.replace`, but quicker, and keeping the scorer if it still applies."""
        twin = object.__new__(Model)
        twin.__dict__.update(self.__dict__, **changes)
        if not _SCORED_FROM.isdisjoint(changes):
            twin.__dict__.pop("_scorer", None)
        return twin

    def with_settings(self, **changes: Any) -> "Model":
        return self.replace(settings=replace(self.settings, **changes))

    def for_classes(self, classes: Array) -> "Model":
        """With all but the statistics renumbered for other classes."""
        places, size = positions(self.classes, classes), len(classes)
        if places.tolist() == list(range(size)):
            return self
        return self.replace(
            head=self.head.relabelled(places, size),
            posterior=self.posterior and self.posterior.relabelled(places, size),
            corrections={n: c.relabelled(places, size) for n, c in self.corrections.items()},
        )

    def without_disabled_corrections(self) -> "Model":
        """Without the corrections, and the estimate made with them, if `refine` is now off."""
        unused = self.corrections and not self.settings.refine
        return self.replace(corrections={}, last_estimate=None) if unused else self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_scorer"}

    @property
    def scorer(self) -> Scorer:
        scorer: Scorer | None = self.__dict__.get("_scorer")
        if scorer is None:
            scorer = Scorer(
                self.settings,
                self.statistics,
                self.head,
                self.without_disabled_corrections().corrections,
            )
            self.__dict__["_scorer"] = scorer
        return scorer

    def refreshed(self) -> "Model":
        """The model, once its statistics have changed in place."""
        scorer = self.__dict__.get("_scorer")
        if scorer and not scorer.refresh():
            del self.__dict__["_scorer"]
        return self

    @property
    def classes(self) -> Array:
        return self.statistics.classes

    @property
    def alpha(self) -> Any:
        """The pseudocount that the user set, or that was chosen."""
        return (
            self.head.alpha if isinstance(self.settings.alpha, str) else float(self.settings.alpha)
        )

    @property
    def refined(self) -> bool:
        return bool(self.corrections and self.settings.refine)

    @property
    def estimate(self) -> Estimate | None:
        last = self.without_disabled_corrections().last_estimate
        return last if last and last.holds_for(self.statistics.sizes) else None

    def prior(self) -> Floats:
        return decisions.prior_of(self.settings.priors, self.classes, self.statistics.class_weight)

    def decider(self) -> Callable[[Floats2], Ints]:
        """From probabilities to class indices, under the costs; -1 is unsure."""
        costs = decisions.cost_cells(self.settings.costs, self.classes)
        return partial(decisions.decide, costs=costs, min_confidence=self.settings.min_confidence)

    def check_decisions(self) -> None:
        """Refuse priors and costs that do not fit the classes."""
        self.prior()
        self.decider()

    def apply(self, rows: Rows, finish: Finish) -> Array:
        """The rows' scores, passed through `finish`: a function of `decisions`."""
        rows = rows.aligned(self.plan.columns)
        self.warn_of_drift(rows)
        return self.scorer.map_scores(rows, finish)

    def predict(self, rows: Rows) -> Array:
        if not self.settings.costs and not self.settings.min_confidence:
            return self.classes.take(self.apply(rows, decisions.likeliest))
        decide = self.decider()
        chosen = self.apply(rows, lambda scores: decide(decisions.probabilities(scores)))
        if not self.settings.min_confidence:
            return self.classes.take(chosen)
        return np.array([*self.classes.tolist(), decisions.UNSURE], object).take(chosen)

    def warn_of_drift(self, rows: Rows) -> None:
        """Name the columns that are mostly unlike what was learned, as after a change of units."""
        if len(rows) < _DRIFT_ROWS or self.statistics.rows < _DRIFT_ROWS or self.plan.only_text:
            return
        rows = rows[np.arange(_DRIFT_ROWS) * len(rows) // _DRIFT_ROWS]
        found = chain.from_iterable(f.drift(rows) for f in self.statistics.families.values())
        with suppress(CellError):  # scoring finds it again, and knows its row
            for name, problem in islice(found, 10):
                if name not in self.warned:
                    self.warned.add(name)
                    notices.warning(f"Column {name!r}: {problem}")
