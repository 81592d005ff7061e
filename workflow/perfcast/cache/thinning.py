"""Turn a batch's touches into far fewer visits, which miss exactly where the touches would.

Touches are cut into stretches that are too short for any cache to evict a line that the stretch has touched. Within a
stretch, a touch joins the visit of the latest touch that had its slot in a small table, if that was of the same line
and kind. The touches that are left out hit. They can only make a line deeper that is touched twice between a visit's
ends, and that line hits too.

A cache with very few ways would end stretches too soon. All lines of one of its sets share a slot instead, so that a
touch that is left out is at the front of its set.

No state passes from one batch to the next, so any thread can thin any batch. The work goes a group of touches at a
time, for all line sizes, through loops that either vectorise or do very little for each touch.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import int16, int64, uint32, uint64

from perfcast.cache.arrays import aligned_zeros
from perfcast.cache.events import ADDRESS_SHIFT, IS_FETCH, IS_JOINED, KIND_SHIFT, Events, Parts, further_bytes
from perfcast.cache.vectors import MARKED, WORD, lowest_bit, mask_below, popcount, prefetch
from perfcast.cache.visits import ACCESSES, BOTH, DATA, INSTR, RANKS, RANKS_IN_KIND, Visits, access_code
from perfcast.system.jit import inline, kernel, signed

_SLOTS = 1024  # for each kind
_FEW_WAYS = 3
_NO_LIMIT = 2**15
_STEP = 32  # events that are turned into touches at a time, in the hope that none spans lines
_GROUP = 512  # touches that are linked at a time
_GROUP_ROOM = _GROUP + 512 + 2 * WORD  # for the event that fills the group, and a mask from its last touch
_CHUNK = 2**15 - _GROUP_ROOM  # touches that are ranked at a time
_AHEAD = 1024  # events between those that are prefetched and those in use
# A touch is one word: its line's address << 16 | IS_FETCH | its place in the chunk.
_PLACE = IS_FETCH - uint64(1)
_NO_ACCESS = 2**32 - 1  # that of a resumed fetch, which can't miss
# The place at which the stretch starts, and counts of visits: so far, when it is full, ranked, and ranked fetches.
_STATE_FIELDS = 5
_START, _LISTED, _LIMIT, _RANKED, _FETCHES = range(_STATE_FIELDS)


class Thinning(NamedTuple):
    line_shift: uint64  # from a word to its line
    slot_mask: uint64  # of a line
    fetch_slots: uint64  # what a fetch adds to its slot
    set_mask: uint64  # of a slot. Lines that share a set in some cache agree under it.
    stretch: int  # the most visits in a stretch
    ways: int  # the most in a stretch that may share a set

    @classmethod
    def of(cls, line_bytes: int, shapes: Sequence[tuple[int, int]], is_unified: bool) -> Thinning:
        """For caches with these sets and ways. `is_unified` says that one of them sees both fetches and data."""
        stretch = min([_NO_LIMIT, *(ways for sets, ways in shapes if sets == 1)])
        ways = min([_NO_LIMIT, *(ways for sets, ways in shapes if sets > 1)])
        sets = min([_SLOTS, *(sets & -sets for sets, _ in shapes if sets > 1)])
        slots, ways = (sets, _NO_LIMIT) if ways <= _FEW_WAYS else (_SLOTS, ways)
        fetch_slots = 0 if is_unified else _SLOTS
        shift, set_mask = line_bytes.bit_length() - 1 + int(ADDRESS_SHIFT), sets - 1 | fetch_slots
        return cls(uint64(shift), uint64(slots - 1), uint64(fetch_slots), uint64(set_mask), stretch, ways)

    @property
    def line_bytes(self) -> int:
        return 1 << int(self.line_shift - ADDRESS_SHIFT)


class _Group(NamedTuple):
    """For each touch of a group."""

    touches: np.ndarray  # of the smallest lines
    accesses: np.ndarray
    coarser: np.ndarray  # of the lines that are being thinned
    ousted: np.ndarray  # the touch that had its slot
    previous: np.ndarray  # 1 + that one's place if it was of the same line and kind, and otherwise negative


class Thinner:
    """The memory that one thread thins in, and its visits. Line sizes must rise."""

    def __init__(self, thinnings: Sequence[Thinning]) -> None:
        self._thinnings, self.visits = thinnings, [Visits() for _ in thinnings]
        by_slot = (aligned_zeros(len(thinnings) * 2 * _SLOTS, kind).reshape(-1, 2 * _SLOTS) for kind in (uint64, int16))
        self._arguments = (
            np.array(thinnings, int64),
            np.empty((len(thinnings), _STATE_FIELDS), int64),
            *by_slot,
            tuple(aligned_zeros(_GROUP_ROOM, kind) for kind in (uint64, uint32, uint64, uint64, int16)),
            aligned_zeros(2**15, np.int8),
            aligned_zeros(4 * 2**15 // WORD, uint64),
        )

    def thin(self, events: Events, total_bytes: int, parts: Parts) -> None:
        """Make the visits for each line size."""
        for visits in self.visits:
            visits.make_room(events, total_bytes, self._thinnings[0].line_bytes, len(parts.ends))
        if len(events.high_bits) or self._thinnings[-1].line_bytes * _SLOTS > 2**48:  # too much for a touch's word
            accesses = np.flatnonzero(events.words & IS_JOINED == 0).astype(uint32)
            for thinning, visits in zip(self._thinnings, self.visits, strict=True):
                visits.visit_each_touch(events, accesses, parts.ends, thinning.line_bytes)
            return
        outputs = tuple((visits.lines, visits.columns, visits.ends) for visits in self.visits)
        _thin(events.words, parts.ends, parts.resumed, *self._arguments, outputs)


@inline
def _thinning(fields: np.ndarray) -> Thinning:
    masks = uint64(fields[1]), uint64(fields[2]), uint64(fields[3])
    return Thinning(uint64(fields[0] & 63), masks[0], masks[1], masks[2], fields[4], fields[5])


@inline
def _slot(word: uint64, thinning: Thinning) -> uint64:
    return word >> thinning.line_shift & thinning.slot_mask | word >> uint64(5) & thinning.fetch_slots


@inline
def _last_byte(word: uint64) -> uint64:
    return word + (further_bytes(word) << ADDRESS_SHIFT)


@inline
def _access(word: uint64, event: uint64) -> uint32:
    return access_code(uint32(uint32(event) - uint32(word & IS_JOINED != 0)), word)


@inline
def _fill(
    words: np.ndarray, event: int, stop: int, place: int, shift: uint64, touches: np.ndarray, accesses: np.ndarray
) -> tuple[int, int]:
    """Make a group of touches, whose places start at `place`. Returns the next event, and how many they are."""
    one_line = uint64(1) << (shift & uint64(63))
    line_and_kind, count = ~(one_line - uint64(1)) | IS_FETCH, 0
    while event < stop and count < _GROUP:
        for ahead in range(0, _STEP, 8):
            prefetch(words, event + _AHEAD + ahead)
        step, changed = min(_STEP, stop - event), uint64(0)
        for i in range(uint64(step)):
            word = words[uint64(event) + i]
            touches[uint64(count) + i] = (word & line_and_kind) + uint64(place + count) + i
            accesses[uint64(count) + i] = _access(word, uint64(event) + i)
            changed |= word ^ _last_byte(word)
        if changed < one_line:
            event, count = event + step, count + step
            continue
        for _ in range(step):
            word = words[uint64(event)]
            touch, access = word & line_and_kind, _access(word, uint64(event))
            further = ((_last_byte(word) & line_and_kind) - touch) >> (shift & uint64(63))
            touch, at = touch + uint64(place + count), uint64(count)
            touches[at], touches[at + uint64(1)] = (
                touch,
                touch + one_line + uint64(1),
            )  # needed or not, to save a branch
            accesses[at] = accesses[at + uint64(1)] = access
            event, count = event + 1, count + 1 + signed(further)
            if further > uint64(1):
                for i in range(further + uint64(1)):
                    touches[at + i], accesses[at + i] = touch + i * (one_line + uint64(1)), access
                break
    return event, count


@inline
def _link(count: int, thinning: Thinning, table: np.ndarray, group: _Group) -> None:
    touches, ousted, previous = group.coarser, group.ousted, group.previous
    within_line = (uint64(1) << thinning.line_shift) - (uint64(1) << ADDRESS_SHIFT)
    for i in range(uint64(count)):
        touch = group.touches[i]
        touches[i], ousted[i] = touch & ~within_line, _slot(touch, thinning)
    for i in range(uint64(count)):
        slot = ousted[i]
        ousted[i], table[slot] = table[slot], touches[i]
    for i in range(uint64(count)):
        previous[i] = min(ousted[i] ^ (touches[i] & ~_PLACE), _PLACE) + uint64(1)
    for i in range(WORD):
        previous[uint64(count + i)] = _PLACE


@inline
def _list_visits(
    count: int,
    place: int,
    thinning: Thinning,
    state: np.ndarray,
    in_set: np.ndarray,
    group: _Group,
    ousted: np.ndarray,
    accesses: np.ndarray,
) -> None:
    """For each touch of the group that begins a visit, list its access and the touch that it ousted.

    `in_set` counts each set's visits in the stretch.
    """
    start, listed, limit, first = state[_START], state[_LISTED], state[_LIMIT], 0
    while first < count:
        mask = mask_below(group.previous, first, start + 1)
        for _ in range(min(popcount(mask), limit - listed)):
            i = uint64(first + lowest_bit(mask))
            if thinning.ways < _NO_LIMIT:
                cache_set = _slot(group.touches[i], thinning) & thinning.set_mask
                if in_set[cache_set] == thinning.ways:
                    break
                in_set[cache_set] += 1
            ousted[uint64(listed)], accesses[uint64(listed)] = group.ousted[i], group.accesses[i]
            mask, listed = mask & (mask - uint64(1)), listed + 1
        first += lowest_bit(mask)
        start, limit = (place + first, listed + thinning.stretch) if mask else (start, limit)
        if thinning.ways < _NO_LIMIT and mask:
            _clear_sets(in_set, thinning)
    state[_START], state[_LISTED], state[_LIMIT] = start, listed, limit


@inline
def _clear_sets(in_set: np.ndarray, thinning: Thinning) -> None:
    for cache_set in range((thinning.set_mask & uint64(_SLOTS - 1)) + uint64(1)):
        in_set[cache_set] = in_set[cache_set + uint64(_SLOTS)] = 0


@inline
def _find_lasts(touches: np.ndarray, thinning: Thinning, table: np.ndarray) -> None:
    """Replace what each visit ousted by its last touch, which its slot's next visit ousted. This empties the table."""
    for back in range(uint64(len(touches))):
        visit = uint64(len(touches) - 1) - back
        slot = _slot(touches[visit], thinning)
        touches[visit], table[slot] = table[slot], touches[visit]


