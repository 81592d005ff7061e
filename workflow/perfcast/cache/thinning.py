"""Turn a batch's touches into far fewer visits, which miss exactly where the touches would.

Touches are cut into stretches of at most as many visits as the smallest cache has lines. Within a stretch, a touch
joins the visit of the latest touch that had its slot in a small table, if that was of the same line and kind.

- In a fully associative cache, the touches that are left out hit, since the stretch has too few lines to evict theirs.
  They can only make a line deeper that is touched twice between a visit's ends, and that line hits too.
- For set-associative caches, all lines of a set share a slot. A touch that is left out is then at the front of its set.

No state passes from one batch to the next, so any thread can thin any batch. The work goes a chunk at a time through
loops that either vectorise or do very little for each touch.
"""

from typing import NamedTuple

import numpy as np
from numpy import int16, int64, uint16, uint32, uint64

from perfcast.cache.events import ADDRESS_SHIFT, IS_FETCH, IS_JOINED, KIND_SHIFT, Events, Parts, further_bytes
from perfcast.cache.jit import inline, kernel
from perfcast.cache.vectors import MARKED, WORD, aligned_zeros, lowest_bit, mask_below, popcount, prefetch
from perfcast.cache.visits import ACCESSES, BOTH, DATA, INSTR, RANKS, RANKS_IN_KIND, Visits, access_code

MAX_SLOTS = 1024
_CHUNK = 4096  # touches
_ROOM = _CHUNK + 512 + 2 * WORD  # for the event that fills the chunk, and a mask that starts at its last touch
_GROUP = 256  # events that are linked at a time, in the hope that none spans lines
# A touch is one word: its line's address << 16 | IS_FETCH | its place in the chunk.
_PLACE = IS_FETCH - uint64(1)
_NO_ACCESS = 2**32 - 1  # that of a resumed fetch, which can't miss
_Rules = tuple[uint64, uint64, uint64]  # the shift from a word to its line, and masks for a slot's line and kind


class Thinning(NamedTuple):
    line_bytes: int
    stretch: int  # visits in a stretch: at most the lines of each fully associative cache
    slots: int  # a power of two that divides the sets of each set-associative cache
    is_unified: bool  # whether some cache sees both fetches and data, which must then share slots


