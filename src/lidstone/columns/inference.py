"""Infers what each column is, from a sample of its cells."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from lidstone.columns import cells, vectors
from lidstone.columns.column import Cells, Column
from lidstone.columns.frames import FrameRows, find_column
from lidstone.columns.rows import ArrayRows, Rows, SparseRows
from lidstone.errors import LidstoneError, notices, reading_column, setting
from lidstone.files.part import fold
from lidstone.kernels.strings import Strings
from lidstone.lazy import pl
from lidstone.text.tokens import tokenise

MOST_COLUMNS = 50_000
EMPTY = "it has no values"
IDENTIFIER = "it looks like an identifier"
_ENOUGH = 20  # with fewer rows, all-different values say nothing about a column
_LINK = re.compile(r"\w\.\w.*/|\w@\w|://")
_FOR_COLUMN = re.compile(r"([^=]*[^=<>])=(.+)")  # smoker=9, but not >=9
_NINES = {10**digits - 1 for digits in range(1, 10)}
_GLIMPSE = 2000  # rows in which a stand-in for "no value" is sought
ID_NAME = re.compile(
    r"(?i:^(.*[\W_])?(id|uuid|guid|mrn|nr|no\.?)$|^(index|unnamed: ?0|row|)$)|[a-z]I[dD]$"
)


def infer(
    sample: Rows,
    textbook: bool,
    kinds: Mapping[object, str],
    missing: Sequence[str],
    cells_of: Mapping[str, Cells],
    several_labels: bool = False,
) -> list[Column]:
    """A `Column` for each column of the sample. `kinds` overrides by name or position.

    `cells_of` lists the kinds that there are, with what each reads its cells as.
    """
    if not sample.width:
        raise LidstoneError(
            f"X has 0 feature(s) (shape=({len(sample)}, 0)) while a minimum of 1 is required."
        )
    if isinstance(sample, SparseRows) and not kinds and _is_bag(sample, textbook):
        return [Column("x", "multinomial", width=sample.width, named=False)]
    if isinstance(sample, ArrayRows) and (
        kinds == {"x": "vector"}
        or (not kinds and vectors.are_embeddings(sample.array, several_labels))
    ):
        size = vectors.checked_length(sample.width)
        return [Column("x", "vector", width=size, named=False, size=size, cells="vector")]
    if sample.width > MOST_COLUMNS:
        raise LidstoneError(
            f"The table has {sample.width:,} columns, and the limit is {MOST_COLUMNS:,}. Select "
            "columns, or pass counts as a sparse matrix, which may be of any width."
        )
    frame = sample.frame if isinstance(sample, FrameRows) else None
    names = [f"x{j}" for j in range(sample.width)] if frame is None else frame.columns
    given = {name_of(key, names): kind for key, kind in kinds.items()}
    array = sample.array if isinstance(sample, ArrayRows) else None
    dtype = "Float64" if array is None else str(pl.Series(np.zeros(0, array.dtype.name)).dtype)
    columns, named = [], sample.names is not None
    for position, name in enumerate(names):
        kind = given.get(name, "")
        if kind and kind not in cells_of and kind not in cells.SPELLINGS:
            raise LidstoneError(
                f"Column {name!r}: {kind!r} is no kind. Use one of: {', '.join(cells_of)}."
            )
        column = Column(
            name, kind, position, missing=_own(missing, name, names), dtype=dtype, named=named
        )
        if isinstance(sample, FrameRows):
            if not kind and name in sample.known_texts:
                column = replace(column, kind="text")
            column = replace(column, cells=cells_of.get(column.kind, "numbers"))
            with reading_column(name):
                column = _describe(column, sample.series(name), textbook, sample.width == 1)
        elif kind == "vector":
            raise LidstoneError(
                f"Column {name!r} holds no vectors. To read each row of an array as one, give "
                f"{setting('kinds', {'x': 'vector'})}."
            )
        elif not kind:
            values = np.empty(0) if array is None or not textbook else array[:, position]
            column = replace(column, kind=_number_kind(values, textbook))
        as_cells = cells_of[column.kind]
        columns.append(column if column.cells == as_cells else replace(column, cells=as_cells))
    return columns


def report(columns: Sequence[Column], sample: Rows) -> None:
    """Tell the user about the choices that they might not expect."""
    for word in filter(_FOR_COLUMN.fullmatch, columns[0].missing):
        notices.warning(
            f"{setting('missing')} has {word!r}, but no feature has that name, so it is taken "
            "as one value. Correct the name. For the label, give the value alone."
        )
    for column in columns:
        if column.reason:
            remedy = f"its kind with {setting('kinds')}"
            notices.warning(
                f"Ignoring column {column.name!r}: {column.reason}. To use it, set {remedy}."
            )
        elif column.cells == "numbers" and isinstance(sample, FrameRows):
            _report_numbers(column, sample.frame.get_column(column.name).head(_GLIMPSE))
        elif column.cells == "categories" and isinstance(sample, FrameRows):
            spellings: dict[str, str] = {}
            for value in sample.categories(column).values:
                if isinstance(value, str) and (value := value.strip()):
                    twin = spellings.setdefault(value.casefold().rstrip("."), value)
                    if twin != value and value.lower() not in ("true", "false"):
                        notices.warning(
                            f"Column {column.name!r} has both {twin!r} and {value!r}, which count "
                            "as different categories. If they are the same, spell them alike."
                        )
                        break


def _report_numbers(column: Column, series: pl.Series) -> None:
    if cells.is_date(column.spelling):
        return
    values = _readable(series, column)
    values = values[~np.isnan(values)]
    if code := _stand_in(values):
        notices.warning(
            f"Column {column.name!r}: {code} lies apart from the other values, and may stand for "
            f"none. If so, give {setting('missing', [f'{column.name}={code}'])}."
        )
    if series.dtype == pl.String and (values >= 0).all():
        credits = series.str.contains(r"(?i)cr\.?$|^cr").sum()
        if 0 < credits < np.count_nonzero(values):
            notices.warning(
                f"Column {column.name!r}: amounts with CR and those without a mark are all "
                "positive. If the latter are debits, mark them with DR or a minus."
            )


def _stand_in(values: np.ndarray) -> int | None:
    """A repeated -9 where nothing else is negative, or a 999 far above the rest."""
    if len(values) < _ENOUGH:
        return None
    for code in (values.min(), values.max()):
        if abs(code) in _NINES and 1 < len(rest := values[values != code]) < len(values) - 1:
            # Codes such as -8 and 998 come with it.
            rest = rest[np.abs(rest - code) > 2]
            if len(rest) and (rest.min() >= 0 if code < 0 else code > max(9, 2 * rest.max())):
                return int(code)
    return None


def _own(missing: Sequence[str], name: str, names: list[str]) -> tuple[str, ...]:
    """The missing values of one column: those for all, and those given as name=value."""
    own = []
    for word in missing:
        match = _FOR_COLUMN.fullmatch(word)
        if match and fold(match[1]) == fold(name):
            own.append(match[2].strip())
        elif not match or fold(match[1]) not in map(fold, names):
            own.append(word)
    return tuple(own)


def name_of(key: object, names: list[str]) -> str:
    if isinstance(key, int) and str(key) not in names and 0 <= key < len(names):
        return names[key]
    return find_column(str(key), names)


def _is_bag(sample: SparseRows, textbook: bool) -> bool:
    """Whether a sparse matrix holds counts of many features, rather than a table with zeros."""
    values = sample.csr.data
    if (values < 0).any():
        return False
    filled = int(np.count_nonzero(values))  # a zero may be stored
    return textbook or (sample.width > 256 and filled < 0.2 * len(sample) * sample.width)


def _describe(column: Column, series: pl.Series, textbook: bool, alone: bool) -> Column:
    column = replace(column, dtype=str(series.dtype.base_type()))
    if column.cells == "vector" or (not column.kind and vectors.are_vectors(series)):
        return replace(column, kind="vector", size=vectors.usual_length(series))
    if column.cells not in ("numbers", "flags"):
        return column
    if column.kind in cells.SPELLINGS:
        return replace(column, kind=_number_kind(np.empty(0), textbook), spelling=column.kind)
    declared = series.dtype.base_type() in (pl.Categorical, pl.Enum)
    spelling = None if declared else cells.detect(series, column.missing)
    column = replace(column, spelling=spelling or column.spelling)
    values = _readable(series, column) if spelling else np.empty(0)
    if spelling and len(values) == len(series):
        column = replace(column, spelling=cells.qualified(spelling, series, values))
    if column.kind:
        return column
    values = values[~np.isnan(values)]
    if spelling and not _are_long_codes(series, values):
        whole = bool((values % 1 == 0).all())
        if cells.is_date(spelling):
            column = replace(column, dtype="Date" if whole else "Datetime")
        elif _is_row_number(column.name, values) and whole and not alone:
            return replace(column, kind="ignore", reason=IDENTIFIER)
        elif series.dtype == pl.String:
            column = replace(column, dtype="Int64" if whole else "Float64")
        return replace(column, kind=_number_kind(values, textbook))
    if isinstance(series.dtype, pl.List | pl.Array) and not series.dtype.inner.is_nested():
        return replace(column, kind="text" if _are_sentences(series) else "tokens")
    if series.dtype.is_nested() and series.dtype.base_type() != pl.List:
        return replace(column, kind="ignore", reason="its cells are nested")
    if series.dtype.base_type() in (pl.List, pl.Binary):
        return replace(column, kind="text")
    kind, reason = _word_kind(column.name, series.cast(pl.String).drop_nulls(), alone)
    return replace(
        column, kind="categorical" if declared and kind == "text" else kind, reason=reason
    )


def _are_sentences(lists: pl.Series) -> bool:
    """Whether the items are too long to be tokens, as the messages of a chat are."""
    items = [
        item for row in lists.head(200).to_list() for item in row or () if isinstance(item, str)
    ]
    return sum(item.count(" ") for item in items) > 2 * len(items)


def _readable(series: pl.Series, column: Column) -> np.ndarray:
    """The cells' values. A stray cell is left for counting, which knows its row."""
    try:
        return cells.parse(series, column.spelling, column.missing)
    except LidstoneError:
        return np.array([0.5])


