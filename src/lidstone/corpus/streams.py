"""Any input as a `Corpus`, in batches if it may be larger than memory."""

import tempfile
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from lidstone.columns import cells
from lidstone.columns.batch import Batch, split
from lidstone.columns.categories import Categories
from lidstone.columns.column import Column
from lidstone.columns.frames import FrameRows, as_rows, find_column, without
from lidstone.columns.label_sets import LabelStyle, read_labels
from lidstone.columns.labels import Labels, as_weights
from lidstone.columns.numbers import POINT
from lidstone.columns.pieces import rows_from
from lidstone.columns.rows import Rows
from lidstone.columns.series import as_series, column_of
from lidstone.columns.typed_labels import TypedLabels
from lidstone.corpus.corpus import Batches, Corpus, InMemory, Pass
from lidstone.errors import CellError, LidstoneError
from lidstone.files import Source
from lidstone.files.arrow import frame_of
from lidstone.files.part import fold
from lidstone.kernels.arrays import Floats, Keys
from lidstone.kernels.forks import require_polars_threads
from lidstone.kernels.strings import Strings
from lidstone.model.model import Model

Frames = Callable[[], Iterator[pl.DataFrame]]
_BATCH_BYTES = 32 << 20
_SIDES = "sample_weight", "groups", "order", "by"


class Given(NamedTuple):
    """What is known of the rows beside their cells: each a value a row, or a column's name."""

    y: Any
    sample_weight: Any = None
    groups: Any = None
    order: Any = None
    style: LabelStyle = LabelStyle()
    by: Any = None  # what an evaluation is broken down by
    by_is_read: bool = False  # whether that column stays among the model's

    @property
    def columns(self) -> list[str]:
        return [name for name in self if isinstance(name, str)]

    def read_by(self, model: Model) -> Given:
        read = {fold(column.name) for column in model.plan.used}
        return self._replace(by_is_read=isinstance(self.by, str) and fold(self.by) in read)

    def divided(self, corpus: Corpus) -> Corpus:
        return corpus if self.by is None else Divided(corpus, _name(self.by) or "by")

    def named(self, corpus: Corpus) -> Corpus:
        """The corpus, knowing the columns that a model should remember."""
        corpus.label = _name(self.y)
        corpus.groups = None if self.groups is None else _name(self.groups) or ""
        return corpus


class Divided(Corpus):
    """A corpus whose batches have `by`."""

    def __init__(self, whole: Corpus, by: str) -> None:
        self._whole, self.by = whole, by
        self.label, self.groups = whole.label, whole.groups
        self.preview_is_random = whole.preview_is_random

    def preview(self) -> Rows:
        rows, self.sets = self._whole.preview(), self._whole.sets
        return rows

    def run[P: Pass](self, blank: P) -> P:
        return self._whole.run(blank)


class Remote(Corpus):
    """Rows that are kept elsewhere, as on Spark, and came with their label's name."""

    @abstractmethod
    def with_by(self, given: Given) -> Corpus:
        """The same rows, with `given.by` in each batch."""


def corpus_of(X: Any, given: Given, labels: Callable[[], TypedLabels]) -> Corpus:
    y, weights, groups, order, style, by, _ = given
    if isinstance(X, list) and isinstance(y, list) and groups is order is by is None:
        return InMemory(Batch.of(X, y, weights, style))
    if isinstance(X, Corpus):
        X.read_labels_as(style)
        return X.with_by(given) if by is not None and isinstance(X, Remote) else X
    if isinstance(X, Source):
        return from_files(X, given._replace(y=X.label if y is None else y), labels())
    if (frames := frames_of(X, once=False)) is not None:
        return given.named(Batches(lambda: batches_of(frames(), given, Labels.of)))
    if given.columns:
        if not isinstance(rows := as_rows(X), FrameRows):
            raise LidstoneError(
                f"X has no column {given.columns[0]!r}, nor any names. Pass a value for each row."
            )
        [batch] = batches_of(iter([rows.frame]), given, Labels.of)
        return given.named(InMemory(batch))
    batch = Batch.of(X, y, weights, style)
    groups, order, by = (
        _for_each_row(name, values, len(batch.rows))
        for name, values in (("groups", groups), ("order", order), ("by", by))
    )
    batch = batch._replace(groups=_group_keys(groups), times=_times(order, {}), by=by)
    return given.named(InMemory(batch))


