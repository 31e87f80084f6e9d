"""Brings the description and arrays of an older file up to the current format, step by step."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lidstone.families.axes import category_key
from lidstone.families.counts import State
from lidstone.model.statistics import under

Description = dict[str, Any]


def _from_1(description: Description, arrays: State) -> None:
    names = [column["name"] for column in description["columns"]]
    made_up = names in (["x"], ["text"], [f"x{j}" for j in range(len(names))])
    for column in description["columns"]:
        column["named"], column["format_1"] = not made_up, True
    description["settings"]["informative_missing"] = False
    description |= {
        "candidates": False,
        "estimate_note": "",
        "corrections": [],
        "groups": None,
        "declared": None,
    }
    if not description["textbook"]:
        _head_from_1(description, arrays)
    arrays["rows"] = np.array([description["rows"]])
    for family, rows in description["families"].items():
        arrays[f"{family}/rows"] = np.array([rows])
        if f"{family}/shifts" in arrays:  # all of a column's buckets were of one width
            widths = np.minimum(arrays[f"{family}/shifts"], 52)
            arrays[f"{family}/widths"] = np.repeat(widths, arrays[f"{family}/sizes"])
        if family.startswith("refinement."):
            description["corrections"].append(text := family.partition(".")[2])
            arrays |= {f"corrections/{text}/{name}": a for name, a in under(family, arrays).items()}
    for axis in (axis for cross in description["interactions"] for axis in cross):
        if description["columns"][axis[0]]["kind"] == "categorical":  # these were names
            axis[1] = [-1 if name is None else category_key(name) for name in axis[1]]
    if crosses := len(description["interactions"]):
        arrays["interactions/late"] = np.repeat(arrays["interactions/late"], crosses)


def _head_from_1(description: Description, arrays: State) -> None:
    """Weights were kept by family. The posterior had a mean of its own, a little ahead of them."""
    counting = [name for name in description["families"] if not name.startswith("refinement.")]
    weights = np.concatenate([np.zeros(0), *(arrays[f"{name}/weights"] for name in counting)])
    free, bias, curvature = (arrays[f"head/{name}"] for name in ("free", "bias", "curvature"))
    ahead = arrays["head/mean"] - np.append(weights[free], bias)[: len(curvature)]
    arrays |= {
        "head/weights": weights[None],
        "head/bias": bias[None],
        "posterior/free": free,
        "posterior/class_weight": arrays["class_weight"],
        "posterior/arrived": 0 * bias,
        "posterior/offsets": bias[:0],
        "posterior/earlier.slope": -(curvature * ahead).sum(axis=1),
        "posterior/earlier.curvature": curvature,
        "posterior/window.slope": 0 * ahead,
        "posterior/window.curvature": 0 * curvature,
    }
    for name in ("y", "said", "confidence", "loss", "weight", "group", "clock", "size"):
        arrays[f"outcomes/{name}"] = np.zeros(0)
    arrays["fingerprints/keys"] = arrays["fingerprints/counts"] = np.zeros(0)
    rows = description["rows"]
    description["posterior"] = {"taught": rows, "surplus": 0, "changed": 0, "clock": rows}
    description |= {"fingerprints": [(1 << 40) - 1, 0], "checkpoints": [], "missing": [{}, {}]}


def _from_2(description: Description, arrays: State) -> None:
    for column in description["columns"]:
        column["characters"] = [3, 4] if column.get("characters") else None
    description |= {"encoder": None, "correlated": [], "unlabelled": []}
    description |= {"labels": [False, False, []], "faded": 1, "journal": ["", 0]}
    description["suggested"], arrays["suggested"] = [(1 << 40) - 1, 0], np.zeros(0)


# Each changes a file of its format, in place, into one of the next.
MIGRATIONS: dict[int, Callable[[Description, State], None]] = {1: _from_1, 2: _from_2}
FORMAT = len(MIGRATIONS) + 1


def migrate(version: int, description: Description, arrays: State) -> None:
    for step in range(version, FORMAT):
        MIGRATIONS[step](description, arrays)
