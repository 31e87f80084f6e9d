"""Whether a window's rows are a fair sample. docs/updating.md says what each rule is worth."""

import math
from typing import NamedTuple

import numpy as np

from lidstone.errors import notices
from lidstone.kernels.arrays import Floats
from lidstone.model import repeats
from lidstone.model.model import Model
from lidstone.model.posterior import Posterior
from lidstone.model.statistics import Sizes

LOPSIDED = 0.5  # the overlap with the model's mix of classes under which rows lack some of them
_STILL_LOPSIDED = 0.8  # after such a window, since a small one cannot show as much
_SURPLUS = 0.2  # the share of unexpected mistakes, beyond chance, that no honest sample has


class Verdict(NamedTuple):
    worth: float  # of its rows to the head, from 0 to 1
    lopsided: bool
    fair: bool  # whether they may have a part in the estimate


def verdict_on(model: Model, sizes: Sizes) -> Verdict:
    window = model.posterior
    assert window
    count, overlap = window.arrived.sum(), class_mix_overlap(window.arrived, sizes.class_weight)
    lopsided = bool(count) and overlap < (_STILL_LOPSIDED if len(window.offsets) else LOPSIDED)
    new = model.outcomes.take(model.outcomes.clock > window.clock)
    accuracy = float(np.mean(new.y == new.said)) if len(new.y) else 0.0
    if too_good := not lopsided and repeats.too_good(model, len(new.y), accuracy):
        notices.warning(repeats.TOO_GOOD)
    if is_too_bad(window) or too_good or not count:
        return Verdict(0.0, lopsided, False)
    # A run of one class would teach the head only to say that class.
    return Verdict(overlap**2, lopsided, not lopsided)


def is_too_bad(window: Posterior) -> bool:
    """Rows that are mislabelled, or are only the model's mistakes, would turn the head round."""
    count = window.arrived.sum()
    return bool(window.taught > 0 and window.surplus > _SURPLUS * count + math.sqrt(count))


def class_mix_overlap(rows: Floats, class_weight: Floats) -> float:
    """Near 1 if every class has about its usual share of the rows, near 0 if some have none."""
    expected = class_weight * (rows.sum() / class_weight.sum())
    return float(np.exp(np.log(np.minimum((rows + 1) / (expected + 1), 1)).mean()))
