"""The LRU stack: for each visit, how many other lines were touched since its line last was.

A fully associative cache of c lines misses exactly when that depth is at least c, so one pass serves every size. As in
Bennett and Kruskal (1975), no list is kept. A clock ticks once for each visit, and each line remembers the stamp of its
latest visit. The stamp that a visit replaces is then dead. A visit's depth is the number of ticks between its line's
old stamp and now, less the dead stamps among them.

Dead stamps are bits in a bitmap, and a short batch of visits at a time is ranked in it:

- Most old stamps are near, within the bitmap's last few dozen words. `_near` takes a run of visits at a time. It counts
  the stamps that were dead before the run, and compares all pairs for those that die within it. No step waits for the
  one before, as updating counts one by one would.
- `_far` ranks the others under a 16-way tree of prefix counts, which a word joins once it is no longer near.

When the clock runs out, live stamps are renumbered from the start. Memory thus follows the footprint.
"""

import numpy as np
from numpy import int16, int64, uint32, uint64

from perfcast.cache.arrays import aligned_zeros, grown
from perfcast.cache.vectors import (
    CACHED_BYTES,
    LANES,
    MARKED,
    RUN,
    WORD,
    add_after,
    count_greater_before,
    list_marked,
    mask_below,
    popcount,
    prefetch,
)
from perfcast.cache.visits import Stream
from perfcast.system.jit import inline, kernel, signed

COLD = 2**32 - 1  # the depth of a line's first visit

_BATCH = 1024
_NEAR_TICKS = 2048  # before a batch
_NEAR_ROOM = _NEAR_TICKS + _BATCH + 3 * WORD
_FIRST_STAMP = _NEAR_TICKS + WORD  # so that 0, the stamp of a line never visited, is always far
_TICKS_PER_LINE = 16  # so that renumbering costs a sixteenth of a step for each visit
_MIN_TICKS, _MAX_TICKS = WORD * LANES**4, 2**31
_CLOCK, _FOOTPRINT, _WINDOW_START, _WORDS_IN_TREE = range(4)
_NO_LINES = np.zeros(0, uint32)


class Stack:
    def __init__(self, order_of_lines: np.ndarray = _NO_LINES) -> None:
        """It may start with lines on it: for each number, the line's place from 1 at the bottom, or 0."""
        footprint = np.count_nonzero(order_of_lines)
        self._state = np.array([_FIRST_STAMP + footprint, footprint, _FIRST_STAMP - 1, 0], int64)
        self._stamps = np.where(order_of_lines, order_of_lines + (_FIRST_STAMP - 1), 0)
        words = _words_for(len(order_of_lines), 0)
        self._dead, self._tree = np.zeros(words, uint64), _empty_tree(words)
        self._scratch = (
            aligned_zeros(4 * _NEAR_ROOM, int16).reshape(4, -1),
            aligned_zeros(2 * _NEAR_ROOM, np.int8).reshape(2, -1),
        )

    def visit(self, stream: Stream, bound: int) -> np.ndarray:
        """Fill the stream's depths, and return how many lines are new to each window.

        Lines' numbers are below `bound`. The stream's parts are windows, and the first continues the previous
        call's last. A depth below the thinning's stretch may be wrong, but stays below it.
        """
        self._stamps = grown(self._stamps, bound)
        if self._state[_CLOCK] + len(stream.numbers) + _NEAR_ROOM > WORD * len(self._dead):
            self._renumber(bound, len(stream.numbers))
        fresh = np.empty(len(stream.ends), int64)
        _visit(
            stream.numbers,
            stream.ranks,
            stream.ends,
            stream.depths,
            fresh,
            self._state,
            self._stamps,
            self._dead,
            *self._tree,
            *self._scratch,
        )
        return fresh

    def _renumber(self, bound: int, visits: int) -> None:
        _rank_stamps(self._stamps[:bound], self._dead, np.empty(len(self._dead), uint32), self._state)
        words = _words_for(bound, visits)
        if words > len(self._dead):
            self._dead, self._tree = np.zeros(words, uint64), _empty_tree(words)
        else:
            self._dead[:] = self._tree[0][:] = 0


def _words_for(bound: int, visits: int) -> int:
    ticks = max(bound * _TICKS_PER_LINE, 2 * (bound + visits + _NEAR_ROOM), _MIN_TICKS - 1)
    return min(1 << ticks.bit_length(), _MAX_TICKS) // WORD


