"""What the caches see of a batch: a list of visits.

An access touches each of its lines. A visit stands for one or more touches of a line, of which only the first can miss.
Visits are listed in the order of their first touches. A visit's rank is its place in the order of their last touches,
which is the order in which they leave their lines on the LRU stack.
"""

from typing import NamedTuple

import numpy as np
from numpy import int64, uint32, uint64

from perfcast.cache.events import IS_FETCH, IS_JOINED, Events, address_of, further_bytes
from perfcast.cache.vectors import LANES, WORD, prefetch, split_by_parity
from perfcast.system.jit import inline, kernel, signed

INSTR, DATA, BOTH = range(3)  # the streams
# Rows of Visits.columns. The first three of each stream make a Stream.
NUMBERS, ACCESSES, RANKS, RANKS_IN_KIND = 0, 1, 2, 3
_FIRST_ROWS = 4, 7, 0
_DEPTHS, _MISSED, _ROWS = 10, 11, 12
_AHEAD = 32  # accesses between those that are prefetched and those in use


class Stream(NamedTuple):
    """The visits that one cache sees, and room for what becomes of each."""

    numbers: np.ndarray  # of their lines, from a Numbering
    accesses: np.ndarray  # as `access_code` gives them
    ranks: np.ndarray
    ends: np.ndarray  # where the visits of each part of the batch end
    depths: np.ndarray
    missed: np.ndarray


class Visits:
    """The arrays are used again for each batch, since new ones would fault in every page."""

    def __init__(self) -> None:
        self.lines = np.empty(0, uint64)  # addresses, divided by the line size
        self.columns = np.empty((_ROWS, 0), uint32)
        self.ends = np.empty((3, 0), int64)

    def make_room(self, events: Events, total_bytes: int, line_bytes: int, parts: int) -> None:
        room = 2 * len(events.words) + total_bytes // line_bytes + parts + 2 * WORD
        if room > len(self.lines):
            room = (2 * room // LANES | 1) * LANES  # an odd stride keeps rows from colliding in the host's cache
            self.lines, self.columns = np.empty(room, uint64), np.empty((_ROWS, room), uint32)
        self.ends = np.empty((3, parts), int64)

    def visit_each_touch(self, events: Events, accesses: np.ndarray, ends: np.ndarray, line_bytes: int) -> None:
        """Make a visit of every touch of these accesses. `ends` says where the batch's parts end among the events."""
        shift = line_bytes.bit_length() - 1
        _visit_each_touch(events.words, events.high_bits, accesses, ends, shift, self.lines, self.columns, self.ends)

    def lines_and_numbers(self) -> tuple[np.ndarray, np.ndarray]:
        return self.lines[: self.ends[BOTH, -1]], self.columns[NUMBERS]

    def split(self) -> None:
        """Make the streams INSTR and DATA, once the lines are numbered."""
        _split(self.columns, self.ends[BOTH, -1])

    def spare(self) -> np.ndarray:
        """Room for a number for each visit, once the streams are made."""
        return self.columns[RANKS_IN_KIND]

    def stream(self, stream: int) -> Stream:
        ends, first = self.ends[stream], _FIRST_ROWS[stream]
        rows = self.columns[:, : ends[-1]]
        return Stream(rows[first], rows[first + ACCESSES], rows[first + RANKS], ends, rows[_DEPTHS], rows[_MISSED])


@inline
def access_code(event: uint32, word: uint64) -> uint32:
    """Twice the place of the event that starts the access, plus 1 for a fetch."""
    return uint32(uint32(event) << uint32(1)) | uint32(word & IS_FETCH != 0)


@kernel
def _split(columns: np.ndarray, count: int) -> None:
    codes = columns[ACCESSES]
    for source, row in ((NUMBERS, NUMBERS), (ACCESSES, ACCESSES), (RANKS_IN_KIND, RANKS)):
        values, odd, even = columns[source], columns[_FIRST_ROWS[INSTR] + row], columns[_FIRST_ROWS[DATA] + row]
        odd_count = 0
        for first in range(0, count, LANES):  # what follows the last visit is copied too, but to no place in use
            odd_count += split_by_parity(codes, values, first, odd, odd_count, even, first - odd_count)


@kernel
def _visit_each_touch(
    words: np.ndarray,
    high_bits: np.ndarray,
    chosen: np.ndarray,
    event_ends: np.ndarray,
    line_shift: int,
    lines: np.ndarray,
    columns: np.ndarray,
    ends: np.ndarray,
) -> None:
    accesses, ranks, ranks_in_kind = columns[ACCESSES], columns[RANKS], columns[RANKS_IN_KIND]
    shift, one = uint64(line_shift & 63), uint64(1)
    listed = count = 0
    for part in range(len(event_ends)):
        stop = len(chosen) if part + 1 == len(event_ends) else listed
        while stop < len(chosen) and chosen[stop] < event_ends[part]:
            stop += 1
        for i in range(uint64(listed), uint64(stop)):
            prefetch(words, signed(chosen[min(i + uint64(_AHEAD), uint64(stop - 1))]))
            event = uint64(chosen[i])
            code = access_code(uint32(event), words[event])
            while True:
                address = address_of(words, high_bits, event)
                line, last = address >> shift, (address + further_bytes(words[event])) >> shift
                while True:
                    lines[uint64(count)], accesses[uint64(count)] = line, code
                    count += 1
                    if line == last:
                        break
                    line += one
                event += one
                if event == uint64(len(words)) or not words[event] & IS_JOINED:
                    break
        ends[BOTH, part], listed = count, stop
    start = fetches = 0
    for part in range(len(event_ends)):
        for i in range(uint64(start), uint64(ends[BOTH, part])):
            is_fetch = signed(accesses[i] & 1)
            ranks[i], ranks_in_kind[i] = i, fetches if is_fetch else signed(i) - fetches
            fetches += is_fetch
        start = ends[BOTH, part]
        ends[INSTR, part], ends[DATA, part] = fetches, start - fetches
