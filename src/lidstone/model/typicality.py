"""How like the learned rows a row is: its rank among held-out rows, by several signs at once."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from lidstone.columns.rows import Rows
from lidstone.families.family import LeftOut
from lidstone.kernels.arrays import Floats, Floats2
from lidstone.model.decisions import leads, likeliest
from lidstone.model.statistics import UNLABELLED, Statistics

MOST_USUAL = 1000  # rows: ranks to within about 3 points, and a rank of 5% to within 1.5
_FEWEST = 10
_SCORES, _LEAD = "scores", "lead"
Signs = Mapping[str, Floats]  # by family, a number for each row: higher is stranger


def strangeness(
    statistics: Statistics, rows: Rows, scores: Floats2, left_out: LeftOut | None = None
) -> Signs:
    """How unlike its likeliest class each family finds a row, and how little that class stands out.

    Of two classes, a row between them is no stranger, so there the scores say nothing.
    """
    said, signs = likeliest(scores), {}
    left_out = left_out or LeftOut(said, np.zeros(len(said)))
    for name, family in statistics.families.items():
        if (
            not name.startswith(UNLABELLED)
            and (own := family.strangeness(rows, said, left_out)) is not None
        ):
            signs[name] = own
    if scores.shape[1] > 2 or not signs:
        signs[_SCORES] = scores.mean(axis=1) - scores.max(axis=1)
    if scores.shape[1] > 2:
        signs[_LEAD] = -np.log1p(leads(scores)[:, 1])
    return signs


@dataclass(frozen=True, eq=False)
class Usual:
    """The signs of some held-out rows. They hold no cells."""

    signs: Signs = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter(self.signs.values()), ()))

    @property
    def enough(self) -> bool:
        return len(self) >= _FEWEST

    def plus(self, later: Signs, share: float) -> Usual:
        """After an update that is this share of the model: with as much of its oldest replaced."""
        kept = round(len(self) * (1 - share))
        new = max(MOST_USUAL - kept, 0) if share else 0
        names = [name for name in later if name in self.signs or not kept]
        earlier = {name: self.signs.get(name, np.zeros(0))[len(self) - kept :] for name in names}
        return Usual({name: np.append(own, later[name][:new]) for name, own in earlier.items()})

    def ranks(self, signs: Signs) -> Floats:
        """The share of these rows that are stranger, counting equal ones by half."""
        names = [name for name in self.signs if name in signs]
        usual, theirs = np.zeros(len(self)), np.zeros(len(next(iter(signs.values()))))
        for name in names:
            centre, spread = np.median(own := self.signs[name]), own.std() + 1e-6
            for total, values in ((usual, own), (theirs, signs[name])):
                total += _alarm((values - centre) / spread)
        usual.sort()
        below = np.searchsorted(usual, theirs - 1e-9) + np.searchsorted(usual, theirs + 1e-9)
        return (len(usual) - below / 2 + 0.5) / (len(usual) + 1)  # type: ignore[no-any-return]


def _alarm(z: Floats) -> Floats:
    """A sign that is far out is not made up for by others that are very ordinary."""
    return np.logaddexp(0, z + 1)  # type: ignore[no-any-return]
