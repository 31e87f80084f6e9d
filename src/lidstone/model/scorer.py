"""From counts and a head to scores. Everything that is derived to make that fast is kept here."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lidstone.columns.pieces import map_pieces
from lidstone.columns.rows import Rows
from lidstone.errors import LidstoneError
from lidstone.families.scorer import Contrast, FamilyScorer
from lidstone.families.text.corrections import Corrections
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints, Ints2
from lidstone.kernels.products import fill_rows
from lidstone.model.decisions import log_shares, prior_of
from lidstone.model.head import Head
from lidstone.model.plan import Plan
from lidstone.model.settings import Settings
from lidstone.model.statistics import INTERACTIONS, Statistics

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
            if shares and name != INTERACTIONS and not plan.is_matrix
            else None
            for name, family in statistics.families.items()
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
        rows = self._filled(rows)
        for scorer, shares in zip(scorers, self._bias_shares, strict=False):
            scorer.score(data := scorer.read(rows), out)
            if shares is not None and (empty := _empty_cells(scorer, data)) is not None:
                out -= np.einsum("nj,j->n", empty, shares)[:, None] * self._head.bias
        for corrections in self._corrections.values():
            corrections.score(rows, out)
        return out

    def _filled(self, rows: Rows) -> Rows:
        missing = self._head.missing
        return missing.filled(rows, self._plan.columns) if missing.surrogates else rows

    def contrast(self, rows: Rows, pairs: Ints2) -> list[Contrast]:
        """Each cell's and word's evidence for class pairs[0, row] against pairs[1, row]."""
        parts, filled, bias = [], self._filled(rows), self._head.bias
        for name, scorer, shares in zip(
            self._statistics.families, self.families, self._bias_shares, strict=True
        ):
            family, data = scorer.family, scorer.read(filled)
            own = scorer.contrast(data, pairs)
            if filled is not rows and own and not family.views[0].of_text:  # name cells as given
                own = [
                    own[0]._replace(describe=scorer.contrast(scorer.read(rows), pairs)[0].describe)
                ]
            if shares is not None and (empty := _empty_cells(scorer, data)) is not None:
                lost = (bias[pairs[1]] - bias[pairs[0]])[:, None] * empty * shares
                parts.append(scorer.cell_items(data, lost))
            parts += own
            if corrections := self._corrections.get(name):
                if name not in self._corrected_ids:
                    self._corrected_ids[name] = corrections.ids_in(family)
                parts += corrections.correct(family, self._corrected_ids[name], data, pairs, own)
        return parts


def _empty_cells(scorer: FamilyScorer, data: Any) -> Array | None:
    empty: Array | None = scorer.family.empty_cells(data)
    return empty if empty is not None and empty.any() else None


def require_rows(statistics: Statistics) -> None:
    if not statistics.rows:
        raise LidstoneError("The model has forgotten every row. Teach it some first.")
