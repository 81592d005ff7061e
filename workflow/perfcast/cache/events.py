"""A batch of events: what every tracer and trace format hands to the engine.

An event is one 64-bit word: address << 16 | IS_FETCH | (size - 1) << 6 | IS_JOINED | repeats.

- A joined event continues the access of the event before, and the two miss at most once.
- Repeats are fetches that follow the event, in the line of the latest fetch, which is in the same batch. They are sure
  to hit and to change no other access's outcome, so only their number matters.

kernels/tracer/events.c writes the same words.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy import uint32, uint64

from perfcast.cache.vectors import prefetch
from perfcast.system.jit import inline, kernel, signed

MAX_SIZE = 4096  # bytes in one access
SIZE_SHIFT, KIND_SHIFT, ADDRESS_SHIFT = uint64(6), uint64(15), uint64(16)
MAX_REPEATS, IS_JOINED, IS_FETCH = uint64(31), uint64(32), uint64(1) << KIND_SHIFT
_EVENT_BYTES = 512  # a larger access becomes several events
_LOW_BITS = uint64(48)
_MOST_LINES = 2**21  # in all the bytes of a batch, which bounds the memory for its touches
_STRIDE = 256  # events that are counted together
_STEP = 16  # and that a search within a stride passes over at once
_SEARCHES_AHEAD = 2
NO_HIGH_BITS, NO_LABELS = np.empty(0, np.uint16), np.empty(0, uint32)


class Events(NamedTuple):
    words: np.ndarray
    high_bits: np.ndarray = NO_HIGH_BITS  # each address's top 16, if any access passes 2^48 or has over two events
    labels: np.ndarray = NO_LABELS  # for a hierarchy, which counts by label

    def part(self, start: int, stop: int) -> Events:
        return Events(self.words[start:stop], self.high_bits[start:stop], self.labels[start:stop])


def one_fetch() -> Events:
    """A batch that takes the engine through all its kernels."""
    return Events(np.array([IS_FETCH]), labels=np.zeros(1, uint32))


def events_of(addresses: np.ndarray, sizes: np.ndarray, is_fetch: np.ndarray, labels: np.ndarray = NO_LABELS) -> Events:
    """The events of accesses, which keep `labels` but none of the other arrays."""
    flags, largest = is_fetch * np.uint16(IS_FETCH), sizes.max(initial=0)
    if largest > _EVENT_BYTES:
        counts = (sizes - 1) // _EVENT_BYTES + 1
        access = np.repeat(np.arange(len(sizes)), counts)
        offsets = ((np.arange(len(access)) - (counts.cumsum(dtype=int) - counts)[access]) * _EVENT_BYTES).astype(
            np.uint16
        )
        addresses, sizes = addresses[access] + offsets, np.minimum(sizes[access] - offsets, _EVENT_BYTES)
        flags, labels = flags[access] | (offsets > 0) * np.uint16(IS_JOINED), labels[access] if len(labels) else labels
    words = np.empty(len(sizes), uint64)
    needs_high_bits = _pack(addresses, sizes, flags, words) or largest > 2 * _EVENT_BYTES
    return Events(words, (addresses >> _LOW_BITS).astype(np.uint16) if needs_high_bits else NO_HIGH_BITS, labels)


@kernel
def _pack(addresses: np.ndarray, sizes: np.ndarray, flags: np.ndarray, words: np.ndarray) -> bool:
    """Returns whether any access passes 2^48."""
    ends = uint64(0)
    for i in range(len(words)):
        further = uint64(sizes[i]) - uint64(1)
        words[i] = addresses[i] << ADDRESS_SHIFT | further << SIZE_SHIFT | uint64(flags[i])
        ends |= addresses[i] + further
    return bool(ends >> _LOW_BITS)


@inline
def further_bytes(word: uint64) -> uint64:
    """The event's size, less one."""
    return (word >> SIZE_SHIFT) & uint64(_EVENT_BYTES - 1)


@inline
def address_of(words: np.ndarray, high_bits: np.ndarray, event: uint64) -> uint64:
    return words[event] >> ADDRESS_SHIFT | (uint64(high_bits[event]) << _LOW_BITS if len(high_bits) else uint64(0))


@inline
def _starts_fetch(word: uint64) -> uint64:
    return uint64(word & (IS_FETCH | IS_JOINED) == IS_FETCH)


@inline
def _instructions(word: uint64) -> uint64:
    return (word & MAX_REPEATS) + _starts_fetch(word)


@inline
def _starts_data(word: uint64) -> uint64:
    return uint64(word & (IS_FETCH | IS_JOINED) == 0)


class Parts(NamedTuple):
    """A batch, cut where windows or periods begin."""

    ends: np.ndarray  # where each part's events end
    resumed: np.ndarray  # the fetch whose repeats the part begins with, as a word, or 0
    data_accesses: np.ndarray


