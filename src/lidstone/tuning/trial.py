"""One fold of cross-validation: the search, with some rows held out of it and of the counts."""

from itertools import takewhile
from typing import NamedTuple

import numpy as np

from lidstone.corpus.sample import Sample
from lidstone.families.family import LeftOut
from lidstone.families.interactions import Interactions
from lidstone.kernels.arrays import Array, Floats2, Singles3
from lidstone.model.leave_out import evidence_of, without
from lidstone.model.model import Model
from lidstone.model.statistics import INTERACTIONS, UNLABELLED, Statistics
from lidstone.tuning.constants import REFIT_TEXT_ROWS, ROWS_A_CLASS
from lidstone.tuning.newton import Problem, repeated
from lidstone.tuning.search import Recount, Search


class Trial(NamedTuple):
    heads: Floats2  # by stage of the search: every term's weight, then every class's bias
    free: Array
    curvature: Floats2
    statistics: Statistics  # whose terms those are, counted on all rows
    test: Problem  # the held-out rows, with the stages' scores as their terms


class Trials:
    """With `recount`, which counts interactions on all rows, trials choose them anew."""

    def __init__(
        self, model: Model, sample: Sample, recount: Recount | None, given: Singles3 | None
    ) -> None:
        self.model, self.sample, self.recount = model, sample, recount
        whole = model.statistics
        families = {n: f for n, f in whole.families.items() if not (recount and n == INTERACTIONS)}
        self.statistics = whole.with_families(families)
        self.terms = self.statistics.terms()
        if given is not None:
            families = {n: f for n, f in families.items() if not n.startswith(UNLABELLED)}
        # Unless the rows are few, a text's few weights cannot tell that a held-out row is still
        # counted. So its evidence, which costs the most, is worked out once for all trials.
        many = whole.rows > REFIT_TEXT_ROWS
        once = dict(takewhile(lambda item: many and item[1].views[0].own_weight, families.items()))
        self.refitted = whole.with_families({n: f for n, f in families.items() if n not in once})
        n_jobs = model.settings.n_jobs
        self.evidence = self._evidence(whole.with_families(once), sample, sample.left_out(), n_jobs)
        if given is not None:
            self.evidence = _beside(given, self.evidence)

    def run(self, held: Array, final: bool, n_jobs: int | None) -> Trial:
        kept = np.setdiff1d(np.arange(len(self.sample)), held)
        train, test, plan = self.sample.take(kept), self.sample.take(held), self.model.plan
        class_weight = self.statistics.class_weight
        class_weight = class_weight - np.bincount(test.y, test.weights, len(class_weight))
        rest, families = _without(self.refitted, test), dict(self.statistics.families)
        evidence = _beside(
            self.evidence[kept], self._evidence(rest, train, train.left_out(), n_jobs)
        )
        search = Search(plan, train, class_weight, self.terms, evidence, n_jobs)

        def recount(interactions: Interactions) -> Interactions:
            assert self.recount
            families[INTERACTIONS] = whole = self.recount(interactions)
            return (
                _without(self.statistics.with_families({INTERACTIONS: whole}), test).interactions
                or whole
            )

        search.fit_shared()
        if not plan.text_like:
            search.fit_columns()
        enough = len(self.sample) >= ROWS_A_CLASS * len(class_weight)
        if self.recount and len(plan.crossable) > 1 and enough:
            search.fit_interactions(recount if final else None)
            if search.interactions:
                rest = rest.with_families(rest.families | {INTERACTIONS: search.interactions})
        evidence = _beside(self.evidence[held], self._evidence(rest, test, None, n_jobs))
        problem = Problem(evidence, np.zeros(evidence.shape[:2]), test.y, test.weights)
        stages = np.stack([problem.scores(head) for head in search.heads()], 2, dtype=np.float32)
        importance = self.sample.importance()[held]
        problem = Problem(stages, repeated(search.mix, len(held)), test.y, importance)
        statistics = self.statistics.with_families(families)
        return Trial(search.heads(), search.free, search.curvature, statistics, problem)

    def _evidence(
        self, statistics: Statistics, sample: Sample, left_out: LeftOut | None, n_jobs: int | None
    ) -> Singles3:
        return evidence_of(statistics, sample.rows, left_out, self.model.scorer.alpha, n_jobs)


def _without(statistics: Statistics, held: Sample) -> Statistics:
    return without(statistics, held.batch()) if len(held) and statistics.families else statistics


def _beside(a: Singles3, b: Singles3) -> Singles3:
    return np.concatenate([a, b], axis=2) if a.shape[2] and b.shape[2] else a if a.shape[2] else b
