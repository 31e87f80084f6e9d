"""What is left of a count that is subtracted away."""

from typing import Any

import numpy as np

from lidstone.kernels.compiler import helper


def residue(counts: Any) -> Any:
    """The most that rounding may leave of a count when all of it is subtracted.

    A small count may once have been a large one, whose rounding it still carries.
    """
    return np.maximum(1e-12 * counts, 1e-5 * np.minimum(counts, 1.0))


inlined_residue = helper(residue)  # the same, for kernels