def corpus_for(model: Model, X: Any, given: Given) -> Corpus:
    """`corpus_of`, with labels from files read as the model's classes, and its groups."""
    if model.groups and given.groups is None:
        given = given._replace(groups=model.groups) if model.groups in _names(X) else given
    if model.plan.is_tokens and isinstance(X, list | tuple | np.ndarray):
        X = as_rows(X, model.plan.columns)
    given = given._replace(style=model.label_style).read_by(model)
    corpus = corpus_of(X, given, lambda: TypedLabels(model.labels, model.settings.missing))
    if model.plan.several and isinstance(corpus, InMemory):
        model.check_label_sets(corpus.batch.sets)
    return given.divided(corpus)


def rows_of(
    X: Any, columns: Sequence[Column] = (), once: bool = True
) -> Callable[[], Iterator[Rows]]:
    """A function that passes over any input's rows, batch by batch."""
    if (frames := frames_of(X, once)) is None:
        return lambda: iter([as_rows(X, columns)])
    return lambda: map(FrameRows, frames())


def unlabelled_corpus(batches: Callable[[], Iterator[Rows]]) -> Corpus:
    def blank(rows: Rows) -> Batch:
        return Batch(rows, Labels(np.zeros(0), np.full(len(rows), -1, np.int32)))

    return Batches(lambda: map(blank, batches()))


def from_files(source: Source, given: Given, labels: TypedLabels) -> Corpus:
    require_polars_threads("Reading files")
    return given.named(
        Batches(lambda: batches_of(source.batches(), given, labels.read, source.texts))
    )


