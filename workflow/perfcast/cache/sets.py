"""Set-associative LRU caches with the same number of ways: one with any number of sets, or several with powers of two.

Doubling the sets splits each one, so a line is never further from the front of its set in a larger cache.
The caches that miss are thus the smallest few, and a line at the front of its set is at the front in all
larger caches, where nothing need be done.
"""

import numpy as np
from numpy import int64, uint32, uint64

from perfcast.cache.jit import inline, kernel
from perfcast.cache.vectors import CACHED_BYTES, LANES, aligned_zeros, prefetch, push_in_half, push_in_whole
from perfcast.cache.visits import Stream

_BATCH = 512


class Sets:
    def __init__(self, capacities: list[int], ways: int) -> None:
        """Capacities are in lines, rising."""
        sets = np.array(capacities) // ways
        room = 1 << (ways - 1).bit_length() if ways <= LANES else -(-ways // LANES) * LANES  # for each set
        self._shape = ways, room, int(sets[-1])
        # Each cache's first tag, and the mask that gives a line's set from its set in the largest.
        self._layout = np.column_stack([room * (np.cumsum(sets) - sets), [*(sets[:-1] - 1), -1]])
        # A tag is a line's number, which is never 0. Sets that are never used take no memory.
        self._tags = aligned_zeros(room * int(sets.sum()) + LANES, uint32)
        self._scratch = np.empty((2, _BATCH), uint32)

    def visit(self, stream: Stream, blocks: np.ndarray, lines_in_block: int) -> None:
        """Fill the stream's `missed` with the number of caches that each visit misses."""
        shift = lines_in_block.bit_length() - 1
        _visit(stream.numbers, blocks, shift, stream.missed, self._tags, self._layout, self._shape, self._scratch)


@inline
def _visit_set(tags: np.ndarray, front: int, ways: int, tag: int) -> int:
    """Returns 0 for a miss, 1 if the line was at the front already, and more for any other hit."""
    if ways <= LANES // 2:
        return push_in_half(tags, front, (1 << ways) - 1, tag, tag)
    if ways <= LANES:
        return push_in_whole(tags, front, (1 << ways) - 1, tag, tag)
    pushed = tag
    for way in range(0, ways, LANES):
        last = int64(tags[uint64(front + way + LANES - 1)])
        found = push_in_whole(tags, front + way, (1 << min(ways - way, LANES)) - 1, pushed, tag)
        if found or not last:
            return found + way * (found != 0)
        pushed = int(last)
    return 0


@kernel
def _visit(
    numbers: np.ndarray,
    blocks: np.ndarray,
    block_shift: int,
    missed: np.ndarray,
    tags: np.ndarray,
    layout: np.ndarray,
    shape: tuple[int, int, int],
    scratch: np.ndarray,
) -> None:
    (ways, room, sets), places, pending, shift = shape, scratch[0], scratch[1], uint64(block_shift & 63)
    for first in range(0, len(numbers), _BATCH):
        some, some_missed = numbers[first : first + _BATCH], missed[first:]
        count = len(some)
        for i in range(count):
            block = uint64(some[i]) >> shift
            line = uint64(some[i]) + ((blocks[block] - block) << shift)
            places[i] = line % uint64(sets) if sets & (sets - 1) else line & uint64(sets - 1)
        for i in range(count):
            pending[i], some_missed[i] = i, 0
        for cache in range(len(layout)):
            start, mask, kept = layout[cache, 0], layout[cache, 1], 0
            if (mask & (sets - 1)) * room * 4 > CACHED_BYTES // 2:
                for listed in range(count):
                    prefetch(tags, start + (places[pending[listed]] & mask) * room)
            if cache + 1 == len(layout):
                for listed in range(count):
                    i = pending[listed]
                    some_missed[i] += _visit_set(tags, start + places[i] * room, ways, int64(some[i])) == 0
                break
            for listed in range(count):
                i = pending[listed]
                found = _visit_set(tags, start + (places[i] & mask) * room, ways, int64(some[i]))
                some_missed[i] += found == 0
                pending[uint64(kept)] = i
                kept += found != 1
            count = kept
