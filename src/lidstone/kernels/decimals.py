"""Gives a number that has passed through float32 its decimal value back: 0.1, not 0.10000000149."""

import numpy as np

from lidstone.kernels.arrays import Floats, Floats2, Out
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.lanes import bits_of


def as_decimals(values: Floats2) -> Floats2:
    """The values, or a copy in which each such number is rounded to float32's seven digits."""
    if _any_single(values.reshape(-1)):
        _round(np.reshape(values := values.copy(), -1))
    return values


@helper
def _is_single(x: float) -> bool:
    """Whether it is a fraction that fits in a float32. NaN is not."""
    return bool((bits_of(x) << np.uint64(35) == 0) & (x > np.floor(x)))


@kernel
def _any_single(values: Floats) -> bool:
    found = False
    for i in range(len(values)):
        found |= _is_single(values[i])
    return found


@kernel
def _round(values: Out[Floats]) -> None:
    for i, x in enumerate(values):
        if _is_single(x) and abs(x) > 1e-15:  # smaller ones need a power of ten that is inexact
            scale = 1.0
            while abs(x) * scale < 1e6:
                scale *= 10
            rounded = np.rint(x * scale) / scale
            if np.float32(rounded) == np.float32(x):
                values[i] = rounded