def _are_long_codes(series: pl.Series, values: np.ndarray) -> bool:
    """Whole numbers too long for a float, which repeat as floats and so measure nothing."""
    if not len(values) or values.max() < 1e15 or np.median(values) < 1e15:
        return False
    digits = series.cast(pl.String).str.contains(r"^\s*\d{16,}\s*$").sum()
    return 2 * digits > len(values) and len(np.unique(values)) < 0.9 * len(values)


def _number_kind(values: np.ndarray, textbook: bool) -> str:
    if not textbook:
        return "histogram"
    flag = len(values) >= _ENOUGH and values[0] in (0, 1) and set(np.unique(values)) == {0, 1}
    return "categorical" if flag else "gaussian"


def _is_row_number(name: str, values: np.ndarray) -> bool:
    """Mostly different numbers under a name such as "id". Without one, they may be measurements."""
    return bool(ID_NAME.search(name)) and len(np.unique(values)) > max(0.8 * len(values), 3)


def _word_kind(name: str, values: pl.Series, alone: bool) -> tuple[str, str]:
    """Text, categories or identifiers: told apart by how long and how repetitive the cells are."""
    glimpse = [cell[:400] for cell in values.gather_every(max(1, len(values) // 500)).to_list()]
    if all(cell.strip().lower() in ("", "?", "nan") for cell in glimpse):
        return "ignore", EMPTY
    distinct = len(np.unique(Strings.of_series(values).keys())) / len(values)
    text = " ".join(glimpse)
    if len(text.encode()) - len(glimpse) > 2 * (len(text) - len(glimpse)):  # an unspaced script
        words = len(tokenise(Strings.of_list([text]), punctuation=False).keys) / len(glimpse)
    else:
        words = len(text.split()) / len(glimpse)
    few = len(values) < _ENOUGH
    if words >= 6 or (words >= 1.5 and (distinct > 0.2 or few) and (alone or words >= 2.5)):
        return "text", ""
    if distinct > 0.5 and not few:
        links = sum(bool(_LINK.search(cell)) for cell in glimpse) > len(glimpse) / 2
        if alone or links or (words >= 1.8 and not ID_NAME.search(name)):
            return "text", ""
        if distinct > 0.9:
            return "ignore", IDENTIFIER
    return ("text" if alone and few else "categorical"), ""
