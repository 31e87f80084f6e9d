"""Vector instructions that are more than one of the processor's."""

import numba
import numpy as np

from lidstone.kernels.arrays import LANES
from lidstone.kernels.lanes import load, logs, store


@numba.njit
def logs_in_place(values):
    for at in range(0, len(values), LANES):
        store(values, at, logs(load(values, at)))


def test_logs_are_right_to_within_rounding():
    random = np.random.default_rng(0)
    edges = [1, 0.5, 2, 0.5**0.5, 2**0.5, 1 + 2**-52, np.finfo(float).tiny, np.finfo(float).max]
    near_one = 1 + random.uniform(-1, 1, 8000) * 10 ** random.uniform(-16, 0, 8000)
    values = np.r_[
        edges, near_one, random.uniform(0.5, 2, 8000), 10 ** random.uniform(-300, 300, 8000)
    ]
    logs_in_place(found := values.copy())
    np.testing.assert_array_max_ulp(found, np.log(values), 4)