def _empty_tree(words: int) -> tuple[np.ndarray, np.ndarray]:
    """All levels in one array, and where each starts.

    An entry counts the dead stamps under the earlier entries of its group of LANES.
    """
    starts = [0]
    while words > 1:
        words = -(-words // LANES)
        starts.append(starts[-1] + words * LANES)
    return aligned_zeros(starts[-1], np.int32), np.array(starts[:-1])


@inline
def _dead_through(dead: np.ndarray, stamp: int) -> int:
    """Dead stamps up to this one, within its word."""
    return popcount(dead[uint64(stamp >> 6)] << uint64(63 - (stamp & 63)))


@inline
def _renumbered(dead: np.ndarray, dead_before: np.ndarray, stamp: int) -> int:
    return stamp - dead_before[uint64(stamp >> 6)] - _dead_through(dead, stamp)


@kernel
def _rank_stamps(stamps: np.ndarray, dead: np.ndarray, dead_before: np.ndarray, state: np.ndarray) -> None:
    total = 0
    for word in range(len(dead)):
        dead_before[word], total = total, total + popcount(dead[word])
    for i in range(len(stamps)):
        if stamps[i] != 0:
            stamps[i] = _renumbered(dead, dead_before, signed(stamps[i]))
    state[_WINDOW_START] = _renumbered(dead, dead_before, state[_WINDOW_START])
    state[_CLOCK], state[_WORDS_IN_TREE] = _FIRST_STAMP + state[_FOOTPRINT], 0


@inline
def restamp(
    numbers: np.ndarray, ranks: np.ndarray, clock: int, window_start: int, stamps: np.ndarray, old: np.ndarray
) -> int:
    """Give each visit's line its new stamp, and fill `old`. Returns how many lines are new to the window."""
    if stamps.nbytes > CACHED_BYTES:
        for i in range(len(numbers)):
            prefetch(stamps, signed(numbers[i]))
    for i in range(len(numbers)):
        number, stamp = numbers[i], clock + ranks[i]
        old[i], stamps[number] = stamps[number], stamp
    fresh = uint32(0)
    for i in range(len(numbers)):
        fresh = uint32(fresh + uint32(old[i] <= uint32(window_start)))
    return signed(fresh)


@inline
def _far(
    depths: np.ndarray, far: np.ndarray, footprint: int, dead: np.ndarray, tree: np.ndarray, levels: np.ndarray
) -> int:
    """Replace the listed visits' old stamps by depths. Returns the footprint after them."""
    if dead.nbytes > CACHED_BYTES // 4:
        for listed in range(len(far)):
            prefetch(dead, signed(depths[uint64(far[listed])] >> 6))
            prefetch(tree, signed(depths[uint64(far[listed])] >> 6))
    low = signed(0), levels[1], levels[2], levels[3]
    for listed in range(len(far)):
        i = uint64(far[listed])
        stamp = signed(depths[i])
        if stamp == 0:
            footprint += 1
            depths[i] = COLD
            continue
        word, dead_before = stamp >> 6, _dead_through(dead, stamp)
        dead[uint64(word)] |= uint64(1) << uint64(stamp & 63)
        for start in low:  # a tuple, so that this is unrolled and the starts stay in registers
            dead_before += tree[uint64(start + word)]
            add_after(tree, start + word, 1)
            word >>= 4
        for level in range(len(low), len(levels)):
            dead_before += tree[uint64(levels[level] + word)]
            add_after(tree, levels[level] + word, 1)
            word >>= 4
        depths[i] = footprint - (stamp + 1 - _FIRST_STAMP - dead_before)
    return footprint


@inline
def _near(
    depths: np.ndarray, stamps: np.ndarray, now: int, dead: np.ndarray, marks: np.ndarray, scratch: np.ndarray
) -> None:
    """Set the depths of visits whose old stamps are near.

    `stamps` and `now` count ticks from the start of `dead`. Far stamps are 0, and that word of `dead` is left alone.
    """
    dead_after, within = scratch[2], scratch[3]
    for first in range(0, len(depths), RUN):
        total = 0
        for word in range((now + min(first + RUN, len(depths))) >> 6, 0, -1):
            dead[uint64(word)] |= mask_below(marks, word * WORD, 0)
            total += popcount(dead[uint64(word)])
            dead_after[uint64(word)] = total
        count_greater_before(stamps, first, within)
        run, run_stamps = depths[first : first + RUN], stamps[first : first + RUN]
        for i in range(len(run)):
            stamp = signed(np.uint16(run_stamps[i]))
            within[i] += dead_after[uint64(stamp >> 6)] - _dead_through(dead, stamp)
            marks[uint64(stamp)] = MARKED
        tick = int16(now + first - 1)
        for i in range(len(run)):
            depth, far_depth = uint32(int16(int16(tick - run_stamps[i]) - within[i])), run[i]
            run[i], tick = depth if run_stamps[i] else far_depth, int16(tick + 1)
    for word in range((now + len(depths)) >> 6, 0, -1):
        dead[uint64(word)] |= mask_below(marks, word * WORD, 0)
    for i in range(len(marks)):
        marks[i] = 0


@kernel
def _visit(
    numbers: np.ndarray,
    ranks: np.ndarray,
    ends: np.ndarray,
    depths: np.ndarray,
    fresh: np.ndarray,
    state: np.ndarray,
    stamps: np.ndarray,
    dead: np.ndarray,
    tree: np.ndarray,
    levels: np.ndarray,
    scratch: np.ndarray,
    marks: np.ndarray,
) -> None:
    clock, start, far, near_stamps = state[_CLOCK], 0, scratch[0], scratch[1]
    for window in range(len(ends)):
        if window:
            state[_WINDOW_START] = clock + start - 1
        fresh[window] = 0
        for first in range(start, ends[window], _BATCH):
            stop = min(first + _BATCH, ends[window])
            old, is_far = depths[first:stop], marks[1]
            fresh[window] += restamp(numbers[first:stop], ranks[first:], clock, state[_WINDOW_START], stamps, old)
            near_word = (clock + first - _NEAR_TICKS) >> 6
            near_start = uint32(near_word * WORD)
            for i in range(len(old)):
                is_far[i] = MARKED if old[i] < near_start else 0
                near_stamps[i] = 0 if old[i] < near_start else uint32(old[i] - near_start + WORD)
            for word in range(state[_WORDS_IN_TREE], near_word):
                for level in range(len(levels)):
                    add_after(tree, levels[level] + (word >> 4 * level), popcount(dead[uint64(word)]))
            state[_WORDS_IN_TREE] = near_word
            listed = list_marked(is_far, len(old), far)
            state[_FOOTPRINT] = _far(old, far[:listed], state[_FOOTPRINT], dead, tree, levels)
            if listed < len(old):
                _near(
                    old,
                    near_stamps,
                    clock + first - signed(near_start) + WORD,
                    dead[near_word - 1 :],
                    marks[0],
                    scratch,
                )
        start = ends[window]
    state[_CLOCK] = clock + start
