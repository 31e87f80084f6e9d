"""Whether a row that comes again is the same observation, or another that happens to be equal."""

import math

import numpy as np

from lidstone.kernels.arrays import Array, Keys
from lidstone.model.model import Model


def repeats_are_chance(model: Model) -> bool:
    """True of a table so narrow that it has room for few more different rows than it has seen."""
    if model.plan.texts or model.plan.is_matrix:
        return False
    entropy, room = (
        0.0,
        math.log(max(len(model.fingerprints.keys), 1) * (1 << 40) / (model.fingerprints.limit + 1))
        + 1.5,
    )
    for family in model.statistics.families.values():
        for slot in range(
            len(family.columns) if family is not model.statistics.interactions else 0
        ):
            if (cells := family.cell_counts(slot)) is None:
                return False
            sizes = cells[1].sum(axis=1)
            shares = sizes[sizes > 0] / sizes.sum()
            # With a value to nearly each row, the counts show far less variety than there is.
            entropy += 7 * (
                len(shares) > max(len(model.fingerprints.keys) / 2, 20)
            ) - shares @ np.log(shares)
            if entropy > room:
                return False
    return True


def times_learned(model: Model, keys: Keys) -> tuple[Array, Array]:
    """Which rows can be checked against the learned ones, and how often each is among those."""
    checked, times = model.fingerprints.look_up(keys)
    by_chance = times.any() and repeats_are_chance(model)
    return (checked | True, 0 * times) if by_chance else (checked, times)


def describe(checked: int, seen: int) -> str | None:
    """In words, if more rows were learned before than stray copies explain."""
    which = "this row" if checked == 1 else f"{seen / max(checked, 1):.0%} of these rows"
    return f"The model has learned {which} before." if 5 * seen > checked else None
