"""From DATA and --text to batches of rows."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from lidstone.cli.options import Data, Labelling, assignments
from lidstone.cli.terminal import counted, listed, progress
from lidstone.columns.frames import FrameRows, find_column
from lidstone.columns.typed_labels import TypedLabels
from lidstone.errors import CellError, LidstoneError, notices
from lidstone.files.part import Given, fold
from lidstone.files.source import Source, read
from lidstone.insight.scoring import MOST_SCORES
from lidstone.kernels.arrays import Floats, Ints
from lidstone.kernels.threads import slices, thread_count
from lidstone.learning.corpus import Corpus, usable
from lidstone.learning.streams import batches_of, from_files
from lidstone.model.model import Model
from lidstone.model.settings import Settings

_MANY_ROWS = 20  # in fewer, a column may be empty by chance


class Labelled(NamedTuple):
    rows: FrameRows
    truth: Ints  # each row's index among the model's classes, or -1 for another label
    weights: Floats | None


class Input:
    """Opened data, read for a model if there is one yet."""

    def __init__(
        self, source: Source, model: Model | None, labelling: Labelling, settings: Settings
    ) -> None:
        self.source, self._model, self._labelling = source, model, labelling
        self._missing = settings.missing
        self._start = 0  # where the batch in hand begins
        self._kept: Ints | None = None  # which of its rows were handed out, if not all

    def frames(
        self, also: Sequence[str] = (), at_least_one: bool = False
    ) -> Iterator[pl.DataFrame]:
        """The model's columns and `also`, in batches whose scores fit in memory."""
        assert self._model
        wanted = [*_used(self._model), *also]
        columns = wanted if _used(self._model) and set(wanted) <= set(self.source.columns) else None
        step, done = MOST_SCORES // max(len(self._model.classes), 1), 0
        empty = [name for name in _used(self._model) if name in self.source.columns]
        for frame in self.source.batches(columns):
            empty = [name for name in empty if frame[name].null_count() == frame.height]
            for part in slices(frame.height, step):
                self._start, self._kept = done + part.start, None
                yield frame[part]
            done += frame.height
        if empty and done >= _MANY_ROWS and self.source.paths:
            notices.warning(f"No row has a value in {listed([repr(name) for name in empty])}.")
        if at_least_one and not done:
            yield self.source.collect()

    def labelled(self) -> Iterator[Labelled]:
        """The rows that have a label and a weight, to score the model on."""
        assert self._model
        label, weight, unlabelled = self.label(), self._weight(), 0
        frames = self.frames([label, *filter(None, [weight])])
        for batch in batches_of(frames, label, weight, self._labels.read):
            unlabelled += int(np.count_nonzero(batch.labels.codes < 0))
            (rows, labels, weights), self._kept = usable(batch)
            assert isinstance(rows, FrameRows)
            if len(rows):
                yield Labelled(rows, labels.among(self._model.classes), weights)
        if unlabelled:
            notices.warning(f"Skipped {counted(unlabelled, 'row')} without a label.")

    def class_weight(self) -> Floats:
        """The weight of each of the model's classes, from a pass over the labels alone."""
        assert self._model
        label, weight, classes = self.label(), self._weight(), self._model.classes
        names, total = [label, *filter(None, [weight])], np.zeros(len(classes))
        spare = " ".join(["row", *names])  # a batch needs one more column, under an unused name
        frames = (frame.with_row_index(spare) for frame in self.source.batches(names))
        for _, labels, weights in batches_of(frames, label, weight, self._labels.read):
            total += np.bincount(labels.among(classes) + 1, weights, len(classes) + 1)[1:]
        return total

    def corpus(self) -> Corpus:
        """The labelled rows, to learn from."""
        return from_files(self.source, self.label(), self._weight(), self._labels)

    def label(self) -> str:
        """The name of the label's column."""
        columns, model = self.source.columns, self._model
        if self._labelling.label is not None:
            return self._column(self._labelling.label, "--label")
        known = {fold(name): name for name in columns}
        for name in (self.source.label, model and model.label, "label"):
            if name and fold(name) in known:
                return name if name in columns else known[fold(name)]
        if model:
            features = {fold(column.name) for column in model.plan.columns}
            others = [name for name in columns if fold(name) not in features]
            if not model.label and len(others) == 1 < len(columns):
                return others[0]
        sought = f"The data has no column {model.label!r}. " if model and model.label else ""
        raise LidstoneError(
            f"{sought}Name the column of classes with --label, or give all rows one label with "
            f"--as. The columns: {listed([repr(name[:40]) for name in columns], 20)}."
        )

    def place(self, row: int) -> str:
        """Where a user finds this row of the batch in hand."""
        return self.source.place(self._start + int(row if self._kept is None else self._kept[row]))

    def _weight(self) -> str | None:
        weight = self._labelling.weight
        return None if weight is None else self._column(weight, "--weight")

    def _column(self, given: str, option: str) -> str:
        name = find_column(given, self.source.columns)
        if self._model and name in _used(self._model):
            raise LidstoneError(f"{option} {name}: the model predicts from that column.")
        return name

    @cached_property
    def _labels(self) -> TypedLabels:
        classes = self._model.classes if self._model else None
        return TypedLabels(classes, self._missing, self._labelling.exact_labels)


