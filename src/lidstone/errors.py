"""What Lidstone tells users: errors for their mistakes, notices for its own choices."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral

# Notices say what was inferred, skipped or merged. The CLI prints INFO and above.
notices = logging.getLogger("lidstone")
_spellers: list[Callable[[str, object], str]] = []


class LidstoneError(ValueError):
    """A mistake in the input. The message names the place and the remedy."""


class CellError(LidstoneError):
    """A bad cell. `row` counts from 0; a caller that knows the file renames the place."""

    def __init__(self, row: int, column: object, problem: str) -> None:
        super().__init__(row, column, problem)
        self.row, self.column, self.problem = row, column, problem
        self.place: str | None = None

    def __str__(self) -> str:
        return f"{self.place or f'Row {self.row}'}, column {self.column!r}: {self.problem}"


def setting(name: str, value: object = None, *, python: str = "") -> str:
    """A setting as the user would type it, for a message. Call it when the message is made.

    `python` is what Python users are told where they have no keyword of that name.
    """
    if _spellers:
        return _spellers[-1](name, value)
    return python or (f"`{name}`" if value is None else f"{name}={value!r}")


@contextmanager
def spelling_settings(speller: Callable[[str, object], str]) -> Iterator[None]:
    """Spell settings for another interface than Python, in every thread."""
    _spellers.append(speller)
    try:
        yield
    finally:
        _spellers.pop()


def require_count(name: str, value: object) -> None:
    if not (isinstance(value, Integral) and int(value) >= 0):
        raise LidstoneError(f"{name} must be a whole number from 0 up, not {value!r}.")


def require_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        twice = next(name for j, name in enumerate(names) if name in names[:j])
        raise LidstoneError(f"Two columns are named {twice!r}. Rename or drop one.")


class reading_column:
    """Turns a library's error into one that names the column. A class costs less a call."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is None or isinstance(error, LidstoneError | MemoryError | UnicodeEncodeError):
            return
        if isinstance(error, Exception) or type(error).__name__ == "PanicException":  # Rust's
            cause = str(error).partition("\n")[0][:200]
            raise LidstoneError(
                f"Column {self.name!r} cannot be read ({cause}). Convert it to text, numbers or "
                "dates, or drop it."
            ) from error


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional library into the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"This needs Lidstone's '{extra}' extra. In Lidstone's folder, run: "
            f"pip install '.[{extra}]'"
        ) from error
