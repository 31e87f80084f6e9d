"""Brings the description and arrays of an older file up to the current format, step by step."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lidstone.families.counts import State

Description = dict[str, Any]


def _from_1(description: Description, arrays: State) -> None:
    """Counts, head and corrections were mixed by family. Made-up names were not marked as such."""
    arrays["rows"] = np.array([description.pop("rows")])
    description["corrections"] = []
    for name, rows in description.pop("families").items():
        if name.startswith("refinement."):
            description["corrections"].append(name.partition(".")[2])
        else:
            arrays[f"{name}/rows"] = np.array([rows])
    for name in list(arrays):
        owner, _, part = name.partition("/")
        if owner.startswith("refinement."):
            arrays[f"corrections/{owner.partition('.')[2]}/{part}"] = arrays.pop(name)
        elif part == "weights":
            arrays[f"head/weights/{owner}"] = arrays.pop(name)
        elif owner == "head" and part != "bias":
            arrays[f"posterior/{part}"] = arrays.pop(name)
    names = [column["name"] for column in description["columns"]]
    made_up = names in (["x"], ["text"], [f"x{j}" for j in range(len(names))])
    for column in description["columns"]:
        column["named"] = not made_up
    description["lag"] = description.pop("absorbed")


# Each changes a file of its format, in place, into one of the next.
MIGRATIONS: dict[int, Callable[[Description, State], None]] = {1: _from_1}
FORMAT = len(MIGRATIONS) + 1


def migrate(version: int, description: Description, arrays: State) -> None:
    for step in range(version, FORMAT):
        MIGRATIONS[step](description, arrays)