@inline
def _mark_lasts(lasts: np.ndarray, count: int, fetches: int, total: int, marks: np.ndarray, ranking: np.ndarray) -> int:
    """For each WORD of touches: which are last ones of fetches and of either kind, and how many of each precede them.

    `fetches` and `total` are those counts before the chunk. Returns the first of them after it.
    """
    for visit in range(len(lasts)):
        marks[lasts[visit] & _PLACE] = np.int8(MARKED) - np.int8(lasts[visit] >> KIND_SHIFT & uint64(1))
    for first in range(0, count, WORD):
        of_fetches, of_all, at = mask_below(marks, first, MARKED), mask_below(marks, first, 0), uint64(first >> 4)
        ranking[at], ranking[at + uint64(1)] = of_fetches, of_all
        ranking[at + uint64(2)], ranking[at + uint64(3)] = fetches, total
        fetches, total = fetches + popcount(of_fetches), total + popcount(of_all)
    for i in range(uint64(count)):
        marks[i] = 0
    return fetches


@inline
def _rank(lasts: np.ndarray, ranking: np.ndarray, ranks: np.ndarray, ranks_in_kind: np.ndarray) -> None:
    for visit in range(len(lasts)):
        last = lasts[visit]
        at, earlier = (last & _PLACE) >> uint64(6) << uint64(2), (uint64(1) << (last & uint64(63))) - uint64(1)
        ranks_in_kind[visit] = signed(ranking[at + uint64(2)]) + popcount(ranking[at] & earlier)
        ranks[visit] = signed(ranking[at + uint64(3)]) + popcount(ranking[at + uint64(1)] & earlier)
    for visit in range(len(lasts)):
        fetches = ranks_in_kind[visit]
        ranks_in_kind[visit] = fetches if lasts[visit] & IS_FETCH else uint32(ranks[visit] - fetches)


