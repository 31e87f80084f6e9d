"""Learning and predicting on Spark: executors run the core over Arrow batches."""

from __future__ import annotations  # so that `inspect.signature` needs no name that only mypy has

import math
import pickle
import re
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import partial, reduce
from itertools import chain, count, groupby
from operator import itemgetter
from typing import TYPE_CHECKING, cast

import polars as pl
import pyarrow as pa

from lidstone.columns.batch import Batch
from lidstone.columns.frames import FrameRows, find_column
from lidstone.columns.label_sets import LabelStyle
from lidstone.columns.labels import Labels
from lidstone.columns.rows import Rows
from lidstone.corpus.corpus import Batches, Corpus, Pass
from lidstone.corpus.streams import Given, Remote, batches_of, gathered
from lidstone.errors import CellError, LidstoneError, needs_extra, require_distinct
from lidstone.files.arrow import frame_of
from lidstone.kernels.threads import slices
from lidstone.learning.learner import Learner, learner_of
from lidstone.model import decisions
from lidstone.model.answers import answers
from lidstone.model.model import Model

with needs_extra("spark"):
    from pyspark import TaskContext
    from pyspark.sql import Column, DataFrame, functions
    from pyspark.sql.pandas.types import from_arrow_type
    from pyspark.sql.types import UserDefinedType

if TYPE_CHECKING:  # executors have no need of scikit-learn
    from lidstone.estimators.naive_bayes import NaiveBayes

__all__ = ["fit", "labelled", "predict"]

# A user's mistake travels as a result. Raised in a task, it would be retried and then buried.
_Outcome = Pass | LidstoneError
# It travels in pieces, since it may exceed the 2 GB that a cell of Spark's or Arrow's holds.
_Piece = tuple[int, int, bytes]
_PIECE = "part long, number long, data binary"
_PIECE_BYTES = 4 << 20
_ROW_BITS = 40  # rows are numbered by partition, and then by their place in it
_FAN_IN = 8  # outcomes that one task, or the driver, merges
_PREVIEW_ROWS = 1000
_OPAQUE = re.compile(r"\b(variant|interval(?! (day|hour|minute|second)))\b(?!:)")  # at any depth


def fit(
    model: NaiveBayes,
    frame: DataFrame,
    label: str,
    weight: str | None = None,
    *,
    groups: str | None = None,
    order: str | None = None,
) -> NaiveBayes:
    """Fit the model to a Spark frame and return it, as an ordinary fitted model.

    `label`, `weight`, `groups` and `order` name columns. All the other columns are learned from.
    """
    return model.fit(labelled(frame, label, weight, groups=groups, order=order))


def labelled(
    frame: DataFrame,
    label: str,
    weight: str | None = None,
    *,
    groups: str | None = None,
    order: str | None = None,
) -> Corpus:
    """A Spark frame as X and y of `fit`, `partial_fit`, `forget`, `tune` or `evaluate`."""
    return _Partitions(frame, Given(label, weight, groups, order))


def predict(model: NaiveBayes, frame: DataFrame) -> DataFrame:
    """The frame with two more columns: `prediction`, and its `probability`.

    The model is broadcast as it is now, so later changes to it do not reach the result.
    """
    core = learner_of(model).snapshot()
    own, distinct = frame.columns, _distinct(frame.columns)
    names = _columns_for(core, distinct)
    # Spark cannot tell names apart that are the same, even in another letter case.
    ambiguous = len({name.lower() for name in own}) < len(own)
    source = _numbered(frame) if ambiguous else frame
    inputs = _plain(source, [distinct.index(name) for name in names], distinct)
    # An empty table gives the result's type, and finds a missing column before any job runs.
    # It is made apart from the frame, which cannot be collected if it is streaming.
    blanks = [
        functions.lit(None).cast(field.dataType).alias(field.name)
        for field in source.select(inputs).schema
    ]
    empty = frame.sparkSession.range(1).select(blanks).limit(0).toArrow().rename_columns(names)
    result = from_arrow_type(_answers(core, empty).type)
    for name in frame.columns:
        if name.lower() in result.names:
            raise LidstoneError(f"The frame already has a column {name!r}. Rename or drop it.")
    broadcast = frame.sparkSession.sparkContext.broadcast(Learner(core))

    def lidstone(*columns: pa.Array) -> pa.Array:  # query plans show this name
        return broadcast.value.read(_answers, pa.table(list(columns), names))

    answer = functions.arrow_udf(lidstone, result)(*inputs)
    answered = source.withColumns({name: answer[name] for name in result.names})
    return answered.toDF(*own, *result.names) if ambiguous else answered