class Thinner:
    """The memory that one thread thins in."""

    def __init__(self) -> None:
        self._scratch = (
            aligned_zeros(2 * MAX_SLOTS, uint64),
            aligned_zeros(_ROOM, uint64),
            aligned_zeros(_ROOM, uint32),
            aligned_zeros(2 * _ROOM, int16).reshape(2, -1),
            aligned_zeros(_ROOM, np.int8),
            aligned_zeros(4 * _ROOM // WORD, uint64),
        )

    def thin(self, events: Events, parts: Parts, thinning: Thinning, visits: Visits) -> None:
        line_bytes, stretch, slots, is_unified = thinning
        if len(events.high_bits) or line_bytes * slots > 2**48:  # a touch's word has no room for such lines
            accesses = np.flatnonzero(events.words & IS_JOINED == 0).astype(uint32)
            visits.visit_each_touch(events, accesses, parts.ends, line_bytes)
            return
        rules = uint64(line_bytes.bit_length() + 15), uint64(slots - 1), uint64(0 if is_unified else MAX_SLOTS)
        _thin(
            events.words,
            parts.ends,
            parts.resumed,
            rules,
            min(stretch, _ROOM),
            *self._scratch,
            visits.lines,
            visits.columns,
            visits.ends,
        )


@inline
def _slot(word: uint64, rules: _Rules) -> uint64:
    return word >> (rules[0] & uint64(63)) & rules[1] | word >> uint64(5) & rules[2]


@kernel
def _empty(table: np.ndarray, rules: _Rules) -> None:
    """Give each slot a touch of one of its lines, at a place beyond every chunk."""
    for line in range(rules[1] + uint64(1)):
        for kind in (IS_FETCH, uint64(0)):
            table[_slot(line << rules[0] | kind, rules)] = line << rules[0] | kind | _PLACE


@inline
def _unspanned(words: np.ndarray, shift: uint64) -> int:
    """How many of these events come before the first that spans lines."""
    changed = uint64(0)
    for i in range(len(words)):
        changed |= words[i] ^ (words[i] + (further_bytes(words[i]) << ADDRESS_SHIFT))
    first = uint64(len(words))
    if changed >> shift:
        for i in range(uint64(len(words))):
            spans = (words[i] ^ (words[i] + (further_bytes(words[i]) << ADDRESS_SHIFT))) >> shift
            first = min(first, i if spans else uint64(_GROUP))
    return int64(first)


@inline
def _previous(touch: uint64, ousted: uint64) -> int16:
    """The place of the ousted touch if it was of the same line and kind, or -1."""
    return int16(ousted) & int16(_PLACE) if touch - ousted <= touch & _PLACE else int16(-1)


@inline
def _access(word: uint64, event: int) -> uint32:
    return access_code(uint32(uint32(event) - uint32(word & IS_JOINED != 0)), word)


@kernel
def _link(
    words: np.ndarray,
    event: int,
    stop: int,
    count: int,
    rules: _Rules,
    table: np.ndarray,
    ousted: np.ndarray,
    previous: np.ndarray,
    accesses: np.ndarray,
) -> tuple[int, int]:
    """Pass touches through the table until the chunk is full. Returns the next event, and the count of touches."""
    shift = rules[0] & uint64(63)
    line_and_kind = uint64(2**64 - 1) << shift | IS_FETCH
    while event < stop and count < _CHUNK:
        group = words[event : min(event + min(_GROUP, _CHUNK - count), stop)]
        plain, place = _unspanned(group, shift), uint64(count)
        for ahead in range(0, plain, 8):
            prefetch(words, event + 2 * _GROUP + ahead)
        group_ousted, group_previous, group_accesses = ousted[count:], previous[count:], accesses[count:]
        for i in range(uint64(plain)):
            word = group[i]
            slot = _slot(word, rules) if rules[2] else word >> shift & rules[1]
            group_ousted[i] = table[slot]
            table[slot] = (word & line_and_kind) + place + i
        for i in range(uint64(plain)):
            group_previous[i] = _previous((group[i] & line_and_kind) + place + i, group_ousted[i])
            group_accesses[i] = _access(group[i], event + int64(i))
        event, count = event + plain, count + plain
        if plain < len(group):
            word = words[event]
            for line in range(word >> shift, ((word + (further_bytes(word) << ADDRESS_SHIFT)) >> shift) + uint64(1)):
                touch = line << shift | word & IS_FETCH | uint64(count)
                ousted[count], table[_slot(touch, rules)] = table[_slot(touch, rules)], touch
                previous[count], accesses[count] = _previous(touch, ousted[count]), _access(word, event)
                count += 1
            event += 1
    return event, count


@kernel
def _find_firsts(previous: np.ndarray, count: int, stretch: int, firsts: np.ndarray) -> int:
    """List the touches that begin a visit, and say how many they are."""
    for i in range(WORD):
        previous[uint64(count + i)] = _ROOM
    start = place = listed = 0
    room = stretch
    while place < count:
        mask = mask_below(previous, place, start)
        taken = min(popcount(mask), room)
        for _ in range(taken):
            firsts[uint64(listed)] = place + lowest_bit(mask)
            mask &= mask - uint64(1)
            listed += 1
        place += lowest_bit(mask)
        start, room = (place, stretch) if mask else (start, room - taken)
    return listed


@kernel
def _find_lasts(firsts: np.ndarray, ousted: np.ndarray, rules: _Rules, table: np.ndarray, lasts: np.ndarray) -> None:
    """A visit ends with the touch that its slot's next visit ousted. Going backwards also empties the table."""
    for visit in range(len(firsts)):
        lasts[visit] = ousted[uint16(firsts[visit])]
    for back in range(uint64(len(firsts))):
        visit = uint64(len(firsts) - 1) - back
        slot = _slot(lasts[visit], rules)
        lasts[visit], table[slot] = table[slot], lasts[visit]


@kernel
def _mark_lasts(lasts: np.ndarray, count: int, fetches: int, total: int, marks: np.ndarray, ranking: np.ndarray) -> int:
    """For each WORD of touches: which are last ones of fetches and of either kind, and how many of each precede them.

    `fetches` and `total` are those counts before the chunk. Returns the first of them after it.
    """
    for visit in range(len(lasts)):
        marks[lasts[visit] & _PLACE] = np.int8(MARKED) - np.int8(lasts[visit] >> KIND_SHIFT & uint64(1))
    for word in range((count + WORD - 1) // WORD):
        at, of_fetches, of_all = (
            uint64(4 * word),
            mask_below(marks, word * WORD, MARKED),
            mask_below(marks, word * WORD, 0),
        )
        ranking[at], ranking[at + uint64(1)] = of_fetches, of_all
        ranking[at + uint64(2)], ranking[at + uint64(3)] = fetches, total
        fetches, total = fetches + popcount(of_fetches), total + popcount(of_all)
    for i in range(uint64(count)):
        marks[i] = 0
    return fetches


@kernel
def _rank(lasts: np.ndarray, ranking: np.ndarray, ranks: np.ndarray, ranks_in_kind: np.ndarray) -> None:
    for visit in range(len(lasts)):
        last = lasts[visit]
        at, earlier = (last & _PLACE) >> uint64(6) << uint64(2), (uint64(1) << (last & uint64(63))) - uint64(1)
        ranks_in_kind[visit] = int64(ranking[at + uint64(2)]) + popcount(ranking[at] & earlier)
        ranks[visit] = int64(ranking[at + uint64(3)]) + popcount(ranking[at + uint64(1)] & earlier)
    for visit in range(len(lasts)):
        fetches = ranks_in_kind[visit]
        ranks_in_kind[visit] = fetches if lasts[visit] & IS_FETCH else uint32(ranks[visit] - fetches)


@kernel
def _thin(
    words: np.ndarray,
    event_ends: np.ndarray,
    resumed: np.ndarray,
    rules: _Rules,
    stretch: int,
    table: np.ndarray,
    ousted: np.ndarray,
    touch_accesses: np.ndarray,
    places: np.ndarray,
    marks: np.ndarray,
    ranking: np.ndarray,
    lines: np.ndarray,
    columns: np.ndarray,
    ends: np.ndarray,
) -> None:
    _empty(table, rules)
    previous, firsts = places[0], places[1]
    event = fetches = total = 0
    for part in range(len(event_ends)):
        count = 0
        if resumed[part]:
            _, count = _link(resumed, part, part + 1, count, rules, table, ousted, previous, touch_accesses)
            touch_accesses[0] = _NO_ACCESS
        while count or event < event_ends[part]:
            event, count = _link(words, event, event_ends[part], count, rules, table, ousted, previous, touch_accesses)
            listed = _find_firsts(previous, count, stretch, firsts)
            lasts, accesses = lines[total : total + listed], columns[ACCESSES, total:]
            for visit in range(listed):
                accesses[visit] = touch_accesses[uint16(firsts[visit])]
            _find_lasts(firsts[:listed], ousted, rules, table, lasts)
            fetches = _mark_lasts(lasts, count, fetches, total, marks, ranking)
            _rank(lasts, ranking, columns[RANKS, total:], columns[RANKS_IN_KIND, total:])
            for visit in range(listed):
                lasts[visit] >>= rules[0] & uint64(63)
            total, count = total + listed, 0
        ends[INSTR, part], ends[DATA, part], ends[BOTH, part] = fetches, total - fetches, total
