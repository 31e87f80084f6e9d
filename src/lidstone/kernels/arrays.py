"""Array types. In a kernel's signature they fix the one layout that it is compiled for."""

import math
from typing import Annotated, Any, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

# C-contiguous and read-only, unless wrapped in Out. The digit is the number of dimensions.
type Floats = Annotated[Array, "float64", 1]
type Floats2 = Annotated[Array, "float64", 2]
type Floats3 = Annotated[Array, "float64", 3]
type Singles2 = Annotated[Array, "float32", 2]
type Singles3 = Annotated[Array, "float32", 3]
type Ints = Annotated[Array, "int32", 1]
type Ints2 = Annotated[Array, "int32", 2]
type Longs = Annotated[Array, "int64", 1]
type Longs2 = Annotated[Array, "int64", 2]
type Shorts = Annotated[Array, "uint16", 1]
type Keys = Annotated[Array, "uint64", 1]
type Keys2 = Annotated[Array, "uint64", 2]
type Bytes = Annotated[Array, "uint8", 1]
type Bytes2 = Annotated[Array, "uint8", 2]

type Out[T] = T

# A scalar's type, or an array's dtype and dimensions, and whether it is written.
type Layout = type | tuple[str, int, bool]

LANES = 8
ROUNDING = 1e-9  # a count that subtraction brings this close to zero, relatively, is zero


def layout_of(annotation: Any) -> Layout:
    if isinstance(annotation, type):
        return annotation
    written = get_origin(annotation) is Out
    dtype, dimensions = (get_args(annotation)[0] if written else annotation).__value__.__metadata__
    return dtype, dimensions, written


def grown(array: Array, size: int) -> Array:
    """The array, or a zero-padded copy with room for `size` rows. Growth is amortised."""
    if size <= len(array):
        return array
    larger = np.zeros((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def with_slack(*shape: int) -> tuple[Floats, Array]:
    """A zeroed table and its flat form, long enough for a whole vector to be read at any cell."""
    size = math.prod(shape)
    flat = np.zeros(size + 2 * LANES)
    flat = flat[-flat.ctypes.data // 8 % LANES :][: size + LANES]  # starts on a cache line
    return flat, flat[:size].reshape(shape)


def padded(table: Array) -> Floats:
    """A flat copy of the table with the slack of `with_slack`."""
    flat, view = with_slack(*table.shape)
    view[...] = table
    return flat


def offsets_of(sizes: Array) -> Longs:
    """Where each of several runs starts when they are laid end to end, and where the last ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def owners_of(offsets: Array) -> Ints:
    """For runs laid end to end, the run that each element belongs to."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))
