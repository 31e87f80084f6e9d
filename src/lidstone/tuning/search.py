"""Fits heads of growing freedom: shared weights, a weight for each term, interactions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lidstone.corpus.sample import Sample
from lidstone.families.interactions import INTERACTION, Interactions
from lidstone.families.terms import Term
from lidstone.kernels.arrays import Array, Floats, Floats2, Singles3
from lidstone.model.decisions import probabilities
from lidstone.model.head import biases
from lidstone.model.leave_out import evidence_of
from lidstone.model.plan import Plan
from lidstone.model.statistics import INTERACTIONS, Statistics
from lidstone.tuning.constants import (
    ADDED_A_ROUND,
    CROSS_CELLS,
    MOST_CROSSES,
    MOST_FREE,
    MOST_MATES,
    ROUNDS,
)
from lidstone.tuning.newton import Problem, class_mix, minimise, repeated
from lidstone.tuning.priors import TextPrior, prior_for
from lidstone.tuning.screening import Cross, Screen

Recount = Callable[[Any], Any]  # from a family counted on the sample to one counted on all rows


@dataclass
class Search:
    """`stages` holds each head found so far: a weight for every term, then every class's bias."""

    plan: Plan
    sample: Sample
    class_weight: Floats  # of the counts that the evidence is from
    terms: list[Term]
    evidence: Singles3
    n_jobs: int | None

    def __post_init__(self) -> None:
        self.n_classes, self.importance = len(self.sample.classes), self.sample.importance()
        self.mix = class_mix(self.sample.y, self.importance, self.n_classes)
        mates = mates_of(self.sample)
        self.importance *= self.sample.has_classmates(self.class_weight) / mates
        self.text_prior = TextPrior.of(np.exp(self.mix), len(self.sample) / mates)
        self.stages: list[Floats] = []
        self.interactions: Interactions | None = None

    def _problem(self, terms: Singles3) -> Problem:
        return Problem(terms, repeated(self.mix, len(terms)), self.sample.y, self.importance)

    def fit_shared(self) -> None:
        """Text terms are few, and free. Each other view has one weight for all its columns."""
        keys = [term if term.view.own_weight else term._replace(column="") for term in self.terms]
        shared = [
            term for term in dict.fromkeys(keys) if term.view.default or not term.view.pooling
        ]
        members = np.array([[key == term for term in shared] for key in keys], np.float32, ndmin=2)
        members = members[: len(keys)]
        problem = self._problem(self.evidence)
        if shared != keys:
            problem = self._problem(np.einsum("nkt,st->nks", self.evidence, members.T.copy()))
        prior = prior_for(shared, self.n_classes, self.text_prior)
        # Weights that start low stay out of the flat, overconfident region.
        columns = np.sqrt(members.sum(axis=0))
        start = prior.mean / np.append(columns, np.ones(biases(self.n_classes)))
        found, self.curvature = minimise(problem, prior, start, self.n_jobs)
        self.free = np.arange(len(self.terms))
        weights, bias = members @ found[: len(shared)], found[len(shared) :]
        if any(text := [term.view.own_weight for term in self.terms]):  # a stage to fall back on
            defaults = np.where(text, [term.view.default for term in self.terms], weights)
            self.stages.append(np.append(defaults, 0 * bias))
        self.stages.append(np.append(weights, bias))

    def fit_columns(self) -> None:
        """Each of the strongest terms gets a weight of its own."""
        self.strength = _strength(self.evidence, self.sample, self.importance, self.mix)
        rank = np.where([term.view.own_weight for term in self.terms], np.inf, self.strength)
        self.free = np.sort(np.argsort(-rank, kind="stable")[:MOST_FREE])
        self.fixed = self.stages[-1][: len(self.terms)].copy()
        self.fixed[self.free] = 0
        self.problem = self._problem(np.ascontiguousarray(self.evidence[:, :, self.free]))
        if self.fixed.any():
            offset = self._problem(self.evidence).scores(self.fixed)
            self.problem = self.problem._replace(offset=offset)
        self.found = np.append(self.stages[-1][self.free], self.stages[-1][len(self.terms) :])
        self.errors = np.zeros(0)
        self._refit()
        self._record()

    def _refit(self) -> None:
        terms = [self.terms[t] for t in self.free]
        terms += [Term("", INTERACTION)] * len(self.errors)
        prior = prior_for(terms, self.n_classes, self.text_prior)
        # An interaction was picked for looking good, so it must beat its own standard error.
        prior.price[len(self.free) : len(terms)] = self.errors
        self.found, self.curvature = minimise(self.problem, prior, self.found, self.n_jobs)

    def _record(self) -> None:
        weights = np.append(self.fixed, np.zeros(len(self.errors)))
        weights[self.free] = self.found[: len(self.free)]
        self.stages.append(np.append(weights, self.found[len(self.free) :]))

    def fit_interactions(self, recount: Recount | None) -> None:
        """Rounds of screening and refitting. Crosses grow from those that have earned a weight."""
        strongest: dict[str, float] = {}
        for term, strength in zip(self.terms, self.strength, strict=True):
            strongest[term.column] = max(strongest.get(term.column, -math.inf), strength)
        columns = sorted(self.plan.crossable, key=lambda column: -strongest[column.name])
        at = _representatives(self.sample)
        some = self.sample if len(at) == len(self.sample) else self.sample.take(at)
        importance = some.importance(weighted=False) * (self.importance[at] > 0)
        screen = Screen(columns, some.rows, some.y, importance, self.n_classes)
        room = min(CROSS_CELLS // (len(self.sample) * self.n_classes), MOST_CROSSES)
        chosen: list[Cross] = []
        parents: list[Cross] = []
        pairs = screen.pairs()
        for _ in range(ROUNDS if pairs else 0):
            offered = dict.fromkeys(pairs + screen.grown(parents))
            candidates = [cross for cross in offered if cross not in chosen]
            if not candidates or len(chosen) >= room:
                break
            proba = probabilities(self.problem.scores(self.found)[at])
            z, errors = screen.score_test(candidates, proba, self.n_jobs)
            order = np.argsort(-z, kind="stable")
            if z[order[0]] < math.sqrt(3 * math.log(len(candidates) + 2)):  # what noise would reach
                break
            promising = [candidates[i] for i in order if z[i] > 1]
            best = _varied(promising, min(ADDED_A_ROUND, room - len(chosen)))
            picked = [candidates.index(cross) for cross in best]
            self._add(self._count_on_sample(screen, best), errors[picked])
            self._refit()
            weights = self.found[len(self.free) : len(self.free) + len(self.errors)] * self.errors
            chosen += best
            parents = [chosen[i] for i in np.argsort(-weights, kind="stable") if weights[i] > 0]
            chosen = [cross for cross, weight in zip(chosen, weights, strict=True) if weight > 0]
            self._keep(weights > 0)
            pairs = [candidates[i] for i in order if len(candidates[i]) == 2][: 8 * ADDED_A_ROUND]
        if chosen:
            self.interactions = self._count_on_sample(screen, chosen)
            if recount:  # on all rows, where the tables are sharper than on the sample
                self.interactions = recount(self.interactions)
                self.problem.terms[:, :, len(self.free) :] = self._left_out(self.interactions)
                self._refit()
        self.free = np.append(self.free, len(self.terms) + np.arange(len(chosen)))
        self._record()

    def _count_on_sample(self, screen: Screen, crosses: list[Cross]) -> Interactions:
        interactions = Interactions([screen.axes_of(cross) for cross in crosses], self.n_classes)
        interactions.count(interactions.read(self.sample.rows), self.sample.y, self.sample.weights)
        return interactions

    def _left_out(self, interactions: Interactions) -> Singles3:
        alone = Statistics(self.sample.classes, {INTERACTIONS: interactions})
        return evidence_of(alone, self.sample.rows, self.sample.left_out(), 1.0, self.n_jobs)

    def _add(self, interactions: Interactions, errors: Floats) -> None:
        terms = np.concatenate([self.problem.terms, self._left_out(interactions)], axis=2)
        self.found = np.insert(self.found, self.problem.terms.shape[2], np.zeros(len(errors)))
        self.problem = self.problem._replace(terms=terms)
        self.errors = np.append(self.errors, errors)

    def _keep(self, kept: Array) -> None:
        terms = np.append(np.ones(len(self.free), bool), kept)
        parameters = np.append(terms, np.ones(biases(self.n_classes), bool))
        self.problem = self.problem._replace(terms=self.problem.terms.compress(terms, axis=2))
        self.found, self.errors = self.found[parameters], self.errors[kept]
        self.curvature = self.curvature[np.ix_(parameters, parameters)]

    def heads(self) -> Floats2:
        """The stages side by side, with zeros for interactions in those that came before them."""
        size, terms = len(self.stages[-1]), len(self.terms)
        return np.array(
            [np.insert(stage, terms, np.zeros(size - len(stage))) for stage in self.stages]
        )


def mates_of(sample: Sample) -> float:
    """How many of the sample's rows count as one observation."""
    return min(len(sample) / max(sample.n_groups, 1), MOST_MATES)


def _representatives(sample: Sample) -> Array:
    """One row of each group, unless groups are few: screening leaves out only single rows."""
    order = np.argsort(sample.group_numbers, kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(
        sample.group_numbers[order], sample.group_numbers[order]
    )
    return np.sort(order[ranks < (1 if sample.n_groups >= 100 else len(sample))])


def _varied(crosses: list[Cross], count: int) -> list[Cross]:
    """The first crosses, each set of columns once."""
    first: dict[frozenset[int], Cross] = {}
    for cross in crosses:
        if len(first) < count:
            first.setdefault(frozenset(cross), cross)
    return list(first.values())


def _strength(evidence: Singles3, sample: Sample, importance: Floats, mix: Floats) -> Floats:
    """How much each term alone favours rows' true classes over the usual ones."""
    surprise = np.eye(len(mix), dtype=np.float32)[sample.y] - np.exp(mix, dtype=np.float32)
    return np.einsum("nk,nkt->t", surprise * importance[:, None].astype(np.float32), evidence)  # type: ignore[no-any-return]
