"""Any input as a `Corpus`, in batches if it may be larger than memory."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from lidstone.columns import cells
from lidstone.columns.batch import Batch
from lidstone.columns.frames import FrameRows, as_rows, find_column
from lidstone.columns.labels import Labels, as_weights
from lidstone.columns.numbers import POINT
from lidstone.columns.pieces import rows_from
from lidstone.columns.typed_labels import TypedLabels
from lidstone.corpus.corpus import Batches, Corpus, InMemory
from lidstone.errors import LidstoneError
from lidstone.files import Source
from lidstone.model.model import Model

Frames = Callable[[], Iterator[pl.DataFrame]]
_BATCH_BYTES = 32 << 20


def corpus_of(X: Any, y: Any, sample_weight: Any, labels: Callable[[], TypedLabels]) -> Corpus:
    """`y` and `sample_weight` hold a value for each row, or name a column of X."""
    if isinstance(X, list) and isinstance(y, list):
        return InMemory(Batch.of(X, y, sample_weight))
    if isinstance(X, Corpus):
        return X
    if isinstance(X, Source):
        return from_files(X, X.label if y is None else y, sample_weight, labels())
    if (frames := frames_of(X, once=False)) is not None:
        return Batches(lambda: batches_of(frames(), y, sample_weight, Labels.of), _name(y))
    if isinstance(y, str) or isinstance(sample_weight, str):
        rows = as_rows(X)
        if not isinstance(rows, FrameRows):
            raise LidstoneError("X has no named columns, so y must hold a label for each row.")
        return InMemory(next(batches_of(iter([rows.frame]), y, sample_weight, Labels.of)), _name(y))
    return InMemory(Batch.of(X, y, sample_weight), _name(y))


def corpus_for(model: Model, X: Any, y: Any, sample_weight: Any) -> Corpus:
    """`corpus_of`, with labels from files read as the model's classes."""
    missing = model.settings.missing
    return corpus_of(X, y, sample_weight, lambda: TypedLabels(model.classes, missing))


def from_files(source: Source, label: Any, weight: Any, labels: TypedLabels) -> Corpus:
    return Batches(
        lambda: batches_of(source.batches(), label, weight, labels.read, source.texts), _name(label)
    )


def frames_of(X: Any, once: bool) -> Frames | None:
    """A function that passes over a streamed input; None if X is in memory."""
    if isinstance(X, Source):
        return X.batches
    if isinstance(X, pl.LazyFrame):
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
            yield pl.DataFrame(pa.Table.from_batches(waiting))
            waiting, size = [], 0
    if waiting:
        yield pl.DataFrame(pa.Table.from_batches(waiting))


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


def _name(y: Any) -> str | None:
    name = y if isinstance(y, str) else getattr(y, "name", None)
    return name if isinstance(name, str) and name else None


def batches_of(
    frames: Iterator[pl.DataFrame],
    y: Any,
    weight: Any,
    read_labels: Callable[[Any], Labels],
    texts: Sequence[str] = (),
) -> Iterator[Batch]:
    whole, start, spelling = None if isinstance(y, str) else Labels.of(y), 0, None
    weight = weight if np.ndim(weight) == 0 else np.asarray(weight)
    for frame in frames:
        named = {
            given: find_column(given, frame.columns)
            for given in (y, weight)
            if isinstance(given, str)
        }
        part = slice(start, start := start + frame.height)
        if whole and start > len(whole.codes):
            raise LidstoneError(f"X has more rows than y's {len(whole.codes):,} labels.")
        labels = Labels(whole.classes, whole.codes[part]) if whole else read_labels(frame[named[y]])
        with rows_from(part.start):
            if isinstance(weight, str):
                column = frame[named[weight]]
                spelling = spelling or cells.detect(column)
                weights = as_weights(cells.parse(column, spelling or POINT), frame.height, weight)
            else:
                weights = as_weights(weight if np.ndim(weight) == 0 else weight[part], frame.height)
        if frame.width == len(named):
            raise LidstoneError("The data has no column but the label, so nothing to learn from.")
        rows = FrameRows(frame.drop(list(named.values())), texts=texts)
        yield Batch(rows, labels, weights)
    if whole and start < len(whole.codes):
        raise LidstoneError(f"X has {start:,} rows but y has {len(whole.codes):,} labels.")
