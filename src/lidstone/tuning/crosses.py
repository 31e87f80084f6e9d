"""Adds interactions to a search, in rounds of screening and refitting."""

from typing import NamedTuple

import numpy as np

from lidstone.corpus.sample import Sample
from lidstone.families.interactions import Interactions
from lidstone.kernels.arrays import Array, Floats, Singles3
from lidstone.model.decisions import probabilities
from lidstone.model.leave_out import evidence_of
from lidstone.model.statistics import INTERACTIONS, Statistics
from lidstone.tuning.constants import ADDED_A_ROUND, CROSS_CELLS, MOST_CROSSES, PROMISING, ROUNDS
from lidstone.tuning.screening import Cross, Screen
from lidstone.tuning.search import Recount, Search


class Tested(NamedTuple):
    """Crosses, the best first, each with its z and standard error."""

    crosses: list[Cross]
    z: Floats
    errors: Floats
    among: int  # how many have been looked at

    @property
    def stands_out(self) -> bool:
        """Whether the best is beyond what noise would reach, or the best few are together."""
        ranks = np.arange(1, min(len(self.z), 8) + 1)
        needed = np.sqrt(np.maximum(3 * np.log((self.among + 2) / ranks**2), 4))
        return bool((self.z[: len(ranks)] >= needed).any())


class CrossFinder(NamedTuple):
    search: Search
    screen: Screen
    screened: Array  # the places of the screen's rows in the search's

    def test(self, crosses: list[Cross], n_jobs: int | None) -> Tested:
        proba = probabilities(self.search.scores()[self.screened])
        z, errors = self.screen.score_test(crosses, proba, n_jobs)
        order = np.argsort(-z, kind="stable")
        return Tested([crosses[i] for i in order.tolist()], z[order], errors[order], len(crosses))

    def run(self, tested: Tested, recount: Recount | None) -> None:
        """From these pairs. Larger crosses grow from those that have earned a weight."""
        search, sample, seen = self.search, self.search.sample, set(tested.crosses)
        room = min(CROSS_CELLS // (len(sample) * search.n_classes), MOST_CROSSES)
        chosen: list[Cross] = []
        for left in reversed(range(ROUNDS)):
            if not tested.stands_out:
                break
            promising = tested.crosses[: np.count_nonzero(tested.z > PROMISING)]
            picked = _varied(
                promising[: np.count_nonzero(tested.z > 1)], min(ADDED_A_ROUND, room - len(chosen))
            )
            best = [promising[at] for at in picked]
            if not best:
                break
            worth = search.add_terms(self._left_out(self._counted(best)), tested.errors[picked])
            chosen += best
            parents = [chosen[i] for i in np.argsort(-worth, kind="stable") if worth[i] > 0]
            chosen = [cross for cross, weight in zip(chosen, worth, strict=True) if weight > 0]
            # A cross that did not promise much will not once the model knows more.
            children = [cross for cross in self.screen.grown(parents) if cross not in seen]
            others = [cross for cross in promising[: 8 * ADDED_A_ROUND] if cross not in best]
            seen.update(children)
            if not (left and len(chosen) < room and (others or children)):
                break
            tested = self.test(others + children, search.n_jobs)._replace(
                among=min(len(seen), 1250)
            )
        if chosen:
            search.interactions = self._counted(chosen)
            if recount and (whole := recount(search.interactions)).rows > len(sample):
                search.interactions = whole  # whose tables are sharper than the sample's
                search.replace_terms(self._left_out(whole))
        search.record()

    def _counted(self, crosses: list[Cross]) -> Interactions:
        sample = self.search.sample
        counts = Interactions([self.screen.axes_of(one) for one in crosses], len(sample.classes))
        counts.count(counts.read(sample.rows), sample.y, sample.weights)
        return counts

    def _left_out(self, interactions: Interactions) -> Singles3:
        sample = self.search.sample
        alone = Statistics(sample.classes, {INTERACTIONS: interactions})
        return evidence_of(alone, sample.rows, sample.left_out(), 1.0, self.search.n_jobs)


def representatives(sample: Sample) -> Array:
    """One row of each group, unless groups are few: screening leaves out only single rows."""
    if sample.n_groups < 100:
        return np.arange(len(sample))
    return np.sort(np.unique(sample.group_numbers, return_index=True)[1])


def _varied(crosses: list[Cross], count: int) -> list[int]:
    """The places of the first crosses, each set of columns once."""
    first: dict[frozenset[int], int] = {}
    for at, cross in enumerate(crosses):
        if len(first) < count:
            first.setdefault(frozenset(cross), at)
    return list(first.values())
