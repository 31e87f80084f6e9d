"""Fits heads of growing freedom: shared weights, a weight for each term, interactions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lidstone.corpus.sample import Sample
from lidstone.families.interactions import INTERACTION, Interactions
from lidstone.families.terms import Term
from lidstone.kernels.arrays import Floats, Floats2, Singles3
from lidstone.model.head import biases
from lidstone.tuning.constants import MOST_FREE, MOST_MATES
from lidstone.tuning.newton import Problem, class_mix, log_loss, minimise, repeated
from lidstone.tuning.priors import TextPrior, prior_for

Recount = Callable[[Any], Any]  # from a family counted on the sample to one counted on all rows


@dataclass
class Search:
    """`stages` holds each head found so far: a weight for every term, then every class's bias."""

    sample: Sample
    class_weight: Floats  # of the counts that the evidence is from
    terms: list[Term]
    evidence: Singles3
    n_jobs: int | None

    def __post_init__(self) -> None:
        self.n_classes, self.importance = len(self.sample.classes), self.sample.importance()
        self.mix = class_mix(self.sample.y, self.importance, self.class_weight)
        mates = mates_of(self.sample)
        self.importance *= self.sample.has_classmates(self.class_weight) / mates
        self.text_prior = TextPrior.of(np.exp(self.mix), len(self.sample) / mates)
        self.stages: list[Floats] = []
        self.interactions: Interactions | None = None

    def _problem(self, terms: Singles3) -> Problem:
        return Problem(terms, repeated(self.mix, len(terms)), self.sample.y, self.importance)

    def fit_shared(self, like: Search | None) -> None:
        """Text terms are few, and free. Each other view has one weight for all its columns.

        A search on much the same rows gives a start from which few steps are needed.
        """
        keys = [term if term.view.own_weight else term._replace(column="") for term in self.terms]
        shared = [
            term for term in dict.fromkeys(keys) if term.view.default or not term.view.pooling
        ]
        places = {term: at for at, term in enumerate(shared)}
        members = np.eye(len(shared) + 1, len(shared), dtype=np.float32)[
            [places.get(key, -1) for key in keys]
        ]
        problem = self._problem(self.evidence)
        if shared != keys:
            problem = self._problem(np.einsum("nkt,st->nks", self.evidence, members.T.copy()))
        prior = prior_for(shared, self.n_classes, self.text_prior)
        # Weights that start low stay out of the flat, overconfident region.
        columns = np.sqrt(members.sum(axis=0))
        start = prior.mean / np.append(columns, np.ones(biases(self.n_classes)))
        start = np.maximum(like.shared, prior.lowest) if like else start
        # With many classes the curvature is most of the work, and a fold's is like the whole's.
        known = None
        if like and self.n_classes > 2:
            known = like.shared_curvature * self.importance.sum() / like.importance.sum()
        found, self.curvature = minimise(problem, prior, start, self.n_jobs, known)
        self.shared: Floats = found
        self.shared_curvature: Floats2 = self.curvature
        self.free = np.arange(len(self.terms))
        weights, bias = members @ found[: len(shared)], found[len(shared) :]
        if any(text := [term.view.own_weight for term in self.terms]):  # a stage to fall back on
            defaults = np.where(text, [term.view.default for term in self.terms], weights)
            self.stages.append(np.append(defaults, 0 * bias))
        self.stages.append(np.append(weights, bias))

    def fit_columns(self, like: Search | None) -> None:
        """Each of the strongest terms gets a weight of its own."""
        self.strength = _strength(self.evidence, self.sample, self.importance, self.mix)
        rank = np.where([term.view.own_weight for term in self.terms], np.inf, self.strength)
        self.free = np.sort(np.argsort(-rank, kind="stable")[:MOST_FREE])
        self.fixed = self.stages[-1][: len(self.terms)].copy()
        self.fixed[self.free] = 0
        self.problem = self._problem(
            self.evidence if len(self.free) == len(self.terms) else self.evidence.take(self.free, 2)
        )
        if self.fixed.any():
            offset = self._problem(self.evidence).scores(self.fixed)
            self.problem = self.problem._replace(offset=offset)
        start = (like or self).stages[-1]
        self.found = np.append(start[self.free], start[len(self.terms) :])
        self.errors = np.zeros(0)
        self._refit()
        self.record()

    def _refit(self) -> None:
        terms = [self.terms[t] for t in self.free]
        terms += [Term("", INTERACTION)] * len(self.errors)
        prior = prior_for(terms, self.n_classes, self.text_prior)
        # An interaction was picked for looking good, so it must beat its own standard error.
        prior.price[len(self.free) : len(terms)] = self.errors
        start = np.maximum(self.found, prior.lowest)
        self.found, self.curvature = minimise(self.problem, prior, start, self.n_jobs)

    def record(self) -> None:
        """Keep the present head as a stage."""
        weights, count = self.fixed.copy(), len(self.free)
        weights[self.free] = self.found[:count]
        self.stages.append(np.append(weights, self.found[count:]))
        self.free = np.append(self.free, len(self.terms) + np.arange(len(self.errors)))

    def deviance(self) -> float:
        """Twice the log loss that the latest head saves. On noise, about its number of weights."""
        problem, head = self._problem(self.evidence), self.stages[-1]
        return 2 * (log_loss(problem, 0 * head) - log_loss(problem, head))

    def column_strength(self) -> dict[str, float]:
        """That of each column's strongest term."""
        order = np.argsort(self.strength, kind="stable").tolist()
        return {self.terms[t].column: self.strength[t] for t in order}

    def scores(self) -> Floats2:
        return self.problem.scores(self.found)

    def add_terms(self, evidence: Singles3, errors: Floats) -> Floats:
        """Refit with more interactions. Returns the worth of each, and drops those with none."""
        terms, first = self.problem.terms, len(self.free)
        self.found = np.insert(self.found, terms.shape[2], np.zeros(len(errors)))
        self.problem = self.problem._replace(terms=np.concatenate([terms, evidence], axis=2))
        self.errors = np.append(self.errors, errors)
        self._refit()
        worth: Floats = self.found[first : first + len(self.errors)] * self.errors
        kept = np.append(np.ones(first, bool), worth > 0)
        parameters = np.append(kept, np.ones(biases(self.n_classes), bool))
        self.problem = self.problem._replace(terms=self.problem.terms.compress(kept, axis=2))
        self.found, self.errors = self.found[parameters], self.errors[worth > 0]
        self.curvature = self.curvature[np.ix_(parameters, parameters)]
        return worth

    def replace_terms(self, evidence: Singles3) -> None:
        """Refit with other evidence for the same interactions."""
        self.problem.terms[:, :, len(self.free) :] = evidence
        self._refit()

    def heads(self) -> Floats2:
        """The stages side by side, with zeros for interactions in those that came before them."""
        size, terms = len(self.stages[-1]), len(self.terms)
        return np.array(
            [np.insert(stage, terms, np.zeros(size - len(stage))) for stage in self.stages]
        )


def mates_of(sample: Sample) -> float:
    """How many of the sample's rows count as one observation."""
    return min(len(sample) / max(sample.n_groups, 1), MOST_MATES)


def _strength(evidence: Singles3, sample: Sample, importance: Floats, mix: Floats) -> Floats:
    """How much each term alone favours rows' true classes over the usual ones."""
    surprise = np.tile(-np.exp(mix, dtype=np.float32), (len(sample), 1))
    surprise[np.arange(len(sample)), sample.y] += 1
    return np.einsum("nk,nkt->t", surprise * importance[:, None].astype(np.float32), evidence)  # type: ignore[no-any-return]
