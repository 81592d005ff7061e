"""Miss-ratio curves from counts of depths, which are kept in bins of 8 to a doubling."""

import numpy as np
from numpy import uint64

from perfcast.cache.levels import Level
from perfcast.cache.vectors import bit_length
from perfcast.system.jit import inline

# The least depth in each bin. The last bin holds only COLD, since no stack is nearly as deep.
_FLOORS = np.array([*range(8), *(eighths << shift for shift in range(29) for eighths in range(8, 16))])
BINS = len(_FLOORS)


@inline
def bin_of(depth: int) -> int:
    shift = max(bit_length(uint64(depth)) - 4, 0)
    return 8 * shift + (depth >> shift)


def smallest_size(lines: int) -> int:
    """The lines at which the curves start for a first level of this many."""
    return int(_FLOORS[lines >= _FLOORS][-1])


def curves_of(depths: np.ndarray, data_level: Level | None) -> tuple[np.ndarray, np.ndarray]:
    """From counts by [function, bin], the misses by [function, size], and the sizes in bytes."""
    if data_level is None:
        return depths[:, :0], _FLOORS[:0]
    first = int(np.searchsorted(_FLOORS, smallest_size(data_level.lines)))
    last = max([first, *(np.flatnonzero(depths[:, :-1].any(axis=0)) + 1)])
    counts = np.column_stack([depths[:, first:last], depths[:, -1]])
    return counts[:, ::-1].cumsum(axis=1)[:, ::-1], _FLOORS[first : last + 1] * data_level.line_bytes
