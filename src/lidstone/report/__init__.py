"""One HTML file that tells a reader, who need not be a statistician, how far to trust a model.

`review` scores the rows, `mistakes` keeps the worst, `verdict` judges, and `page` lays it out.
"""

from __future__ import annotations  # so that `inspect.signature` needs no name that only mypy has

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lidstone.errors import LidstoneError, needs_extra

with needs_extra("plot"):
    import jinja2  # noqa: F401

from lidstone.corpus.streams import Given, corpus_for
from lidstone.files import Source, atomic, refuse_overwrite
from lidstone.learning.learner import learner_of
from lidstone.report.page import render
from lidstone.report.review import review_of

if TYPE_CHECKING:
    from lidstone.estimators.naive_bayes import NaiveBayes

__all__ = ["write"]


def write(
    model: NaiveBayes,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    sample_weight: Any = None,
    groups: Any = None,
    by: Any = None,
    positive: Any = None,
    title: str = "Model report",
    mistakes: int = 8,
) -> None:
    """Score the model on labelled rows, and write a page that loads nothing from the network.

    Parameters
    ----------
    X, y, sample_weight, groups
        As for `NaiveBayes.fit`, streams included. Best are rows that the model has not learned.
    by : str or array-like, optional
        A column's name, or a value for each row, by which to compare subgroups.
    positive : label, optional
        Of two classes, the one to detect. By default the later one.
    mistakes : int, default 8
        How many of the worst mistakes to quote. With 0, the page quotes no row.
    """
    if not hasattr(model, "diagnose"):
        raise LidstoneError(f"A report takes a NaiveBayes model, not a {type(model).__name__}.")
    core, files = learner_of(model).snapshot(), X if isinstance(X, Source) else None
    refuse_overwrite(Path(path), files.paths if files else ())
    with atomic(path) as file:
        corpus = corpus_for(core, X, Given(y, sample_weight, groups, by=by))
        found = review_of(core, corpus, positive, mistakes, files)
        file.write(render(found, title).encode())