@contextmanager
def opened(
    data: Data,
    model: Model | None,
    title: str,
    labelling: Labelling | None = None,
    settings: Settings | None = None,
) -> Iterator[Input]:
    """Open the data. In the block, a bar named `title` shows, and a bad cell gets its place."""
    labelling, settings = labelling or Labelling(), model.settings if model else settings
    assert settings
    source = _source(data, model, labelling)
    source.read_ahead = thread_count(settings.n_jobs) > 1
    if labelling.as_label is not None:
        column = source.label or (model.label if model else None) or "label"
        source.label_all(column, labelling.as_label)
    found = Input(source, model, labelling, settings)
    if model:
        _report_stand_in(source, model, labelling)
    try:
        with progress(title, lambda: source.progress):
            yield found
    except CellError as error:
        error.place = error.place or found.place(error.row)
        raise


def _source(data: Data, model: Model | None, labelling: Labelling) -> Source:
    if data.texts:
        if data.paths:
            raise LidstoneError("Give DATA or --text, not both.")
        return Source([Given("--text", _typed(data.texts, model))], [])
    if not data.paths and (labelling.as_label is None or sys.stdin.isatty()):
        raise LidstoneError("Give DATA (a file, a folder, or - for standard input) or --text.")
    columns = [column.name for column in model.plan.columns] if model else []
    label = labelling.label or (model.label if model else None)
    renames = dict(assignments(data.rename, "--rename OLD=NEW, as in message=text"))
    source = read(
        *(data.paths or ["-"]),
        format=data.format,
        separator=data.separator,
        quote=data.quote,
        header=data.header,
        names=data.names.split(",") if data.names else None,
        skip_rows=data.skip_rows,
        encoding=data.encoding,
        sheet=data.sheet,
        expected=[*columns, *renames, *filter(None, [label, labelling.weight])],
    )
    source.rename({find_column(old, source.columns): new for old, new in renames.items()})
    return source


def _report_stand_in(source: Source, model: Model, labelling: Labelling) -> None:
    """A model of one text reads a lone column of any name, which may be the wrong one."""
    labels = {fold(name or "") for name in (labelling.label, labelling.weight, model.label)}
    have = [name for name in source.columns if fold(name) not in labels and name != source.label]
    used, have = model.plan.of_kind("text"), have or source.columns
    if len(have) == len(used) == len(_used(model)) == 1:
        name, wanted = have[0], used[0].name
        if fold(name) != fold(wanted) and name not in ("column_1", *source.texts):
            notices.info(f"Taking column {name!r} for the model's {wanted!r}.")


def _typed(texts: list[str], model: Model | None) -> pl.DataFrame:
    """Texts as rows of the model's table, whose other cells are empty."""
    names = [column.name for column in model.plan.of_kind("text")] if model else ["text"]
    if len(names) != 1 and "body" not in names:
        raise LidstoneError(
            f"--text is for a model with one text column, and this has {len(names) or 'none'}. "
            "Give a file with the model's columns."
        )
    main = "body" if "body" in names else names[0]
    cells = pl.Series([text.encode(errors="replace").decode() for text in texts])
    blank = cells.clear(len(cells))
    return pl.DataFrame(
        {n: cells if n == main else blank for n in (_used(model) if model else names)}
    )


def _used(model: Model) -> list[str]:
    return [column.name for column in model.plan.used]
