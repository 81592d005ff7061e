"""Pick out the touches that one stream's caches must see, and turn their depths into misses of accesses."""

import numpy as np
from numpy import uint32

from perfcast.cache.jit import DROP, compact, kernel
from perfcast.cache.numbering import FLAG_BITS, IS_FETCH, IS_JOINED

CHUNK = 1024  # values that stay in the host's first-level cache from one loop to the next
SCRATCH = CHUNK + 4


@kernel
def select(touches: np.ndarray, ends: np.ndarray, flag: int, kept: np.ndarray, kept_ends: np.ndarray) -> None:
    """Keep the fetches, if `flag` is IS_FETCH, or the data, if it is 0."""
    length = start = 0
    for window in range(len(ends)):
        for first in range(start, ends[window], CHUNK):
            source = touches[first : min(first + CHUNK, ends[window])]
            target = kept[length : length + len(source)]
            for i in range(len(source)):
                target[i] = source[i] if uint32(source[i] & IS_FETCH) == uint32(flag) else DROP
            length += compact(target)
        kept_ends[window], start = length, ends[window]


def anchors(ways: int) -> np.ndarray:
    """For `coarsen`: the places in a chunk whose touches caches of at least this many ways must see.

    Two in every 2 * (ways - 1), so that fewer than `ways` other touches part those of an alternating line.
    """
    return (np.arange(CHUNK) % max(2 * (ways - 1), 1) < 2).astype(uint32)


@kernel
def _mark(around: np.ndarray, shift: uint32, anchored: np.ndarray, lines: np.ndarray) -> None:
    """Set lines[i] to the coarser form of around[i + 2], or to DROP.

    The middle of an access is kept even if it repeats, so that its ends stay joined.
    """
    shift = uint32(shift & 31)
    for i in range(len(lines)):
        back2, back1, touch, next1, next2 = around[i], around[i + 1], around[i + 2], around[i + 3], around[i + 4]
        is_repeat = uint32(uint32(touch ^ back1) >> shift | touch & next1 & IS_JOINED) == 0
        is_between = (
            uint32(uint32(touch ^ back2 | touch ^ next2) >> shift | (touch | next1) & IS_JOINED | anchored[i]) == 0
        )
        alternates = is_between & (uint32(uint32(touch ^ next1) >> shift) != 0)
        stays_joined = uint32(min(uint32(uint32(back1 ^ back2) >> shift | back1 & IS_JOINED), uint32(1)))
        line = uint32(uint32(touch >> shift) << FLAG_BITS | touch & stays_joined)
        lines[i] = DROP if is_repeat | alternates else line


@kernel
def coarsen(
    touches: np.ndarray,
    ends: np.ndarray,
    by: int,
    anchored: np.ndarray,
    scratch: np.ndarray,
    lines: np.ndarray,
    line_ends: np.ndarray,
) -> None:
    """Renumber touches for lines 2^by times as large, and leave out those that can't change a count.

    A repeat of the line before hits in every cache and changes none. Nor does a line that alternates with
    others, as code does with its data, if it is touched again before it can be evicted. Nothing looks
    across a window's edge.
    """
    length = start = 0
    for window in range(len(ends)):
        in_window = touches[start : ends[window]]
        for first in range(0, len(in_window), CHUNK):
            count = min(CHUNK, len(in_window) - first)
            around = in_window[first - 2 :]
            if first == 0 or first + count + 2 > len(in_window):
                around = scratch
                for i in range(first - 2, first + count + 2):
                    around[i - first + 2] = in_window[i] if 0 <= i < len(in_window) else 0  # no line has number 0
            _mark(around, uint32(by + FLAG_BITS), anchored, lines[length : length + count])
            length += compact(lines[length : length + count])
        line_ends[window], start = length, ends[window]


@kernel
def _join(lines: np.ndarray, depths: np.ndarray, scratch: np.ndarray) -> None:
    """Leave each access's greatest depth on its last touch, and 0 on the others."""
    for first in range(0, len(lines), CHUNK):
        chunk = lines[first : first + CHUNK]
        for i in range(len(chunk)):
            scratch[i] = uint32(first + i) if chunk[i] & IS_JOINED else DROP
        for i in scratch[: compact(scratch[: len(chunk)])]:
            before = uint32(i - 1)
            depths[i], depths[before] = max(depths[i], depths[before]), 0


@kernel
def count_misses(
    lines: np.ndarray, depths: np.ndarray, ends: np.ndarray, limits: np.ndarray, scratch: np.ndarray, misses: np.ndarray
) -> None:
    """Add to misses[window, j] the accesses with a touch at least limits[j] deep. Limits rise."""
    _join(lines[: ends[-1]], depths, scratch)
    start = 0
    for window in range(len(ends)):
        for first in range(start, ends[window], CHUNK):
            deep = depths[first : min(first + CHUNK, ends[window])]
            for j in range(len(limits)):
                limit, count = limits[j], uint32(0)
                for i in range(len(deep)):
                    count = uint32(count + (deep[i] >= limit))
                if count == 0:
                    break
                misses[window, j] += count
        start = ends[window]