@inline
def _finish_chunk(
    count: int,
    thinning: Thinning,
    state: np.ndarray,
    table: np.ndarray,
    marks: np.ndarray,
    ranking: np.ndarray,
    lines: np.ndarray,
    columns: np.ndarray,
) -> None:
    done = state[_RANKED]
    lasts = lines[done : state[_LISTED]]
    _find_lasts(lasts, thinning, table)
    state[_FETCHES] = _mark_lasts(lasts, count, state[_FETCHES], done, marks, ranking)
    _rank(lasts, ranking, columns[RANKS, done:], columns[RANKS_IN_KIND, done:])
    for visit in range(len(lasts)):
        lasts[visit] >>= thinning.line_shift
    state[_RANKED] = state[_LISTED]


@kernel
def _thin(
    words: np.ndarray,
    event_ends: np.ndarray,
    resumed: np.ndarray,
    thinnings: np.ndarray,
    states: np.ndarray,
    tables: np.ndarray,
    in_sets: np.ndarray,
    arrays: tuple,
    marks: np.ndarray,
    ranking: np.ndarray,
    outputs: tuple,
) -> None:
    """`thinnings` and what follows it up to `in_sets`, and `outputs`, have a row for each line size."""
    group, finest, event = _Group(*arrays), uint64(thinnings[0, 0]), 0
    for size in range(len(thinnings)):
        thinning = _thinning(thinnings[size])
        states[size, _LISTED] = states[size, _RANKED] = states[size, _FETCHES] = 0
        for line in range(thinning.slot_mask + uint64(1)):  # an empty slot has one of its lines, beyond every chunk
            for kind in (IS_FETCH, uint64(0)):
                touch = line << thinning.line_shift | kind | _PLACE
                tables[size, _slot(touch, thinning)] = touch
    for part in range(len(event_ends)):
        is_resuming, stop = resumed[part] != 0, event_ends[part]
        while is_resuming or event < stop:
            place = 0
            for size in range(len(thinnings)):
                thinning = _thinning(thinnings[size])
                states[size, _START], states[size, _LIMIT] = 0, states[size, _LISTED] + thinning.stretch
                _clear_sets(in_sets[size], thinning)
            while is_resuming or (event < stop and place < _CHUNK):
                if is_resuming:
                    _, count = _fill(resumed, part, part + 1, place, finest, group.touches, group.accesses)
                    group.accesses[0], is_resuming = _NO_ACCESS, False
                else:
                    event, count = _fill(words, event, stop, place, finest, group.touches, group.accesses)
                for size in range(len(thinnings)):
                    thinning, (lines, columns, _) = _thinning(thinnings[size]), outputs[size]
                    _link(count, thinning, tables[size], group)
                    _list_visits(count, place, thinning, states[size], in_sets[size], group, lines, columns[ACCESSES])
                place += count
            for size in range(len(thinnings)):
                thinning, (lines, columns, _) = _thinning(thinnings[size]), outputs[size]
                _finish_chunk(place, thinning, states[size], tables[size], marks, ranking, lines, columns)
        for size in range(len(thinnings)):
            ends, fetches, total = outputs[size][2], states[size, _FETCHES], states[size, _RANKED]
            ends[INSTR, part], ends[DATA, part], ends[BOTH, part] = fetches, total - fetches, total
