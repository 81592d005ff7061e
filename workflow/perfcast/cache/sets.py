"""Set-associative LRU caches of several sizes with the same number of ways.

Doubling the sets splits each one, so a line is never further from the front of its set in a larger cache.
The caches that miss are thus the smallest few, and a line at the front of its set is at the front in all
larger caches, where nothing need be done.
"""

import numpy as np
from numpy import uint32, uint64

from perfcast.cache.jit import kernel
from perfcast.cache.numbering import FLAG_BITS

_BATCH = 2048


class Sets:
    def __init__(self, capacities: list[int], ways: int, lines_in_block: int) -> None:
        """Capacities are in lines, rising."""
        self._ways, self._block_shift = uint64(ways), uint64(lines_in_block.bit_length() - 1)
        self._starts = np.cumsum([0, *capacities])
        # A tag is a line's number, which is never 0. Sets that are never used take no memory.
        self._tags = np.zeros(self._starts[-1], uint32)
        self._scratch = np.empty((3, _BATCH), uint32)

    def touch(self, lines: np.ndarray, blocks: np.ndarray, depths: np.ndarray) -> None:
        """Fill `depths` with the number of caches that each touch misses."""
        _touch(lines, blocks, self._block_shift, depths, self._tags, self._starts, self._ways, *self._scratch)


@kernel
def _touch_cache(
    numbers: np.ndarray, places: np.ndarray, depths: np.ndarray, tags: np.ndarray, ways: uint64, pending: np.ndarray
) -> int:
    """Apply the pending touches to one cache, and keep those that were not at the front of their set."""
    mask, kept = uint64(len(tags)) // ways - uint64(1), uint64(0)
    for i in pending:
        front, tag = (places[i] & mask) * ways, numbers[i]
        if tags[front] == tag:
            continue
        moved = tag
        for way in range(front, front + ways):
            moved, tags[way] = tags[way], moved
            if moved == tag or moved == 0:
                break
        depths[i] += moved != tag
        pending[kept] = i
        kept += uint64(1)
    return int(np.int64(kept))


@kernel
def _touch(
    lines: np.ndarray,
    blocks: np.ndarray,
    block_shift: uint64,
    depths: np.ndarray,
    tags: np.ndarray,
    starts: np.ndarray,
    ways: uint64,
    numbers: np.ndarray,
    places: np.ndarray,
    pending: np.ndarray,
) -> None:
    for first in range(0, len(lines), _BATCH):
        count = min(_BATCH, len(lines) - first)
        for i in range(count):
            number = uint64(lines[first + i] >> FLAG_BITS)
            block = number >> block_shift
            # The set comes from the line's address, of which the low 32 bits are enough.
            numbers[i], places[i] = number, number + ((blocks[block] - block) << block_shift)
            pending[i], depths[first + i] = i, 0
        for cache in range(len(starts) - 1):
            own = tags[starts[cache] : starts[cache + 1]]
            count = _touch_cache(numbers, places, depths[first:], own, ways, pending[:count])
