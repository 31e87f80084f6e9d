"""Modules that are imported when first used, so that a short run pays only for what it needs.

A file that has one uses it only inside functions and their annotations. A dataclass or NamedTuple
reads its fields' annotations at once, unless the file defers them with `__future__`.
`tests/test_start.py` lists what loading and predicting may not import.
"""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["lazily", "pa", "pl"]


class _Module:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # tools such as doctest ask these of everything
            raise AttributeError(name)
        module = importlib.import_module(self.__name__)
        self.__dict__ = vars(module)  # shared, so later look-ups do not come here
        return getattr(module, name)

    def __reduce__(self) -> tuple[Any, ...]:
        """Spark pickles a closure with the globals that it uses."""
        return lazily, (self.__name__,)


def lazily(name: str) -> Any:
    """A stand-in for the module. Import the real one under TYPE_CHECKING, for mypy."""
    return _Module(name)


if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa
else:
    pl, pa = lazily("polars"), lazily("pyarrow")