class _Partitions(Remote):
    def __init__(self, frame: DataFrame, given: Given) -> None:
        if frame.isStreaming:
            raise LidstoneError(
                "A streaming frame has no end to learn to. In foreachBatch, call "
                "model.partial_fit(lidstone.spark.labelled(batch, label))."
            )
        y, weight, groups, order = (n and find_column(n, frame.columns) for n in given[:4])
        given = Given(y, weight, groups, order)
        require_distinct([name for name in frame.columns if name in given])
        # mapInArrow cannot take a name with a dot in it, so `read` puts the names back.
        names, numbered = _distinct(frame.columns), _numbered(frame)
        self.frame = numbered.select(_plain(numbered, range(len(names)), names))
        self.label, self.groups, self._names, self._given = given.y, given.groups, names, given
        self.read_labels_as(given.style)

    def read_labels_as(self, style: LabelStyle) -> None:
        self._given = self._given._replace(style=style)
        self.read = partial(_read, self._names, self._given)

    def with_by(self, given: Given) -> Corpus:
        if not isinstance(given.by, str):
            raise LidstoneError("On Spark, by must name a column. Add the values to the frame.")
        by, twin = find_column(given.by, self._names), copy(self)
        twin._given = self._given._replace(by=by, by_is_read=given.by_is_read)
        twin.read_labels_as(given.style)
        return twin

    def preview(self) -> Rows:
        # `take` reads as few partitions as it can, where `limit(n).toArrow()` opens them all.
        rows = [row.asDict(recursive=True) for row in self.frame.take(_PREVIEW_ROWS)]
        first = pa.RecordBatch.from_pylist(rows, self.frame.limit(0).toArrow().schema)
        preview = (batches := Batches(lambda: self.read([first]))).preview()
        self.sets = batches.sets
        return preview

    def run[P: Pass](self, blank: P) -> P:
        pieces = self.frame.mapInArrow(partial(_count, blank, self.read), _PIECE)
        parts = pieces.rdd.getNumPartitions()
        while parts > _FAN_IN:  # treeReduce would merge, and so round, in order of arrival
            parts = math.ceil(parts / _FAN_IN)
            groups = pieces.repartition(parts, functions.floor(functions.col("part") / _FAN_IN))
            pieces = groups.sortWithinPartitions("part", "number").mapInArrow(_merge, _PIECE)
        last = sorted(pieces.collect())
        done = _total(last) if last else blank
        if isinstance(done, LidstoneError):
            raise done
        return cast(P, done)


def _read(names: list[str], given: Given, batches: Iterable[pa.RecordBatch]) -> Iterator[Batch]:
    frames = gathered(batch.rename_columns(names) for batch in batches)
    return batches_of(frames, given, Labels.of)


def _count(
    blank: Pass, read: Callable[..., Iterator[Batch]], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """A partition's counts are its task's only effect, so Spark keeps those of one attempt."""
    part = TaskContext.get().partitionId()
    outcome: _Outcome
    try:
        outcome = blank.run(read(batches), start=part << _ROW_BITS)
    except LidstoneError as error:
        outcome = error
    if isinstance(outcome, CellError):
        outcome.place = f"Partition {part}, row {outcome.row % (1 << _ROW_BITS)}"
    return _packed(part, outcome)


def _merge(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """One level of the tree: each run of `_FAN_IN` consecutive parts becomes one."""
    pieces = (tuple(row.values()) for batch in batches for row in batch.to_pylist())
    for part, group in groupby(pieces, lambda piece: piece[0] // _FAN_IN):
        yield from _packed(part, _total(group))


def _total(pieces: Iterable[_Piece]) -> _Outcome:
    return reduce(_merged, (_unpacked(own) for _, own in groupby(pieces, itemgetter(0))))


def _merged(first: _Outcome, second: _Outcome) -> _Outcome:
    if not isinstance(first, Pass) or not isinstance(second, Pass):
        return second if isinstance(first, Pass) else first
    try:
        first.merge(second)
        return first
    except LidstoneError as error:  # a limit that only the sum exceeds
        return error


def _packed(part: int, outcome: _Outcome) -> Iterator[pa.RecordBatch]:
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "lz4") as stream:  # hash tables are mostly zeros
        pickle.dump(outcome, stream, pickle.HIGHEST_PROTOCOL)
    data = sink.getvalue()
    for number, span in enumerate(slices(len(data), _PIECE_BYTES)):
        yield pa.record_batch({"part": [part], "number": [number], "data": [bytes(data[span])]})


def _unpacked(pieces: Iterable[_Piece]) -> _Outcome:
    data = pa.py_buffer(b"".join(map(itemgetter(2), pieces)))
    outcome: _Outcome = pickle.loads(pa.input_stream(data, "lz4").read())
    return outcome


def _columns_for(model: Model, names: list[str]) -> list[str]:
    """Those that the model reads, so that the others need not leave the JVM."""
    try:
        used = [find_column(c.name, names) for c in model.plan.used]
    except LidstoneError:  # they may match by position; if not, `aligned` says what is missing
        return names
    return used or names


def _answers(model: Model, table: pa.Table) -> pa.StructArray:
    proba = model.apply(rows := FrameRows(frame_of(table)), decisions.probabilities)
    columns = answers(model, rows, proba)
    if model.classes.dtype.kind == "i" and not (model.settings.abstains or model.plan.several):
        columns["prediction"] = columns["prediction"].cast(pl.Series(model.classes).dtype)
    return pl.DataFrame(columns).to_struct().to_arrow()


def _distinct(names: list[str]) -> list[str]:
    """A join may leave a name twice. The second `a` becomes `a_2`."""
    taken: dict[str, None] = {}
    for name in names:
        numbered = (f"{name}_{n}" for n in count(2) if f"{name}_{n}" not in names)
        taken[next(new for new in chain([name], numbered) if new not in taken)] = None
    return list(taken)


def _numbered(frame: DataFrame) -> DataFrame:
    return frame.toDF(*(f"c{j}" for j in range(len(frame.columns))))


def _plain(frame: DataFrame, positions: Iterable[int], names: list[str]) -> list[Column]:
    """These columns, as text where Arrow has no type that shows their values."""
    columns, fields = [], frame.schema.fields
    for j in positions:
        kind = fields[j].dataType
        if isinstance(kind, UserDefinedType):
            raise LidstoneError(
                f"Column {names[j]!r} holds {kind.simpleString()} objects. Drop it, "
                "and pass the texts, numbers and categories that they were made from."
            )
        column = functions.col("`" + fields[j].name.replace("`", "``") + "`")
        opaque = _OPAQUE.search(kind.simpleString())
        columns.append((column.cast("string") if opaque else column).alias(f"c{j}"))
    return columns
