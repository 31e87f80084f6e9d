"""What every command gets: groups of shared options, notices, and a clean end to any failure."""

import inspect
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from typing import Annotated, Any, NoReturn

import typer

from lidstone.cli.terminal import flag, say
from lidstone.errors import LidstoneError, notices, spelling_settings

Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no notices and no progress.")]
_NAMED = inspect.Parameter.KEYWORD_ONLY


def command(function: Callable[..., None]) -> Callable[..., None]:
    """The function as Typer should see it: a dataclass parameter becomes one for each field."""
    own = inspect.signature(function).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    flat: list[inspect.Parameter] = []
    for name, parameter in own.items():
        if name in groups:
            flat += inspect.signature(groups[name]).parameters.values()
        else:
            flat.append(parameter)
    flat.append(inspect.Parameter("quiet", _NAMED, default=False, annotation=Quiet))

    def run(quiet: bool, **given: Any) -> None:
        with _noticing(quiet), spelling_settings(flag), ending_cleanly():
            gathered = {
                name: group(**{field.name: given.pop(field.name) for field in fields(group)})
                for name, group in groups.items()
            }
            function(**given, **gathered)

    run.__name__, run.__doc__ = function.__name__, function.__doc__
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    vars(run)["__signature__"] = inspect.Signature([p.replace(kind=_NAMED) for p in flat])
    return run


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "Warning" if record.levelno >= logging.WARNING else "")


@contextmanager
def _noticing(quiet: bool) -> Iterator[None]:
    handler, level = _Notices(), notices.level
    notices.addHandler(handler)
    notices.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        yield
    finally:
        notices.removeHandler(handler)
        notices.setLevel(level)


@contextmanager
def ending_cleanly() -> Iterator[None]:
    """Turn a failure into one line and an exit code. Output that was not all written is one."""
    try:
        try:
            yield
        except SystemExit as end:  # how Typer ends, even on success
            if end.code:
                raise
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        sys.exit(141)  # what a shell reports for SIGPIPE
    except (LidstoneError, ImportError) as error:
        _fail(str(error))
    except OSError as error:
        _discard_output()
        place = f"{error.filename}: " if error.filename else ""
        _fail(f"{place}{error.strerror or error}.")
    except UnicodeEncodeError as error:  # Python keeps an argument's stray bytes as surrogates
        _fail(f"An argument is not valid text: it holds {error.object[error.start]!r}.")
    except MemoryError:
        _fail("Out of memory. For text, train with a lower --max-features.")


def _fail(message: str) -> NoReturn:
    say(message, "Error")
    sys.exit(1)


def _discard_output() -> None:
    """Drop what standard output will not take. Python would try again at exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
