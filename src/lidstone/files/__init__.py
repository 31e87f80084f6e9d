"""Files in, files out: what users have becomes batches of cells, and frames become files.

What a cell means is decided elsewhere. `formats` chooses a `Part` for each input, and a `Source`
joins the parts into one table.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from lidstone.files.atomic import atomic, refuse_overwrite
from lidstone.files.lock import locked
from lidstone.files.terminal import printable

if TYPE_CHECKING:
    from lidstone.files.output import writer
    from lidstone.files.source import Source, read

__all__ = ["Source", "atomic", "locked", "printable", "read", "refuse_overwrite", "writer"]

# Saving a model needs only `atomic`, and should not wait for Polars and Arrow.
_LAZY = {"Source": "source", "read": "source", "writer": "output"}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
