"""The LRU stack: for each touch, how many other lines were touched since its line last was.

A fully associative cache of c lines misses exactly when that depth is at least c, so one pass serves every
size. As in Bennett and Kruskal (1975), no list is kept. Touches are numbered by a clock, each line
remembers the stamp of its latest touch, and such a stamp is live. A touch's depth is the number of live
stamps after its line's.

A short batch at a time goes through loops that have no unpredictable branch:

- `_stamp` swaps each line's stamp for a new one.
- Most old stamps are near: within a 64-bit word that slides along the clock. `_retire` marks them in that
  word, and `_near` gets their depths from its population counts.
- `_far` ranks the other stamps in a bitmap of live ones, under a 16-way tree of prefix counts. A stamp is
  marked by `_retire` only while it is near, so all that it marks ahead of a far touch's old stamp
  was retired before that touch, and running it first changes no depth.

When the clock runs out, live stamps are renumbered from 1. Memory thus follows the footprint.
"""

import numpy as np
from numpy import uint32, uint64

from perfcast.cache.jit import CACHED_BYTES, DROP, LANES, add_after, compact, inline, kernel, popcount, prefetch
from perfcast.cache.numbering import FLAG_BITS

COLD = 2**32 - 1  # the depth of a line's first touch

_BATCH = 1024
_BATCH_TICKS = _BATCH + 64  # an idle word precedes each batch, so that near stamps are in the batch itself
_GROUP = 16  # ticks by which the word of retired stamps slides at a time
_TICKS_PER_LINE = 16  # so that renumbering costs a sixteenth of a step for each touch
_MIN_TICKS, _MAX_TICKS = 64 * LANES**4, 2**31
_CLOCK, _FOOTPRINT, _WINDOW_START, _WINDOW, _DONE = range(5)


