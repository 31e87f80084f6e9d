"""Whether a row that comes again is the same observation, or another that happens to be equal."""

import math

import numpy as np

from lidstone.kernels.arrays import Array, Keys
from lidstone.model.model import Model

# A row is a chance repeat if it is at most this many nats less likely than one in the table.
CHANCE = 1.5
PRECISE = 7.0  # nats that a measurement seen only once has beyond what its count shows
FEW = 20  # with fewer different rows or values, they are categories
TOO_GOOD = (
    "The model does far better on these rows than estimated. It may have learned near copies."
)


def repeats_are_chance(model: Model) -> bool:
    """True of a table so narrow that it has room for few more different rows than it has seen."""
    if model.plan.texts or model.plan.is_matrix:
        return False
    entropy, rows = 0.0, max(model.fingerprints.different_rows, 1)
    families = model.statistics.primary.values()
    for cells in (family.cell_counts(slot) for family in families for slot in range(family.slots)):
        if cells is None:
            return False
        sizes = cells[1].sum(axis=1)
        shares = sizes[sizes > 0] / sizes.sum()
        entropy += PRECISE * (len(shares) > max(rows / 2, FEW)) - shares @ np.log(shares)
        if entropy > math.log(rows) + CHANCE:
            return False
    return True


def times_learned(model: Model, keys: Keys) -> tuple[Array, Array]:
    """Which rows can be checked against the learned ones, and how often each is among those."""
    checked, times = model.fingerprints.look_up(keys)
    if times.any() and repeats_are_chance(model):
        return np.ones_like(checked), np.zeros_like(times)
    return checked, times


def describe(model: Model, checked: int, seen: int) -> str | None:
    """In words, if more rows were learned before than its own share of equal rows explains."""
    copies = model.fingerprints.copies
    usual = 1 - copies[copies == copies.min()].sum() / copies.sum() if len(copies) else 0.0
    which = "this row" if checked == 1 else f"{seen / max(checked, 1):.0%} of these rows"
    return (
        f"The model has learned {which} before." if seen > min(usual + 0.2, 0.9) * checked else None
    )


def too_good(model: Model, rows: float, accuracy: float) -> bool:
    """Whether texts got far fewer mistakes than estimated, as near copies of learned ones do."""
    if not (model.plan.text_like and model.last_estimate):
        return False
    expected = rows * (1 - model.last_estimate.intervals["accuracy"][1])
    return expected >= 10 and rows * (1 - accuracy) < expected / 3