class Tally:
    """Running counts of a batch, from which it can be cut at any instruction or data access."""

    def __init__(self, events: Events) -> None:
        self._words = events.words
        self._before = np.empty((len(events.words) // _STRIDE + 2, 2), np.int64)
        self.instructions, self.data_accesses, self.bytes = _tally(events.words, self._before)

    def cut(self, boundaries: range, counts_data: bool = False) -> Parts:
        """A part begins at each boundary, which is the number of an instruction, or a data access, in this batch."""
        count = len(boundaries) + 1
        parts = Parts(np.empty(count, np.int64), np.zeros(count, uint64), np.empty(count, np.int64))
        _cut(self._words, self._before, boundaries.start, boundaries.step, counts_data, *parts)
        return parts

    def find_fetches(self, instructions: np.ndarray, events: np.ndarray, addresses: np.ndarray) -> None:
        """For each of these instructions, in rising order, fill in its fetch event or that of which it is a repeat."""
        _find_fetches(self._words, self._before, instructions, events, addresses)


def tallied(batches: Iterable[Events], line_bytes: int) -> Iterator[tuple[Events, Tally]]:
    """The batches with their tallies. One whose accesses span too many lines comes in pieces."""
    for events in batches:
        tally = Tally(events)
        if tally.bytes // line_bytes <= _MOST_LINES:
            yield events, tally
            continue
        middle = len(events.words) // 2
        start_bits = IS_FETCH if (events.words[middle:] & MAX_REPEATS).any() else uint64(0)  # repeats need their fetch
        middle += int(np.argmax(events.words[middle:] & (start_bits | IS_JOINED) == start_bits))
        yield from tallied([events.part(0, middle), events.part(middle, len(events.words))], line_bytes)


@kernel
def _tally(words: np.ndarray, before: np.ndarray) -> tuple[int, int, int]:
    """Fill `before` with the instructions and data accesses before each stride. Returns their totals, and the bytes."""
    instructions = data_accesses = further = 0
    for stride in range(len(before)):
        before[stride, 0], before[stride, 1] = instructions, data_accesses
        some, packed = words[stride * _STRIDE : (stride + 1) * _STRIDE], uint64(0)
        for i in range(len(some)):  # three sums in one, so that the loop is short
            packed += (
                _instructions(some[i]) + (_starts_data(some[i]) << uint64(16)) + (further_bytes(some[i]) << uint64(32))
            )
        instructions += signed(packed) & 0xFFFF
        data_accesses += signed(packed) >> 16 & 0xFFFF
        further += signed(packed) >> 32
    return instructions, data_accesses, further + len(words)


@kernel
def _cut(
    words: np.ndarray,
    before: np.ndarray,
    first: int,
    step: int,
    counts_data: bool,
    ends: np.ndarray,
    resumed: np.ndarray,
    data_accesses: np.ndarray,
) -> None:
    event = instructions = data = data_in_parts = 0
    for part in range(len(ends) - 1):
        boundary = first + part * step
        while before[event // _STRIDE + 1, int(counts_data)] <= boundary:
            event = (event // _STRIDE + 1) * _STRIDE
            instructions, data = before[event // _STRIDE, 0], before[event // _STRIDE, 1]
        while True:
            word = words[event]
            more_instructions, more_data = signed(_instructions(word)), signed(_starts_data(word))
            if (data + more_data if counts_data else instructions + more_instructions) > boundary:
                break
            event, instructions, data = event + 1, instructions + more_instructions, data + more_data
        ends[part], data_so_far = event, data
        if not counts_data and boundary >= instructions + signed(_starts_fetch(word)):  # it is one of the repeats
            ends[part], data_so_far, fetch = event + 1, data + more_data, event
            while not words[fetch] & IS_FETCH:
                fetch -= 1
            last_byte = (words[fetch] >> ADDRESS_SHIFT) + further_bytes(words[fetch])
            resumed[part + 1] = last_byte << ADDRESS_SHIFT | IS_FETCH
        data_accesses[part], data_in_parts = data_so_far - data_in_parts, data_so_far
    ends[-1], data_accesses[-1] = len(words), before[-1, 1] - data_in_parts


@inline
def _instructions_in_step(words: np.ndarray, first: int) -> int:
    total = uint64(0)
    for ahead in range(_STEP):
        total += _instructions(words[uint64(first + ahead)])
    return signed(total)


@inline
def _event_of(words: np.ndarray, before: np.ndarray, instruction: int, guess: int) -> int:
    """The event that counts this instruction. The search starts from the end of the stride that is nearer `guess`."""
    nearer = min(guess + _STRIDE // 2, len(words)) // _STRIDE
    event, left = nearer * _STRIDE, instruction - before[nearer, 0]
    while left < 0:
        event -= _STEP
        left += _instructions_in_step(words, event)
    while event + _STEP <= len(words):
        passed = _instructions_in_step(words, event)
        if passed > left:
            break
        event, left = event + _STEP, left - passed
    while left >= signed(_instructions(words[event])):
        event, left = event + 1, left - signed(_instructions(words[event]))
    return event


@kernel
def _find_fetches(
    words: np.ndarray, before: np.ndarray, wanted: np.ndarray, events: np.ndarray, addresses: np.ndarray
) -> None:
    """Its time goes on waiting for the words, so it first guesses where each instruction lies, and fetches ahead."""
    stride = 0
    for i in range(len(wanted)):
        while before[stride + 1, 0] <= wanted[i]:
            stride += 1
        first, end = before[stride, 0], before[stride + 1, 0]
        events[i] = stride * _STRIDE + (wanted[i] - first) * _STRIDE // (end - first)
    for i in range(len(wanted)):
        soon = events[min(i + _SEARCHES_AHEAD, len(wanted) - 1)]
        nearer = (soon + _STRIDE // 2) // _STRIDE * _STRIDE
        for place in range(max(min(soon - _STEP, nearer), 0), min(max(soon + _STEP, nearer), len(words)), 8):
            prefetch(words, place)
        event = _event_of(words, before, wanted[i], events[i])
        while event and not _starts_fetch(words[event]):
            event -= 1
        events[i], addresses[i] = event, words[event] >> ADDRESS_SHIFT
