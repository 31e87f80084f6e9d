"""A fitted model, and its answers."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from lidstone.columns.labels import positions
from lidstone.columns.rows import Rows
from lidstone.errors import CellError, LidstoneError, notices
from lidstone.families.family import Family, Term
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints
from lidstone.model import decisions, drift
from lidstone.model.gate import Gate
from lidstone.model.head import Head
from lidstone.model.plan import Plan
from lidstone.model.settings import Settings
from lidstone.model.statistics import Statistics

INTERACTIONS = "interactions"
REFINEMENT = "refinement"


@dataclass
class Model:
    """score[class] = log prior + bias + the weighted evidence of every family."""

    settings: Settings
    plan: Plan
    statistics: Statistics
    head: Head | None = None  # None in a textbook model
    chosen_alpha: float = 1.0  # what alpha="auto" stands for
    measured: dict[str, Any] | None = None  # the last estimate, which may have gone stale
    label: str | None = None  # the name of the label's column, if it had one
    shard: bool = False  # trained like another model, whose pairs it keeps so that they can merge
    warned: set[str] = field(default_factory=set, repr=False)  # columns, each named once
    gate: Gate = field(default_factory=Gate, repr=False)

    @property
    def classes(self) -> Array:
        return self.statistics.classes

    @property
    def alpha(self) -> float:
        alpha = self.settings.alpha
        return self.chosen_alpha if isinstance(alpha, str) else float(alpha)

    @property
    def estimate(self) -> dict[str, Any] | None:
        """What to expect on new rows; None once the model has shrunk or its classes shifted."""
        found, now = dict(self.measured or {}), self.statistics.mix()
        then = found.pop("model_mix", ())
        alike = len(then) == len(now) and np.abs(np.subtract(then, now)).sum() < 0.3
        return (
            found if found and alike and self.statistics.rows > 0.8 * found["model_rows"] else None
        )

    @property
    def refined(self) -> bool:
        return any(name.startswith(REFINEMENT) for name in self.statistics.families)

    def counting(self) -> dict[str, Family[Any]]:
        """The families that rows are counted in, and whose terms the head weighs."""
        families = self.statistics.families
        return {name: f for name, f in families.items() if not name.startswith(REFINEMENT)}

    def terms(self) -> list[Term]:
        return [term for family in self.counting().values() for term in family.terms()]

    @property
    def weights(self) -> Floats:
        return np.concatenate([np.zeros(0), *(f.weights for f in self.counting().values())])

    @weights.setter
    def weights(self, weights: Floats) -> None:
        start = 0
        for family in self.counting().values():
            family.weights = weights[start : start + len(family.weights)].copy()
            start += len(family.weights)

    def adopt(self, statistics: Statistics) -> None:
        """Take new statistics, whose classes may differ."""
        if self.head and statistics.classes is not self.classes:
            places = positions(self.classes, statistics.classes)
            if len(places) != len(statistics.classes) or (places != np.arange(len(places))).any():
                self.head = self.head.relabelled(places, len(statistics.classes))
        self.statistics = statistics

    def prior(self) -> Floats:
        return decisions.prior_of(self.settings.priors, self.classes, self.statistics.class_weight)

    def require_rows(self) -> None:
        if not self.statistics.rows:
            raise LidstoneError("The model has forgotten every row. Teach it some first.")

    def check_decisions(self) -> None:
        """Refuse priors and costs that do not fit the classes."""
        self.prior()
        self.decider()

    def baseline(self) -> Floats:
        """Each class's score before any evidence."""
        self.require_rows()
        prior = self.statistics.class_weight if self.settings.priors is None else self.prior()
        scores = decisions.log_shares(prior)
        return scores + self.head.bias if self.head else scores

    def apply(self, rows: Rows, finish: Callable[[Floats2], Array]) -> Array:
        """The rows' scores, passed through `finish`: a function of `decisions`."""
        return self.gate.reading(self._apply, rows, finish)

    def _apply(self, rows: Rows, finish: Callable[[Floats2], Array]) -> Array:
        rows, n_jobs = rows.aligned(self.plan.columns), self.settings.n_jobs
        self.warn_of_drift(rows)
        return decisions.finished(
            self.statistics, rows, self.alpha, self.baseline(), finish, n_jobs
        )

    def warn_of_drift(self, rows: Rows) -> None:
        if len(rows) < drift.LEAST_ROWS:
            return
        with suppress(CellError):  # scoring finds it again, and knows its row
            for name, problem in islice(drift.strange_columns(self.statistics, rows), 10):
                if name not in self.warned:
                    self.warned.add(name)
                    notices.warning(f"Column {name!r}: {problem}")

    def decider(self) -> Callable[[Floats2], Ints]:
        """From probabilities to class indices, under the costs; -1 is unsure."""
        costs = decisions.cost_cells(self.settings.costs, self.classes)
        return partial(decisions.decide, costs=costs, min_confidence=self.settings.min_confidence)

    def predict(self, rows: Rows) -> Array:
        return self.gate.reading(self._predict, rows)

    def _predict(self, rows: Rows) -> Array:
        if not self.settings.costs and not self.settings.min_confidence:
            return self.classes.take(self._apply(rows, decisions.likeliest))
        decide = self.decider()
        chosen = self._apply(rows, lambda scores: decide(decisions.probabilities(scores)))
        if not self.settings.min_confidence:
            return self.classes.take(chosen)
        return np.array([*self.classes.tolist(), decisions.UNSURE], object).take(chosen)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy holds what a file does, and so nothing that was forgotten."""
        from lidstone.model import storage

        return storage.assemble, storage.disassemble(self)
