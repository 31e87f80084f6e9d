"""The one registry of the kinds of column, and of the family that models each."""

from collections.abc import Callable
from typing import Any, NamedTuple

from lidstone.columns.column import Cells
from lidstone.families.bernoulli import Bernoulli
from lidstone.families.categorical import Categorical, ShrunkCategorical
from lidstone.families.family import Family
from lidstone.families.gaussian import Gaussian
from lidstone.families.histogram import Histogram
from lidstone.families.multinomial import Multinomial
from lidstone.families.poisson import Poisson
from lidstone.families.text.bag_of_words import BagOfWords
from lidstone.families.text.ngram_set import NgramSet
from lidstone.families.vectors.vectors import TextbookVectors, Vectors


class Kind(NamedTuple):
    cells: Cells
    # Each takes the columns and the number of classes, and for text also the n-gram settings.
    textbook: Callable[..., Family[Any]]
    default: Callable[..., Family[Any]]
    crossed: bool = False  # whether the default model looks for interactions among such columns


KINDS = {
    "text": Kind("text", BagOfWords, NgramSet),
    "tokens": Kind("text", BagOfWords, NgramSet),
    "vector": Kind("vector", TextbookVectors, Vectors),
    "histogram": Kind("numbers", Histogram, Histogram, crossed=True),
    "gaussian": Kind("numbers", Gaussian, Gaussian),
    "categorical": Kind("categories", Categorical, ShrunkCategorical, crossed=True),
    "bernoulli": Kind("flags", Bernoulli, Bernoulli),
    "poisson": Kind("numbers", Poisson, Poisson),
    "multinomial": Kind("numbers", Multinomial, Multinomial),
}


def cells_by_kind() -> dict[str, Cells]:
    """What each kind that a user may name reads its cells as."""
    return {name: kind.cells for name, kind in KINDS.items()} | {"ignore": "nothing"}
