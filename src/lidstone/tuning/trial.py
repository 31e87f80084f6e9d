"""One run of the search, with some rows held out of it and subtracted from the counts."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from lidstone.columns.labels import Labels
from lidstone.families.family import Family, Own
from lidstone.families.interactions import Interactions
from lidstone.kernels.arrays import Array, Floats2, Singles3
from lidstone.model.model import INTERACTIONS, Model
from lidstone.model.statistics import Batch, Statistics
from lidstone.tuning.evidence import evidence_of, repeated
from lidstone.tuning.newton import Problem
from lidstone.tuning.sample import Sample
from lidstone.tuning.search import Recount, Search

_SMALL = 2000  # rows
_ROWS_A_CLASS = 6  # with fewer, no table of two columns can be filled


class Trial(NamedTuple):
    heads: Floats2  # by stage of the search: every term's weight, then every class's bias
    free: Array
    curvature: Floats2
    families: dict[str, Family[Any]]  # whose terms those are, counted on all rows
    test: Problem  # the held-out rows, with the stages' scores as their terms


class Trials:
    """With `recount`, which counts interactions on all rows, trials choose them anew."""

    def __init__(self, model: Model, sample: Sample, recount: Recount | None) -> None:
        self.model, self.sample, self.recount = model, sample, recount
        self.families = model.counting()
        if recount:
            self.families.pop(INTERACTIONS, None)
        self.terms = [term for family in self.families.values() for term in family.terms()]
        # Unless the rows are few, a text's few weights cannot tell that a held-out row is still
        # counted. So its evidence, which costs the most, is worked out once.
        small = model.statistics.rows == len(sample) <= _SMALL
        self.lasting = [name for name, f in self.families.items() if f.few_terms and not small]
        lasting = [self.families[name] for name in self.lasting]
        self.evidence = self._evidence(lasting, sample, sample.own(), model.settings.n_jobs)

    def run(self, held: Array, final: bool, n_jobs: int | None) -> Trial:
        kept = np.setdiff1d(np.arange(len(self.sample)), held)
        train, test = self.sample.take(kept), self.sample.take(held)
        class_weight = self.model.statistics.class_weight
        class_weight = class_weight - np.bincount(test.y, test.stands_for, len(class_weight))
        fresh = _without({n: f for n, f in self.families.items() if n not in self.lasting}, test)
        evidence = _beside(self.evidence[kept], self._evidence(fresh, train, train.own(), n_jobs))
        search = Search(self.model.plan, train, class_weight, self.terms, evidence, n_jobs)
        families = dict(self.families)

        def recount(interactions: Interactions) -> Any:
            assert self.recount
            families[INTERACTIONS] = self.recount(interactions)
            return _without({INTERACTIONS: families[INTERACTIONS]}, test)[0]

        search.fit_shared()
        if not all(family.few_terms for family in self.families.values()):
            search.fit_columns()
        pairable = len(self.model.plan.of_kind("histogram", "categorical")) > 1
        if self.recount and pairable and len(self.sample) >= _ROWS_A_CLASS * len(class_weight):
            search.fit_interactions(recount if final else None)
            fresh += [search.interactions] if search.interactions else []
        evidence = _beside(self.evidence[held], self._evidence(fresh, test, None, n_jobs))
        problem = Problem(evidence, np.zeros(evidence.shape[:2]), test.y, test.weights)
        stages = np.stack([problem.scores(head) for head in search.heads()], 2, dtype=np.float32)
        importance = self.sample.importance()[held]
        problem = Problem(stages, repeated(search.mix, len(held)), test.y, importance)
        return Trial(search.heads(), search.free, search.curvature, families, problem)

    def _evidence(
        self, families: Iterable[Family[Any]], sample: Sample, own: Own | None, n_jobs: int | None
    ) -> Singles3:
        return evidence_of(
            families, sample.rows, own, len(sample.classes), self.model.alpha, n_jobs
        )


def _without(families: dict[str, Family[Any]], held: Sample) -> list[Family[Any]]:
    if not len(held) or not families:
        return list(families.values())
    copy = Statistics(held.classes, families).relabelled(held.classes)
    copy.subtract(copy.counted(Batch(held.rows, Labels(held.classes, held.y), held.weights), 1))
    return list(copy.families.values())


def _beside(a: Singles3, b: Singles3) -> Singles3:
    return np.concatenate([a, b], axis=2) if a.shape[2] and b.shape[2] else a if a.shape[2] else b
