"""From counts and a head to scores. Everything that is derived to make that fast is kept here."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from lidstone.columns.pieces import map_pieces
from lidstone.columns.rows import Rows
from lidstone.errors import LidstoneError
from lidstone.families.formulas import Formula, KnownValues
from lidstone.families.scorer import Contrast, FamilyScorer
from lidstone.families.text.corrections import Corrections
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints, Ints2
from lidstone.kernels.products import fill_rows
from lidstone.model.decisions import log_shares, prior_of
from lidstone.model.head import Head
from lidstone.model.plan import Plan
from lidstone.model.settings import Settings
from lidstone.model.statistics import CORRELATED, UNLABELLED, Statistics

LEAST_ALPHA = 1e-100  # stands in for no smoothing, so that no logarithm is infinite

Finish = Callable[[Floats2], Array]  # from scores to what a caller wants, such as probabilities


class Scorer:
    def __init__(
        self,
        settings: Settings,
        plan: Plan,
        statistics: Statistics,
        head: Head,
        corrections: Mapping[str, Corrections],
        warn: Callable[[str, str], None],
    ) -> None:
        self._plan, self._warn = plan, warn
        self._settings, self._statistics, self._head = settings, statistics, head
        self._corrections, self._scored = corrections, statistics.families
        alpha = head.alpha if isinstance(settings.alpha, str) else float(settings.alpha)
        unsmoothed = not isinstance(alpha, np.ndarray) and alpha == 0
        self.alpha = LEAST_ALPHA if unsmoothed else alpha
        self.families = self._scorers(self.alpha)
        self._sharper = self._scorers(LEAST_ALPHA**2) if unsmoothed else []
        self._intercept: Floats | None = None
        shares = head.missing.bias_shares if head.bias.any() else {}
        self._bias_shares = [
            np.array([shares.get(c.name, 0.0) for c in family.columns])
            if shares and not family.derived and not plan.is_matrix
            else None
            for family in statistics.families.values()
        ]
        self._corrected_ids: dict[str, list[Ints]] = {}

    def _scorers(self, alpha: Any) -> list[FamilyScorer]:
        families = self._statistics.families.items()
        scorers = [family.scorer(self._head.weights[name], alpha) for name, family in families]
        for scorer in scorers:
            scorer.n_jobs, scorer.warn = self._settings.n_jobs, self._warn
        return scorers

    def refresh(self) -> bool:
        """Drop what was derived, but keep the memory. False if the families were replaced."""
        self._intercept, self._corrected_ids = None, {}
        if same := self._statistics.families is self._scored:
            for scorer in self.families + self._sharper:
                scorer.refresh()
        return same

    def intercept(self) -> Floats:
        """Each class's score before any evidence. Do not write to it."""
        priors, counts = self._settings.priors, self._statistics
        if self._intercept is None or priors is not None:  # the user may edit a dict of priors
            require_rows(counts)
            if (log_prior := self._head.log_prior) is None:
                shares = counts.class_weight
                log_prior = log_shares(
                    shares if priors is None else prior_of(priors, counts.classes, shares)
                )
            self._intercept = self._head.bias + (log_prior if self._head.uses_prior else 0)
        return self._intercept

    def map_scores(self, rows: Rows, finish: Finish) -> Array:
        """`finish` applied to the rows' scores, piece by piece, so that only its output is held."""
        intercept = self.intercept()
        if len(rows) == 1:
            return finish(self.scores(rows, intercept))
        self._statistics.prepare(rows, self._settings.n_jobs)
        template = finish(np.empty((0, len(intercept))))
        out = np.empty((len(rows), *template.shape[1:]), template.dtype)

        def work(piece: Rows, part: slice) -> None:
            out[part] = finish(self.scores(piece, intercept))

        map_pieces(work, rows, len(intercept), self._settings.n_jobs)
        return out

    def scores(self, rows: Rows, intercept: Floats) -> Floats2:
        """The intercept plus all weighted evidence, for one piece of rows."""
        scores = self._summed(self.families, rows, intercept)
        if not self._sharper:
            return scores
        # No smoothing is the limit of a little. A score that falls as that shrinks is impossible,
        # unless all of a row's are: then the classes with the fewest impossible features share it.
        with np.errstate(invalid="ignore"):
            possible = scores - self._summed(self._sharper, rows, intercept) < 1e-6
        return np.where(possible | ~possible.any(axis=1, keepdims=True), scores, -np.inf)

    def _summed(self, scorers: list[FamilyScorer], rows: Rows, intercept: Floats) -> Floats2:
        out = np.empty((len(rows), len(intercept)))
        fill_rows(intercept, out)
        filled = self._filled(rows)
        for scorer, shares in zip(scorers, self._bias_shares, strict=False):
            scorer.score(data := scorer.read(rows if scorer.family.scores_gaps else filled), out)
            if shares is not None and (empty := _empty_cells(scorer, data)) is not None:
                out -= np.einsum("nj,j->n", empty, shares)[:, None] * self._head.bias
        for corrections in self._corrections.values():
            corrections.score(filled, out)
        return out

    def formulas(self, known: KnownValues) -> list[Formula]:
        """All that `scores` adds to the intercept, for export."""
        found: list[Any] = []
        for scorer, shares in zip(self.families, self._bias_shares, strict=True):
            own: Sequence[Any] = scorer.formulas(known)
            if shares is not None:
                lost = np.outer(shares, self._head.bias)
                own = [one._replace(empty=one.empty - b) for one, b in zip(own, lost, strict=True)]
            found += own
        return found + [corrections.formula() for corrections in self._corrections.values()]

    def _filled(self, rows: Rows) -> Rows:
        missing = self._head.missing
        return missing.filled(rows, self._plan.columns) if missing.surrogates else rows

    def contrast(self, rows: Rows, pairs: Ints2) -> list[Contrast]:
        """Each cell's and word's evidence for class pairs[0, row] against pairs[1, row]."""
        own: dict[str, list[Contrast]] = {}
        others, filled, bias = [], self._filled(rows), self._head.bias
        for name, scorer, shares in zip(
            self._statistics.families, self.families, self._bias_shares, strict=True
        ):
            family = scorer.family
            data = scorer.read(rows if family.scores_gaps else filled)
            parts = scorer.contrast(data, pairs)
            if filled is not rows and parts and not family.views[0].own_weight:
                as_given = scorer.contrast(scorer.read(rows), pairs)[0].describe
                parts = [parts[0]._replace(describe=as_given)]
            if shares is not None and (empty := _empty_cells(scorer, data)) is not None:
                lost = (bias[pairs[1]] - bias[pairs[0]])[:, None] * empty * shares
                others.append(scorer.cell_items(data, lost))
            if corrections := self._corrections.get(name):
                if name not in self._corrected_ids:
                    self._corrected_ids[name] = corrections.ids_in(family)
                others += corrections.correct(family, self._corrected_ids[name], data, pairs, parts)
            own[name] = scorer.for_people(data, parts)
        self._join_lines(own, len(rows))
        return [part for parts in own.values() for part in parts] + others

    def _join_lines(self, own: dict[str, list[Contrast]], rows: int) -> None:
        """Add what twins and correlated numbers say to the lines of the same words and cells."""
        for name in self._statistics.twinned:
            twin = own[UNLABELLED + name]
            for part in own[name][: len(twin)]:
                part.evidence[:] += twin.pop(0).evidence
        if correlated := self._statistics.correlated:
            by_column = own.pop(CORRELATED)[0].evidence.reshape(rows, -1).T
            added = dict(zip(correlated.columns, by_column, strict=True))
            for name, family in self._statistics.primary.items():
                for slot, column in enumerate(family.columns):
                    if column in added:
                        own[name][0].evidence[slot :: family.slots] += added[column]


def _empty_cells(scorer: FamilyScorer, data: Any) -> Array | None:
    empty: Array | None = scorer.family.empty_cells(data)
    return empty if empty is not None and empty.any() else None


def require_rows(statistics: Statistics) -> None:
    if not statistics.rows:
        raise LidstoneError("The model has forgotten every row. Teach it some first.")
