"""Turn the depths of visits into the misses of accesses."""

import numpy as np
from numpy import uint32, uint64

from perfcast.cache.vectors import lowest_bit, mask_equal
from perfcast.system.jit import kernel

_CHUNK = 2048  # depths that stay in the host's first-level cache from one limit to the next


@kernel
def join(accesses: np.ndarray, depths: np.ndarray) -> None:
    """Leave each access's greatest depth on its last visit, and 0 on the others."""
    pairs = len(depths) - 1
    for first in range(0, pairs, 64):
        mask = mask_equal(accesses, first, first + 1)
        while mask and first + lowest_bit(mask) < pairs:
            i = uint64(first + lowest_bit(mask))
            depths[i + uint64(1)], depths[i] = max(depths[i], depths[i + uint64(1)]), 0
            mask &= mask - uint64(1)


@kernel
def count_misses(
    accesses: np.ndarray, depths: np.ndarray, ends: np.ndarray, limits: np.ndarray, misses: np.ndarray
) -> None:
    """Add to misses[window, j] the accesses with a visit at least limits[j] deep. Limits rise."""
    join(accesses, depths)
    start = 0
    for window in range(len(ends)):
        for first in range(start, ends[window], _CHUNK):
            deep = depths[first : min(first + _CHUNK, ends[window])]
            for j in range(len(limits)):
                limit, count = limits[j], uint32(0)
                for i in range(len(deep)):
                    count = uint32(count + (deep[i] >= limit))
                if count == 0:
                    break
                misses[window, j] += count
        start = ends[window]
