"""One fold of cross-validation: the search, with some rows held out of it."""

from itertools import takewhile

import numpy as np

from lidstone.corpus.sample import Sample
from lidstone.families.interactions import Interactions
from lidstone.kernels.arrays import Array, Singles3
from lidstone.model.leave_out import evidence_of, without
from lidstone.model.model import Model
from lidstone.model.statistics import INTERACTIONS, Statistics
from lidstone.tuning.constants import MOST_FREE, ROWS_A_WEIGHT
from lidstone.tuning.newton import Problem, repeated
from lidstone.tuning.search import Recount, Search


class Shared:
    """What all trials have in common: the sample's evidence, with each row left out.

    With `recount`, which counts interactions on all rows, trials choose them anew.
    """

    def __init__(
        self,
        model: Model,
        sample: Sample,
        recount: Recount | None,
        given: Singles3 | None,
        n_jobs: int | None,
    ) -> None:
        self.model, self.sample, self.recount = model, sample, recount
        self.statistics = model.statistics.without_families(*[INTERACTIONS] * bool(recount))
        self.terms = self.statistics.terms()
        self._counts = self.statistics if given is None else self.statistics.without_twins()
        self.evidence = self.evidence_of(self._counts, sample, n_jobs)
        if given is not None:
            self.evidence = _beside(given, self.evidence)

    def refitted(self, like: Search | None) -> Statistics:
        """The last families, whose evidence a trial must work out anew without its held-out rows.

        Those rows are in the counts that the other rows' evidence comes from. Weights can tell
        only if they are many for the rows, and the search on all rows has found little else.
        """
        families, weights = self._counts.families, min(len(self.terms), MOST_FREE)
        rows = self._counts.rows * max(like.deviance() / weights if like else 1, 1)
        few = [
            rows > ROWS_A_WEIGHT * (len(family.views) if family.views[0].own_weight else weights)
            for family in families.values()
        ]
        names = [*families][len([*takewhile(bool, few)]) :]
        return self._counts.with_families({name: families[name].for_folds() for name in names})

    def evidence_of(self, statistics: Statistics, sample: Sample, n_jobs: int | None) -> Singles3:
        alpha = self.model.scorer.alpha
        return evidence_of(statistics, sample.rows, sample.left_out(), alpha, n_jobs)


class Trial:
    def __init__(
        self,
        shared: Shared,
        refitted: Statistics,
        held: Array,
        like: Search | None,
        n_jobs: int | None,
    ) -> None:
        """Fits the heads that have no interactions."""
        self._shared, self.held, sample = shared, held, shared.sample
        self.kept = np.setdiff1d(np.arange(len(sample)), held, assume_unique=True)
        self._test, self.statistics = sample.take(held), shared.statistics
        train, evidence = (
            (sample.take(self.kept), shared.evidence[self.kept])
            if len(held)
            else (sample, shared.evidence)
        )
        class_weight, self._evidence = self.statistics.class_weight, shared.evidence[held]
        if len(held) and refitted.families:
            rest = without(refitted, self._test.batch())
            anew, class_weight = shared.evidence_of(rest, train, n_jobs), rest.class_weight
            # Were they only left out, a head could score by the gap that this makes.
            theirs = evidence_of(rest, self._test.rows, None, shared.model.scorer.alpha, n_jobs)
            evidence[:, :, -anew.shape[2] :], self._evidence[:, :, -anew.shape[2] :] = anew, theirs
        self.search = Search(train, class_weight, shared.terms, evidence, n_jobs)
        self.search.fit_shared(like)
        if not shared.model.plan.text_like:
            self.search.fit_columns(like)

    def recount(self, interactions: Interactions) -> Interactions:
        """Take these crosses, counted on all rows. Returns them without the held-out ones."""
        assert self._shared.recount
        whole = self.statistics.with_families({INTERACTIONS: self._shared.recount(interactions)})
        self.statistics = self.statistics.with_families(self.statistics.families | whole.families)
        rest = without(whole, self._test.batch()) if len(self.held) else whole
        return rest.interactions or interactions

    def test(self) -> Problem:
        """The held-out rows, with the stages' scores as their terms."""
        search, test, evidence = self.search, self._test, self._evidence
        if search.interactions and len(test):
            crosses = self.statistics.with_families({INTERACTIONS: search.interactions})
            crosses = crosses.of_batch(test.batch(), 1)
            crosses.families[INTERACTIONS].add(search.interactions)
            evidence = _beside(evidence, self._shared.evidence_of(crosses, test, search.n_jobs))
        heads = search.heads()
        problem = Problem(evidence, np.zeros(evidence.shape[:2]), test.y, test.weights)
        stages = np.stack([problem.scores(head) for head in heads], 2, dtype=np.float32)
        importance = self._shared.sample.importance()[self.held]
        return Problem(stages, repeated(search.mix, len(test)), test.y, importance)


def _beside(a: Singles3, b: Singles3) -> Singles3:
    return np.concatenate([a, b], axis=2) if a.shape[2] and b.shape[2] else a if a.shape[2] else b
