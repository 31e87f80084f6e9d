"""Drops a text model's least telling features until its program fits in a size."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lidstone.errors import LidstoneError, setting
from lidstone.export.plain import PlainModel, plain
from lidstone.model.model import Model

Render = Callable[[PlainModel], bytes]
_CLOSE = 0.95  # of the size allowed


class Program(NamedTuple):
    model: Model
    content: bytes
    features_kept: float = 1.0
    information_kept: float = 1.0


def pruned(model: Model, render: Render, most: int) -> Program:
    if model.settings.min_precision or model.settings.min_sensitivity:
        raise LidstoneError(
            f"A target would not hold after pruning. Leave out {setting('max_bytes')}."
        )

    def attempt(share: float) -> Program:
        statistics = model.statistics.copy()
        after, before = np.sum([f.keep_share(share) for f in statistics.families.values()], axis=0)
        small = model.replace(statistics=statistics, corrections={})
        return Program(small, render(plain(small)), *(after / (before + 1e-300)).tolist())

    best, low, high = attempt(0.0), 0.0, 1.0
    if len(best.content) > most:
        raise LidstoneError(
            f"Only words can be pruned, and without any the file takes {len(best.content):,} "
            f"bytes. Raise {setting('max_bytes')}."
        )
    while len(best.content) < _CLOSE * most and high - low > 0.01 * high and high > 1e-8:
        share = (low * high) ** 0.5 if low else high / 4
        if len((found := attempt(share)).content) <= most:
            best, low = found, share
        else:
            high = share
    return best
