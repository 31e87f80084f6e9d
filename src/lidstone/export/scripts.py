"""Python and JavaScript: a fixed program from `runtimes/`, with the model in it as one string."""

import functools
import json
import sys
from importlib.resources import files
from itertools import count, pairwise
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
    # A raw string is compiled sooner.
    return _filled("python.py", "r'" + _as_json(model).replace("'", r"\u0027") + "'")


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
        return reading | _packed(value) | {"absent": value.absent.tolist()}
    if hasattr(value, "_asdict"):
        return {name: _plain(item) for name, item in value._asdict().items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def _packed(level: Level) -> dict[str, str]:
    """Three strings, which load far sooner than lists of as many items would.

    The features are sorted. Each has the number of its cells, in hexadecimal, since many rare ones
    have the same. Cells are written as class, evidence, slope, class, and so on.
    """
    numbers, rounded = np.zeros((len(level.classes), 3), object), level.cells.round(_DECIMALS)
    numbers[:, 0], numbers[:, 1 : 1 + rounded.shape[1]] = level.classes, rounded
    kept = np.count_nonzero(rounded, axis=1) > 0
    flat, ends = tuple(numbers[kept].ravel()), 3 * offsets_of(kept)[level.offsets]
    features = sorted(zip(level.features, pairwise(ends.tolist()), strict=True))
    different: dict[tuple[float, ...], int] = {}
    places = [different.setdefault(flat[a:b], len(different)) for _, (a, b) in features]
    used, digits = set("".join(level.features)), len(f"{len(different):x}")
    separator = next(c for c in map(chr, count(ord("A"))) if c not in used)
    return {
        "separator": separator,
        "features": separator.join(feature for feature, _ in features),
        "places": "".join(f"{place:0{digits}x}" for place in places),
        "cells": ";".join(",".join(map(str, cells)) for cells in different),
    }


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
