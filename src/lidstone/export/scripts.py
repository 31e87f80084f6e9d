"""Python and JavaScript: a fixed program from `runtimes/`, with the model in it as one string."""

import functools
import json
import sys
from collections import defaultdict
from importlib.resources import files
from itertools import pairwise
from typing import Any

import numpy as np
import regex

from lidstone.export.plain import PlainModel
from lidstone.families.formulas import Curve, Distances, Level, Table, Text
from lidstone.kernels.arrays import offsets_of
from lidstone.text import characters

_PLACEHOLDER = '"MODEL AS JSON"'
_DECIMALS = 7  # of a word's evidence, whose errors add up over a text


def python(model: PlainModel) -> bytes:
    return _filled("python.py", repr(_as_json(model)))


def javascript(model: PlainModel) -> bytes:
    # With no "<", the module stays whole inside a page's script element.
    return _filled(
        "javascript.mjs", json.dumps(_as_json(model), ensure_ascii=False).replace("<", r"\x3c")
    )


def _filled(runtime: str, literal: str) -> bytes:
    source = files("lidstone.export").joinpath("runtimes", runtime).read_text("utf-8")
    return source.replace(_PLACEHOLDER, literal).encode(errors="backslashreplace")


def _as_json(model: PlainModel) -> str:
    data = _plain(model._replace(formulas=[]))
    del data["formulas"]
    kinds = {"curves": Curve, "tables": Table, "distances": Distances, "texts": Text}
    data |= {name: _plain(model.of_kind(kind)) for name, kind in kinds.items()}
    if data["texts"]:
        data["characters"] = _character_rules()
    return json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=str)


def _plain(value: Any) -> Any:
    if isinstance(value, Level):
        reading = {"words": value.words, "characters": value.characters}
        return reading | {"groups": _groups(value), "absent": value.absent.tolist()}
    if hasattr(value, "_asdict"):
        return {name: _plain(item) for name, item in value._asdict().items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def _groups(level: Level) -> list[tuple[tuple[float, ...], list[str]]]:
    """Cells as class, evidence, slope, class, ..., each with all the features that have them.

    Rare features have the same few counts, so this is much smaller than a list by feature.
    """
    cells = np.zeros((len(level.classes), 3), object)
    cells[:, 0], rounded = level.classes, level.cells.round(_DECIMALS)
    cells[:, 1 : 1 + rounded.shape[1]] = rounded
    kept = np.count_nonzero(rounded, axis=1) > 0
    flat, ends = tuple(cells[kept].ravel()), 3 * offsets_of(kept)[level.offsets]
    groups = defaultdict(list)
    for feature, (start, stop) in sorted(zip(level.features, pairwise(ends.tolist()), strict=True)):
        groups[flat[start:stop]].append(feature)
    return list(groups.items())


@functools.cache
def _character_rules() -> dict[str, Any]:
    """What the standard libraries do not know of characters."""
    every = "".join(map(chr, range(sys.maxunicode + 1)))

    def edges(pattern: str) -> list[int]:
        return [edge for run in regex.finditer(f"{pattern}+", every) for edge in run.span()]

    cased = regex.findall(r"\p{Cased}|\u0345", every)
    return {
        "hidden": edges(characters.HIDDEN),
        "unspaced": edges(characters.UNSPACED),
        "symbols": characters.SYMBOLS,
        "folds": [(c, c.casefold()) for c in cased if c.casefold() != c.lower()],
    }
