"""Set-associative LRU caches of several sizes with the same number of ways.

Doubling the sets splits each one, so a line is never further from the front of its set in a larger cache.
The caches that miss are thus the smallest few, and a line at the front of its set is at the front in all
larger caches, where nothing need be done.
"""

import numpy as np
from numpy import uint32, uint64

from perfcast.cache.jit import HALF_LANES, inline, kernel, push_until
from perfcast.cache.numbering import FLAG_BITS

_BATCH = 1024
_TOGETHER = 4  # caches updated in one loop, so that the wait for one set's last store overlaps the others'


class Sets:
    def __init__(self, capacities: list[int], ways: int, lines_in_block: int) -> None:
        """Capacities are in lines, rising."""
        self._ways, self._block_shift = ways, uint64(lines_in_block.bit_length() - 1)
        # Each cache's first tag, and the mask that gives a line's set.
        self._layout = np.column_stack([np.cumsum([0, *capacities[:-1]]), np.array(capacities) // ways - 1])
        # A tag is a line's number, which is never 0. Sets that are never used take no memory.
        self._tags = np.zeros(sum(capacities) + HALF_LANES, uint32)
        self._scratch = np.empty((3, _BATCH), uint32)

    def touch(self, lines: np.ndarray, blocks: np.ndarray, depths: np.ndarray) -> None:
        """Fill `depths` with the number of caches that each touch misses."""
        _touch(lines, blocks, self._block_shift, depths, self._tags, self._layout, self._ways, *self._scratch)


@inline
def _touch_set(tags: np.ndarray, front: int, ways: int, tag: int) -> int:
    """Returns 0 for a miss, 1 if the line was at the front already, and more for any other hit."""
    if ways <= HALF_LANES:
        return push_until(tags, front, (1 << ways) - 1, tag, tag)
    pushed = tag
    for way in range(0, ways, HALF_LANES):
        last = np.int64(tags[uint64(front + way + HALF_LANES - 1)])
        found = push_until(tags, front + way, (1 << min(ways - way, HALF_LANES)) - 1, pushed, tag)
        if found or not last:
            return found + way * (found != 0)
        pushed = int(last)
    return 0


@kernel
def _touch_caches(
    numbers: np.ndarray,
    places: np.ndarray,
    depths: np.ndarray,
    tags: np.ndarray,
    layout: np.ndarray,
    ways: int,
    pending: np.ndarray,
) -> int:
    """Apply the pending touches to a few caches, and keep those that weren't at the front in the largest."""
    kept = 0
    for listed in range(len(pending)):
        i, missed, found = pending[listed], 0, 0
        for cache in range(len(layout)):
            found = _touch_set(
                tags, layout[cache, 0] + (places[i] & layout[cache, 1]) * ways, ways, np.int64(numbers[i])
            )
            missed += found == 0
        depths[i] += missed
        pending[uint64(kept)] = i
        kept += found != 1
    return kept


@kernel
def _touch(
    lines: np.ndarray,
    blocks: np.ndarray,
    block_shift: uint64,
    depths: np.ndarray,
    tags: np.ndarray,
    layout: np.ndarray,
    ways: int,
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
        for cache in range(0, len(layout), _TOGETHER):
            batch_layout = layout[cache : cache + _TOGETHER]
            count = _touch_caches(numbers, places, depths[first:], tags, batch_layout, ways, pending[:count])
