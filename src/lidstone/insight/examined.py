"""The bounded sample that diagnostics work on, with its honest scores."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lidstone.columns.frames import FrameRows
from lidstone.columns.labels import Labels
from lidstone.columns.rows import Rows
from lidstone.errors import CellError, LidstoneError
from lidstone.families.text import Text
from lidstone.kernels.arrays import Array, Floats, Floats2
from lidstone.learning.corpus import Corpus, Pass, usable
from lidstone.model.decisions import log_probabilities
from lidstone.model.model import Model
from lidstone.model.statistics import Batch
from lidstone.tuning.sample import Sample
from lidstone.tuning.smoothing import left_out_scores
from lidstone.tuning.tune import sample_size


class Examined(NamedTuple):
    sample: Sample  # over the model's classes, with its columns
    whole: Rows  # the same rows as they were given, with ignored columns too
    numbers: Array  # where each stands in the data
    total: int  # rows that the sample was drawn from
    class_weight: Floats  # of all those rows
    learned: bool
    log_proba: Floats2  # leave-one-out, if the rows were learned


@dataclass
class _Draw(Pass):
    """A pass that counts nothing, and remembers where its sample came from."""

    seen: int = 0
    total: int = 0
    class_weight: Any = 0.0
    numbers: Sample | None = None  # the same draw, with each row's number in place of its cells

    def _take(self, batch: Batch, random: np.random.Generator) -> None:
        first, self.seen = self.seen, self.seen + len(batch.rows)
        classes = self.statistics.classes
        batch, kept = usable(batch._replace(labels=Labels(classes, batch.labels.among(classes))))
        if not len(batch.rows):
            return
        self.total += len(batch.rows)
        aligned = batch._replace(rows=batch.rows.aligned(self.plan.columns))
        drawn = Sample.of(aligned, self.plan.columns, random, self.seed or 0).over(classes)
        self.class_weight += np.bincount(drawn.y, drawn.weights, len(classes))
        numbers = first + (np.arange(len(drawn)) if kept is None else kept)
        self.sample = self._grown(self.sample, replace(drawn, rows=batch.rows))
        numbered = replace(drawn, rows=FrameRows(pl.DataFrame(numbers)))
        self.numbers = self._grown(self.numbers, numbered)

    def _grown(self, sample: Sample | None, more: Sample) -> Sample:
        more = more.thinned(self.sample_size)
        return more if sample is None else sample.joined(more).thinned(self.sample_size)


def examine(model: Model, corpus: Corpus) -> Examined:
    """Sample the rows that have one of the model's labels, and score them."""
    model.require_rows()
    settings = model.settings
    draw = _Draw(model.plan, model.statistics, sample_size(model), seed=settings.random_state)
    corpus.run(draw)
    if draw.sample is None or draw.numbers is None:
        raise LidstoneError("There are no rows to diagnose: none has one of the model's labels.")
    assert isinstance(draw.numbers.rows, FrameRows)
    numbers, whole = draw.numbers.rows.frame.to_series().to_numpy(), draw.sample.rows
    sample = replace(draw.sample, rows=whole.aligned(model.plan.columns))
    try:
        learned = _is_learned(model, sample, draw.class_weight)
    except CellError as error:
        error.row = int(numbers[error.row])
        raise
    if learned:  # these rows have the classes' own shares, whatever priors were set for use
        plain = replace(model, settings=replace(settings, priors=None))
        log_proba = log_probabilities(left_out_scores(plain, sample.rows, sample.own()))
    else:
        if settings.priors is not None:  # likewise; one row more leaves no class impossible
            mix = draw.class_weight / draw.class_weight.sum() * draw.total + 1 / len(model.classes)
            model = replace(model, settings=replace(settings, priors=(mix / mix.sum()).tolist()))
        log_proba = model.apply(sample.rows, log_probabilities)
    return Examined(sample, whole, numbers, draw.total, draw.class_weight, learned, log_proba)


def _is_learned(model: Model, sample: Sample, class_weight: Floats) -> bool:
    """Whether the model has learned these rows. Only then can each be left out of its counts.

    A few new rows of a table may well fit within the counts, so it takes the whole of them to
    tell. New texts always bring a word that their class never had, unless words were pruned.
    """
    statistics = model.statistics
    batch = Batch(sample.rows, Labels(model.classes, sample.y), sample.weights)
    counted = statistics.counted(batch, model.settings.n_jobs)
    worded = any(isinstance(f, Text) and not f.pruned for f in statistics.families.values())
    whole = np.allclose(class_weight, statistics.class_weight, rtol=1e-9, atol=0)
    return (whole or worded) and not statistics.lacks(counted)
