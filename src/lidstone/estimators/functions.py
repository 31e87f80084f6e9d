"""The functions that load, edit and merge `NaiveBayes` models."""

from __future__ import annotations  # so that `inspect.signature` needs no name that only mypy has

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from lidstone.errors import LidstoneError
from lidstone.estimators.changing import Changing
from lidstone.estimators.loaded import estimator_of
from lidstone.files import locked
from lidstone.learning.learner import Learner, learner_of
from lidstone.storage import file

if TYPE_CHECKING:
    from lidstone.estimators.naive_bayes import NaiveBayes


def load(path: str | os.PathLike[str] | BinaryIO) -> NaiveBayes:
    """Read a model that `save` or the command line wrote, from a path or a binary file object."""
    if isinstance(path, str | os.PathLike):
        return estimator_of(Learner.load(Path(path)))
    return estimator_of(Learner(file.from_bytes(file.read_from(path, "The file"), "The file")))


@contextmanager
def editing(path: str | os.PathLike[str]) -> Iterator[NaiveBayes]:
    """Load a model for a `with` block, and save it when the block ends without an error.

    The file is locked meanwhile, so other such blocks and the commands wait, and all changes land.
    """
    with locked(path := Path(path).resolve()):
        yield (model := load(path))
        learner_of(model).write(path)


def merge(models: Iterable[NaiveBayes]) -> NaiveBayes:
    """A new model that has learned the rows of all these, which stay as they are."""
    from lidstone.learning.merge import merge as merged

    models = list(models) if isinstance(models, Iterable) else []
    if not models or not all(isinstance(model, Changing) for model in models):
        raise LidstoneError("merge takes a list of NaiveBayes models, such as merge([a, b]).")
    return estimator_of(merged([learner_of(model) for model in models]))