class Stack:
    def __init__(self) -> None:
        self._state = np.zeros(5, np.int64)
        self._stamps = np.zeros(0, uint32)
        self._live, self._live_before = np.zeros(1, uint64), np.zeros(1, uint32)
        self._scratch = np.empty(_BATCH + 64, uint64), np.empty(_BATCH, uint32)
        self._renumber(0)

    def touch(self, lines: np.ndarray, ends: np.ndarray, numbers: int, depths: np.ndarray) -> np.ndarray:
        """Fill `depths`, and return how many lines are new to each window.

        Lines' numbers are below `numbers`. `ends` says where each window's touches end, and the first
        window continues the previous call's last.
        """
        if numbers > len(self._stamps):
            stamps = np.zeros(numbers + numbers // 2, uint32)
            np.copyto(stamps[: len(self._stamps)], self._stamps, where=self._stamps != 0)  # zeros stay unmapped
            self._stamps = stamps
        state, fresh = self._state, np.zeros(len(ends), np.int64)
        state[_WINDOW] = state[_DONE] = 0
        while not _touch(lines, ends, depths, fresh, state, self._stamps, self._live, *self._tree, *self._scratch):
            self._renumber(numbers)
        return fresh

    def _renumber(self, numbers: int) -> None:
        _rank_stamps(self._stamps[:numbers], self._live, self._live_before, self._state)
        words = min(max(1 << (numbers * _TICKS_PER_LINE).bit_length(), _MIN_TICKS), _MAX_TICKS) // 64
        if words > len(self._live):
            self._live, self._tree = np.zeros(words, uint64), _empty_tree(words)
            self._live_before = np.empty(words, uint32)
        self._live[:] = self._tree[0][:] = 0
        _restart_clock(self._state, self._live, *self._tree)


def _empty_tree(words: int) -> tuple[np.ndarray, np.ndarray]:
    """All levels in one array, and where each starts.

    An entry counts the live stamps under the earlier entries of its group of LANES.
    """
    starts = [0]
    while words > 1:
        words = -(-words // LANES)
        starts.append(starts[-1] + words * LANES)
    spare = np.zeros(starts[-1] + LANES, np.int32)
    return spare[-spare.ctypes.data // 4 % LANES :], np.array(starts[:-1])  # a group to a line of the host's cache


@inline
def _enter(live: np.ndarray, tree: np.ndarray, levels: np.ndarray, word: int, bits: uint64) -> None:
    """Make these stamps of an empty word live."""
    live[uint64(word)] = bits
    for level in range(len(levels)):
        add_after(tree, levels[level] + word, popcount(bits))
        word >>= 4


@inline
def _beyond(ticks: int) -> uint64:
    """The bits of a word that follow its first `ticks`."""
    return uint64(0) if ticks >= 64 else uint64(2**64 - 1) >> uint64(ticks)


@kernel
def _restart_clock(state: np.ndarray, live: np.ndarray, tree: np.ndarray, levels: np.ndarray) -> None:
    """Make stamps 1 to the footprint live. Stamp 0 is that of a line never touched."""
    ticks = state[_FOOTPRINT] + 1
    for first in range(0, ticks, 64):
        _enter(live, tree, levels, first >> 6, ~_beyond(ticks - first) & _beyond(np.int64(first == 0)))
    state[_CLOCK] = (ticks + 63) // 64 * 64


@inline
def _live_through(live: np.ndarray, stamp: int) -> int:
    """Live stamps up to this one within its word, whose highest bit is the earliest."""
    return popcount(live[uint64(stamp >> 6)] >> uint64(63 - (stamp & 63)))


@kernel
def _rank(live: np.ndarray, live_before: np.ndarray, stamp: int) -> int:
    return live_before[uint64(stamp >> 6)] + _live_through(live, np.int64(stamp))


@kernel
def _rank_stamps(stamps: np.ndarray, live: np.ndarray, live_before: np.ndarray, state: np.ndarray) -> None:
    total = 0
    for word in range(len(live)):
        live_before[word], total = total, total + popcount(live[word])
    for i in range(len(stamps)):
        if stamps[i] != 0:
            stamps[i] = _rank(live, live_before, stamps[i])
    state[_WINDOW_START] = _rank(live, live_before, state[_WINDOW_START])


@kernel
def _stamp(lines: np.ndarray, clock: int, stamps: np.ndarray, old: np.ndarray) -> None:
    if stamps.nbytes > CACHED_BYTES:
        for i in range(len(lines)):
            prefetch(stamps, np.int64(lines[i] >> FLAG_BITS))
    for i in range(len(lines)):
        line = uint32(lines[i] >> FLAG_BITS)
        old[i], stamps[line] = stamps[line], clock + i


@kernel
def _retire(old: np.ndarray, clock: int, retired: np.ndarray) -> None:
    """Set bit a of retired[i] if touches up to i replaced the stamp a ticks before the end of i's group."""
    now = uint32(clock)  # counted in 32 bits, which doubles the lanes of a vector
    for i in range(len(old)):
        age = uint32(uint32(now | (_GROUP - 1)) - old[i])
        retired[i] = uint64(1) << uint64(age & 63) if age < 64 else uint64(0)
        now = uint32(now + 1)
    retired[len(old) :] = 0
    word = uint64(0)
    for first in range(0, len(retired), _GROUP):
        for offset in range(_GROUP):  # a constant count, so that it is unrolled
            word |= retired[uint64(first + offset)]
            retired[uint64(first + offset)] = word
        word <<= uint64(_GROUP)


@kernel
def _near(depths: np.ndarray, clock: int, retired: np.ndarray, far: np.ndarray) -> int:
    """Replace near stamps in `depths` by depths, list the other touches in `far`, and say how many they are."""
    now = uint32(clock)
    for i in range(len(depths)):
        age = uint32(uint32(now | (_GROUP - 1)) - depths[i])
        # The line's own old stamp is among the retired ones that are counted.
        depth = uint32(now - depths[i] - popcount(retired[i] << ((uint64(63) - uint64(age)) & uint64(63))))
        far[i] = DROP if age < 64 else uint32(now - clock)
        depths[i] = depth if age < 64 else depths[i]
        now = uint32(now + 1)
    return compact(far[: len(depths)])


@kernel
def _publish(
    retired: np.ndarray, ticks: int, clock: int, live: np.ndarray, tree: np.ndarray, levels: np.ndarray
) -> None:
    """Enter a batch's live stamps in the bitmap and the tree."""
    for first in range(0, ticks, 64):
        dead = _beyond(ticks - first)
        for later in range(0, 64, _GROUP):
            dead |= retired[uint64(first + 63 + later)] >> uint64(later)
        _enter(live, tree, levels, (clock + first) >> 6, ~dead)


@kernel
def _far(
    depths: np.ndarray, state: np.ndarray, far: np.ndarray, live: np.ndarray, tree: np.ndarray, levels: np.ndarray
) -> int:
    """Replace the listed touches' old stamps by depths. Returns how many are new to the window."""
    footprint, window_start, fresh = state[_FOOTPRINT], state[_WINDOW_START], 0
    if live.nbytes > CACHED_BYTES // 8:
        for listed in range(len(far)):
            prefetch(live, np.int64(depths[far[listed]] >> 6))
            prefetch(tree, np.int64(depths[far[listed]] >> 6))
    low = np.int64(0), levels[1], levels[2], levels[3]
    for listed in range(len(far)):
        i = far[listed]
        stamp = np.int64(depths[i])
        fresh += stamp <= window_start
        if stamp == 0:
            footprint += 1
            depths[i] = COLD
            continue
        word, rank = stamp >> 6, _live_through(live, stamp)
        live[uint64(word)] ^= uint64(1) << uint64(63 - (stamp & 63))
        for start in low:  # a tuple, so that this is unrolled and the starts stay in registers
            rank += tree[uint64(start + word)]
            add_after(tree, start + word, -1)
            word >>= 4
        for level in range(len(low), len(levels)):
            rank += tree[uint64(levels[level] + word)]
            add_after(tree, levels[level] + word, -1)
            word >>= 4
        depths[i] = footprint - rank
    state[_FOOTPRINT] = footprint
    return fresh


@kernel
def _touch(
    lines: np.ndarray,
    ends: np.ndarray,
    depths: np.ndarray,
    fresh: np.ndarray,
    state: np.ndarray,
    stamps: np.ndarray,
    live: np.ndarray,
    tree: np.ndarray,
    levels: np.ndarray,
    retired: np.ndarray,
    far: np.ndarray,
) -> bool:
    """Carry on from where `state` stands. Returns False when the clock must be renumbered first."""
    while True:
        start, window = state[_DONE], state[_WINDOW]
        if start == ends[window]:
            if window + 1 == len(ends):
                return True
            state[_WINDOW], state[_WINDOW_START] = window + 1, state[_CLOCK] - 1
            continue
        if state[_CLOCK] + _BATCH_TICKS > 64 * len(live):
            return False
        stop, clock = min(start + _BATCH, ends[window]), state[_CLOCK] + 64
        batch_depths, ticks = depths[start:stop], (stop - start + 63) // 64 * 64
        _stamp(lines[start:stop], clock, stamps, batch_depths)
        _retire(batch_depths, clock, retired[: ticks + 64 - _GROUP])
        listed = _near(batch_depths, clock, retired, far)
        _publish(retired, len(batch_depths), clock, live, tree, levels)
        fresh[window] += _far(batch_depths, state, far[:listed], live, tree, levels)
        state[_CLOCK], state[_DONE] = clock + ticks, stop
