"""Passes over a corpus that count its rows."""

from typing import Any, cast

from lidstone.corpus.corpus import Corpus
from lidstone.corpus.counting import Counting
from lidstone.errors import LidstoneError, notices
from lidstone.families.family import Family
from lidstone.model.fingerprints import Fingerprints
from lidstone.model.model import Model
from lidstone.model.statistics import Statistics


def count(model: Model, corpus: Corpus, sample_size: int = 0) -> Counting:
    """Count rows apart from the model, under its plan."""
    blank, prints = (
        model.statistics.blank(model.classes),
        Fingerprints() if sample_size or not model.plan.textbook else None,
    )
    done = corpus.run(Counting(model.settings, model.plan, blank, sample_size, fingerprints=prints))
    warn_of_losses(done)
    return done


def require_rows(done: Counting) -> Counting:
    if not done.statistics.rows:
        cause = (
            "Every label is empty or NaN"
            if done.unlabelled
            else "There are no rows, or every weight is zero"
        )
        raise LidstoneError(f"{cause}: there is nothing to learn from.")
    return done


def warn_of_losses(done: Counting) -> None:
    done.warn_of_unlabelled()
    for family in done.statistics.primary.values():
        if warning := family.lost_counts():
            notices.warning(warning)


def recount[F: Family[Any]](model: Model, corpus: Corpus, family: F) -> F:
    """A family that was counted on the sample, counted on the whole corpus."""
    if family.rows == model.statistics.rows:
        return family
    blank = Statistics(model.classes, {"": family.blank(len(model.classes))})
    whole = corpus.run(Counting(model.settings, model.plan, blank)).statistics.families[""]
    whole.mark_late(whole.rows < model.statistics.rows)
    return cast(F, whole)