def frames_of(X: Any, once: bool) -> Frames | None:
    """A function that passes over a streamed input; None if X is in memory."""
    if isinstance(X, Source):
        require_polars_threads("Reading files")
        return X.batches
    if isinstance(X, pl.LazyFrame):
        require_polars_threads("A LazyFrame")
        head = X.head(200).collect()
        rows = min(
            max(_BATCH_BYTES * head.height // (int(head.estimated_size()) + 1), 100), 1 << 20
        )
        return lambda: iter(X.collect_batches(chunk_size=rows))
    if isinstance(X, pa.RecordBatchReader):
        return (lambda: gathered(X)) if once else _spooled(X)
    return None


def gathered(batches: Any) -> Iterator[pl.DataFrame]:
    """Arrow batches as frames that are large enough to be worth their overhead."""
    waiting, size = [], 0
    for batch in batches:
        waiting.append(batch)
        size += batch.nbytes
        if size >= _BATCH_BYTES:
            yield frame_of(pa.Table.from_batches(waiting))
            waiting, size = [], 0
    if waiting:
        yield frame_of(pa.Table.from_batches(waiting))


def _spooled(reader: Any) -> Frames:
    """A reader can be read once, so its batches are copied to a nameless file on the way."""
    spool = tempfile.TemporaryFile()  # noqa: SIM115

    def copied() -> Iterator[Any]:
        options = pa.ipc.IpcWriteOptions(compression="lz4")
        with pa.ipc.new_stream(spool, reader.schema, options=options) as writer:
            for batch in reader:
                writer.write_batch(batch)
                yield batch

    def frames() -> Iterator[pl.DataFrame]:
        if not spool.tell():
            return gathered(copied())
        spool.seek(0)
        return gathered(pa.ipc.open_stream(spool))

    return frames


def _names(X: Any) -> list[Any]:
    if isinstance(X, pl.LazyFrame):
        return X.collect_schema().names()
    return list(X.column_names if hasattr(type(X), "column_names") else getattr(X, "columns", ()))


def _name(y: Any) -> str | None:
    name = y if isinstance(y, str) else getattr(y, "name", None)
    return name if isinstance(name, str) and name else None


def batches_of(
    frames: Iterator[pl.DataFrame],
    given: Given,
    read: Callable[[Any], Labels],
    texts: Sequence[str] = (),
) -> Iterator[Batch]:
    y, start = given.y, 0
    whole = None if isinstance(y, str) else split(read_labels(y, Labels.of, given.style))
    sides = {
        name: values
        if values is None or isinstance(values, str | Real)
        else as_series(name, values)
        for name, values in given._asdict().items()
        if name in _SIDES
    }
    lengths = {name: len(values) for name, values in sides.items() if isinstance(values, pl.Series)}
    lengths |= {"y": len(whole[0].codes)} if whole else {}
    if isinstance(given.by, Real):
        raise LidstoneError(f"by must be a column's name or a value for each row, not {given.by}.")
    spellings: dict[str, str] = {}
    for frame in frames:
        named = {name: find_column(name, frame.columns) for name in given.columns}
        part = slice(start, start := start + frame.height)
        for name, length in lengths.items():
            if start > length:
                raise LidstoneError(f"X has more rows than the {length:,} of {name}.")
        if whole:
            labels, sets = (
                Labels(whole[0].classes, whole[0].codes[part]),
                whole[1] and whole[1][part],
            )
        else:
            labels, sets = split(read_labels(column_of(frame, named[y]), read, given.style))
        own: list[Any] = [
            side[part] if isinstance(side, pl.Series) else side for side in sides.values()
        ]
        weights, groups, order, by = (
            column_of(frame, named[s]) if isinstance(s, str) else s for s in own
        )
        with rows_from(part.start):
            times = _times(order, spellings)
            if isinstance(weights, pl.Series):
                amounts = as_weights(_numbers(weights, spellings), frame.height, weights.name)
            else:
                amounts = as_weights(weights, frame.height)
        aside = {
            named[name] for name in (given._replace(by=None) if given.by_is_read else given).columns
        }
        if frame.width == len(aside):
            raise LidstoneError("The data has no column but the label, so nothing to learn from.")
        rows = FrameRows(without(frame, aside), texts=texts)
        yield Batch(rows, labels, amounts, _group_keys(groups), times, sets, by)
    for name, length in lengths.items():
        if start < length:
            raise LidstoneError(f"X has {start:,} rows but {name} has {length:,}.")


def _for_each_row(name: str, values: Any, rows: int) -> pl.Series | None:
    series = None if values is None else as_series(name, values)
    if series is not None and len(series) != rows:
        raise LidstoneError(f"X has {rows:,} rows but {name} has {len(series):,}.")
    return series


def _numbers(column: pl.Series, spellings: dict[str, str]) -> Floats:
    """`spellings` remembers how each column's first batch was written."""
    if column.name not in spellings and (spelling := cells.detect(column)):
        spellings[column.name] = spelling
    return cells.parse(column, spellings.get(column.name, POINT))


def _times(order: Any, spellings: dict[str, str]) -> Floats | None:
    if order is None:
        return None
    problem = "every row needs a time or a number to be ordered by."
    try:
        times = _numbers(order, spellings)
    except CellError as error:  # whose remedy is for a column that is learned from
        raise CellError(error.row, order.name, problem) from None
    if (empty := np.isnan(times)).any():
        raise CellError(int(empty.argmax()), order.name, problem)
    return times


def _group_keys(groups: Any) -> Keys | None:
    if groups is None:
        return None
    if groups.dtype.is_nested():  # such as a site and a patient
        groups = pl.Series([None if key is None else repr(key) for key in groups.to_list()])
    codes, values = Categories.of_series(groups)
    names = ("" if value is None or value != value else str(value) for value in values)
    return Strings.of_list([name.strip().removesuffix(".0") for name in names]).keys()[codes]
