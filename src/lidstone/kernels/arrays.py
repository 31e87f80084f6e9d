"""Array types. In a kernel's signature they fix the one layout that it is compiled for."""

import math
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# C-contiguous and read-only, unless wrapped in Out. The digit is the number of dimensions.
Floats: TypeAlias = Annotated[Array, "float64", 1]
Floats2: TypeAlias = Annotated[Array, "float64", 2]
Floats3: TypeAlias = Annotated[Array, "float64", 3]
Singles2: TypeAlias = Annotated[Array, "float32", 2]
Singles3: TypeAlias = Annotated[Array, "float32", 3]
Ints: TypeAlias = Annotated[Array, "int32", 1]
Ints2: TypeAlias = Annotated[Array, "int32", 2]
Longs: TypeAlias = Annotated[Array, "int64", 1]
Longs2: TypeAlias = Annotated[Array, "int64", 2]
Shorts: TypeAlias = Annotated[Array, "uint16", 1]
Keys: TypeAlias = Annotated[Array, "uint64", 1]
Keys2: TypeAlias = Annotated[Array, "uint64", 2]
Bytes: TypeAlias = Annotated[Array, "uint8", 1]
Bytes2: TypeAlias = Annotated[Array, "uint8", 2]

T = TypeVar("T")
Out: TypeAlias = Annotated[T, "out"]

LANES = 8
ROUNDING = 1e-9  # a count that subtraction brings this close to zero, relatively, is zero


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
