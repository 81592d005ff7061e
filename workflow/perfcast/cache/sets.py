"""Set-associative LRU caches with the same number of ways: one with any number of sets, or several with powers of two.

A clock ticks once for each visit, and each line remembers the stamp of its latest visit. A set is the stamps of its
lines, latest first, so a line is in it exactly if its stamp is no earlier than the set's last.
"""

import numpy as np
from numpy import int64, uint32, uint64

from perfcast.cache.arrays import aligned_zeros, grown
from perfcast.cache.stack import COLD, restamp
from perfcast.cache.vectors import CACHED_BYTES, LANES, prefetch, promoter
from perfcast.cache.visits import Stream
from perfcast.system.jit import inline, kernel, signed

_BATCH = 512
_LAST_TICK = 2**32 - 2
_CLOCK, _WINDOW_START = range(2)
_promote_in_quarter, _promote_in_half, _promote_in_whole = (promoter(LANES // parts) for parts in (4, 2, 1))


class Sets:
    def __init__(self, capacities: list[int], ways: int) -> None:
        """Capacities are in lines, rising."""
        sets = np.array(capacities) // ways
        room = max(1 << (ways - 1).bit_length(), LANES // 4) if ways <= LANES else -(-ways // LANES) * LANES
        self._shape = ways, room, int(sets[-1])
        # Where each cache starts, and the mask that gives a line's set from its set in the largest.
        self._layout = np.column_stack([room * (np.cumsum(sets) - sets), [*(sets[:-1] - 1), -1]])
        self._sets = aligned_zeros(room * int(sets.sum()), uint32)  # those that are never used take no memory
        self._stamps, self._state = np.zeros(0, uint32), np.array([1, 0], int64)
        self._scratch = np.empty((2, _BATCH), uint32)

    def visit(self, stream: Stream, bound: int, blocks: np.ndarray) -> np.ndarray:
        """Fill the stream's `missed` with how many caches each visit misses, or COLD. The rest is as in Stack.visit.

        `blocks` are those of the numbering.
        """
        self._stamps = grown(self._stamps, bound)
        if self._state[_CLOCK] + len(stream.numbers) > _LAST_TICK:
            self._renumber()
        fresh, block_shift = np.empty(len(stream.ends), int64), (bound // len(blocks)).bit_length() - 1
        visits = stream.numbers, stream.ranks, stream.ends, stream.missed, fresh
        _visit(
            *visits,
            blocks,
            block_shift,
            self._state,
            self._stamps,
            self._sets,
            self._layout,
            self._shape,
            self._scratch,
        )
        return fresh

    def order_of_lines(self) -> np.ndarray:
        """For each line's number, its place from 1 in the order of their latest visits, or 0."""
        self._renumber()
        return self._stamps

    def _renumber(self) -> None:
        live = np.sort(self._stamps[self._stamps != 0])
        for stamps in (self._stamps, self._sets):
            used = np.flatnonzero(stamps)
            stamps[used] = np.searchsorted(live, stamps[used], "right")
        self._state[:] = len(live) + 1, np.searchsorted(live, self._state[_WINDOW_START], "right")


@inline
def _promote(sets: np.ndarray, front: int, room: int, old: int, new: int) -> None:
    """What a set has room for beyond its ways holds the lines that it evicted last."""
    if room == LANES // 2:
        _promote_in_half(sets, front, old, new, new)
    elif room == LANES:
        _promote_in_whole(sets, front, old, new, new)
    elif room == LANES // 4:
        _promote_in_quarter(sets, front, old, new, new)
    else:
        before = new
        for first in range(front, front + room, LANES):
            last = signed(sets[uint64(first + LANES - 1)])
            _promote_in_whole(sets, first, old, new, before)
            if last <= old:
                break
            before = last


@inline
def _visit_cache(
    old: np.ndarray,
    ranks: np.ndarray,
    clock: int,
    places: np.ndarray,
    sets: np.ndarray,
    mask: int,
    shape: tuple[int, int, int],
    missed: np.ndarray,
) -> None:
    ways, room, most_sets = shape
    if (mask & (most_sets - 1)) * room * 4 > CACHED_BYTES // 4:
        for i in range(len(old)):
            prefetch(sets, (places[i] & mask) * room)
    for i in range(len(old)):
        front, stamp = (places[i] & mask) * room, signed(old[i])
        missed[i] += stamp < sets[uint64(front + ways - 1)]
        _promote(sets, front, room, stamp, clock + ranks[i])


@kernel
def _visit(
    numbers: np.ndarray,
    ranks: np.ndarray,
    ends: np.ndarray,
    missed: np.ndarray,
    fresh: np.ndarray,
    blocks: np.ndarray,
    block_shift: int,
    state: np.ndarray,
    stamps: np.ndarray,
    sets: np.ndarray,
    layout: np.ndarray,
    shape: tuple[int, int, int],
    scratch: np.ndarray,
) -> None:
    clock, start, places, most_sets, shift = state[_CLOCK], 0, scratch[0], uint64(shape[2]), uint64(block_shift & 63)
    for window in range(len(ends)):
        if window:
            state[_WINDOW_START] = clock + start - 1
        fresh[window] = 0
        for first in range(start, ends[window], _BATCH):
            stop = min(first + _BATCH, ends[window])
            some, some_ranks, some_missed, old = (
                numbers[first:stop],
                ranks[first:],
                missed[first:],
                scratch[1, : stop - first],
            )
            fresh[window] += restamp(some, some_ranks, clock, state[_WINDOW_START], stamps, old)
            for i in range(len(some)):
                block = uint64(some[i]) >> shift
                line = uint64(some[i]) + ((blocks[block] - block) << shift)
                places[i] = line % most_sets if most_sets & (most_sets - uint64(1)) else line & (most_sets - uint64(1))
                some_missed[i] = 0
            for cache in range(len(layout)):
                _visit_cache(
                    old, some_ranks, clock, places, sets[layout[cache, 0] :], layout[cache, 1], shape, some_missed
                )
            for i in range(len(some)):
                some_missed[i] |= 0 if old[i] else COLD
        start = ends[window]
    state[_CLOCK] = clock + start
