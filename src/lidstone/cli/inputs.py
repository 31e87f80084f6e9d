"""From DATA and --text to batches of rows."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import polars as pl

from lidstone.cli.options import Data, Labelling, assignments
from lidstone.cli.terminal import listed
from lidstone.columns.frames import FrameRows, find_column, without
from lidstone.columns.label_sets import LabelStyle
from lidstone.columns.rows import Rows
from lidstone.columns.typed_labels import TypedLabels
from lidstone.corpus.corpus import Batches, Corpus, Pass
from lidstone.corpus.streams import Given, batches_of, from_files, unlabelled_corpus
from lidstone.errors import CellError, LidstoneError, notices
from lidstone.evaluation.evaluate import MOST_SCORES
from lidstone.files import part
from lidstone.files.part import fold
from lidstone.files.progress import progress
from lidstone.files.source import Source, read
from lidstone.kernels.threads import slices, thread_count
from lidstone.model.model import Model
from lidstone.model.settings import Settings

_MANY_ROWS = 20  # in fewer, a column may be empty by chance


class Input:
    """Opened data, read for a model if there is one yet."""

    def __init__(
        self,
        source: Source,
        model: Model | None,
        labelling: Labelling,
        settings: Settings,
        by: str | None = None,
    ) -> None:
        self.source, self._model, self._labelling = source, model, labelling
        self._by = by and find_column(by, source.columns)
        self._missing = settings.missing
        self._style = model.label_style if model else LabelStyle()
        if labelling.label_separator:
            self._style = self._style._replace(separator=labelling.label_separator)
        self._start = 0  # where the batch in hand begins
        self._warned = False

    def frames(
        self, also: Sequence[str] = (), at_least_one: bool = False
    ) -> Iterator[pl.DataFrame]:
        """The model's columns and `also`, in batches whose scores fit in memory."""
        assert self._model
        step, done = MOST_SCORES // max(len(self._model.classes), 1), 0
        for frame in self._batches(also):
            for span in slices(frame.height, step):
                self._start = done + span.start
                yield frame[span]
            done += frame.height
        if at_least_one and not done:
            yield self.source.collect()

    def _batches(self, also: Sequence[str]) -> Iterator[pl.DataFrame]:
        assert self._model
        used, have, rows = _used(self._model), self.source.columns, 0
        empty = [name for name in used if name in have]
        for frame in self.source.batches(
            [*dict.fromkeys([*used, *also])] if used and {*used, *also} <= {*have} else None
        ):
            empty = [name for name in empty if frame[name].null_count() == frame.height]
            rows += frame.height
            yield frame
        if empty and rows >= _MANY_ROWS and self.source.paths and not self._warned:
            self._warned = True
            notices.warning(f"No row has a value in {listed([repr(name) for name in empty])}.")

    def corpus_to_score(self) -> Corpus:
        """The labelled rows, in only those columns that the model reads."""
        given = self._given()
        return given.divided(
            Batches(lambda: batches_of(self._batches(given.columns), given, self._labels.read))
        )

    def corpus(self, label: str | None = None) -> Corpus:
        """The labelled rows, to learn from. With `label`, all have that one."""
        given = self._given()
        if label is None:
            return given.divided(from_files(self.source, given, self._labels))

        def frames() -> Iterator[pl.DataFrame]:
            for frame in self.source.batches():
                yield frame.with_columns(pl.Series(given.y, [label] * frame.height))

        return Batches(lambda: batches_of(frames(), given, self._labels.read, self.source.texts))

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
        return self.source.place(self._start + row)

    def _given(self) -> Given:
        columns = self._labelling.columns.items()
        weight, group, order = (name and self._column(name, flag) for flag, name in columns)
        given = Given(self.label(), weight, group, order, self._style, self._by)
        given = given.read_by(self._model) if self._model else given
        usual = self._model and self._model.groups
        return given._replace(
            groups=given.groups or (usual if usual in self.source.columns else None)
        )

    def _column(self, given: str, option: str) -> str:
        name = find_column(given, self.source.columns)
        if self._model and name in _used(self._model):
            raise LidstoneError(f"{option} {name}: the model predicts from that column.")
        return name

    @cached_property
    def _labels(self) -> TypedLabels:
        classes = self._model.labels if self._model else None
        return TypedLabels(classes, self._missing, self._labelling.exact_labels)


class Unlabelled(Corpus):
    """More files, with the columns of some labelled ones. Any labels in them are passed over."""

    def __init__(self, data: Data, beside: Input) -> None:
        self.source = _source(data, None, Labelling(), beside.source.columns)
        label = {*filter(None, [beside.label(), self.source.label])}
        self._rows = unlabelled_corpus(
            lambda: (FrameRows(without(frame, label)) for frame in self.source.batches())
        )

    def preview(self) -> Rows:
        return self._rows.preview()

    def run[P: Pass](self, blank: P) -> P:
        try:
            return self._rows.run(blank)
        except CellError as error:
            error.place = self.source.place(error.row)
            raise


@contextmanager
def opened(
    data: Data,
    model: Model | None,
    title: str,
    labelling: Labelling | None = None,
    settings: Settings | None = None,
    also: Sequence[str] = (),
    by: str | None = None,
) -> Iterator[Input]:
    """Open the data. In the block, a bar named `title` shows, and a bad cell gets its place."""
    labelling, settings = labelling or Labelling(), model.settings if model else settings
    assert settings
    source = _source(data, model, labelling, [*also, by] if by else also)
    source.read_ahead = thread_count(settings.n_jobs) > 1
    if labels := labelling.as_labels:
        if labels[1:] and not (labelling.label_separator or (model and model.plan.several)):
            raise LidstoneError("Give --as once: each row has one class.")
        column = source.label or (model.label if model else None) or "label"
        source.label_all(column, json.dumps(labels) if labels[1:] else labels[0])
    found = Input(source, model, labelling, settings, by)
    if model:
        _report_stand_in(source, model, labelling)
    try:
        with progress(title, lambda: source.progress):
            yield found
    except CellError as error:
        error.place = error.place or found.place(error.row)
        raise


def _source(data: Data, model: Model | None, labelling: Labelling, also: Sequence[str]) -> Source:
    if data.texts:
        if data.paths:
            raise LidstoneError("Give DATA or --text, not both.")
        return Source([part.Given("--text", _typed(data.texts, model))], [])
    if not data.paths and (not labelling.as_labels or sys.stdin.isatty()):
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
        expected=[*columns, *also, *renames, *filter(None, [label, *labelling.columns.values()])],
    )
    source.rename({find_column(old, source.columns): new for old, new in renames.items()})
    return source


def _report_stand_in(source: Source, model: Model, labelling: Labelling) -> None:
    """A model of one text reads a lone column of any name, which may be the wrong one."""
    labels = {
        fold(name or "") for name in (labelling.label, *labelling.columns.values(), model.label)
    }
    have = [name for name in source.columns if fold(name) not in labels and name != source.label]
    used, have = model.plan.texts, have or source.columns
    if len(have) == len(used) == len(_used(model)) == 1:
        name, wanted = have[0], used[0].name
        if fold(name) != fold(wanted) and name not in ("column_1", *source.texts):
            notices.info(f"Taking column {name!r} for the model's {wanted!r}.")


def _typed(texts: list[str], model: Model | None) -> pl.DataFrame:
    """Texts as rows of the model's table, whose other cells are empty."""
    names = [column.name for column in model.plan.texts] if model else ["text"]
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
