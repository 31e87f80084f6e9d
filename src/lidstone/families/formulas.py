"""A family's weighted evidence as plain numbers, which a program in any language can add up.

The last axis of every array of evidence is the class.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from lidstone.kernels.arrays import Array, Floats, Floats2, Floats3, Longs

KnownValues = Mapping[str, Sequence[str]]  # of each column of categories


class Curve(NamedTuple):
    """A piecewise polynomial of a number. Piece i is in powers of x - origins[i]."""

    column: str
    starts: Floats  # the least value of each piece but the first
    origins: Floats
    coefficients: Floats3  # by piece and power
    empty: Floats  # the evidence of an empty cell

    @classmethod
    def whole(cls, column: str, origin: float, coefficients: Floats2) -> Curve:
        nothing = np.zeros(coefficients.shape[1])
        return cls(column, np.zeros(0), np.array([origin]), coefficients[None], nothing)

    @classmethod
    def steps(cls, column: str, starts: Floats, values: Floats2) -> Curve:
        nothing = np.zeros(values.shape[1])
        return cls(column, starts, np.zeros(len(values)), values[:, None], nothing)


class Bins(NamedTuple):
    """A column cut into `size` bins. It has either `cuts` or `of_value`."""

    column: str
    size: int
    cuts: Floats | None = None  # a number's bin is how many of these it exceeds
    of_value: Longs | None = None  # the bin of each known category, and then of all others


class Table(NamedTuple):
    """Evidence for each combination of bins, with the last axis varying fastest."""

    axes: list[Bins]
    rows: Floats2
    empty: Floats  # if any of its cells is empty


class Distances(NamedTuple):
    """Minus half the squared Mahalanobis distance to each class, over the cells that are there.

    It is multiplied by `weight`, and by (limit / nearest)² if the nearest class is beyond `limit`.
    """

    columns: list[str]
    centres: Floats  # that are subtracted from the cells,
    scales: Floats  # which are then divided by these
    wild: float  # a cell that is then beyond this counts as empty
    precision: Floats2
    means: Floats2  # by column and class
    weight: float
    limit: float


class Level(NamedTuple):
    """The evidence of a text's phrases of one length, or of its runs of characters."""

    words: int  # in each phrase; 0 for runs of characters
    characters: tuple[int, int] | None
    features: list[str]
    offsets: Longs  # where each feature's cells start
    classes: Array
    cells: Floats2  # evidence, and maybe a slope: times +1 at a text's start, and -1 at its end
    absent: Floats  # which every known feature adds


class Text(NamedTuple):
    """A sum over the known features of a text.

    With the `counting` "each", every occurrence counts. With "set", each feature counts once, and
    each level's sum is divided by the root of their number. "pooled" divides all levels as one.
    """

    column: str
    counting: Literal["each", "set", "pooled"]
    given: bool  # whether the cell is a list of tokens
    punctuation: bool  # whether its marks are tokens
    one_i: bool  # whether İ and ı are read as i
    stop_words: list[str]
    between: str  # the words of a phrase
    levels: list[Level]
    empty: Floats  # the evidence of a text with no tokens
    present: Floats  # and what any other adds


Formula = Curve | Table | Distances | Text
