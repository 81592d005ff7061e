"""The misses of one address space in a hierarchy of caches: by label, level and cause, and by function over time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import int64, uint32, uint64

from perfcast.cache.arrays import grown
from perfcast.cache.curves import BINS, bin_of, curves_of, smallest_size
from perfcast.cache.depths import join
from perfcast.cache.events import Events, Tally, tallied
from perfcast.cache.levels import CAUSES, DATA_LEVEL, INSTRUCTION_LEVEL, TLB, Level
from perfcast.cache.numbering import Numbering
from perfcast.cache.sets import Sets
from perfcast.cache.settings import MAX_LINES
from perfcast.cache.stack import COLD, Stack
from perfcast.cache.thinning import Thinner, Thinning
from perfcast.cache.vectors import MARKED, WORD, list_at_least, list_marked, prefetch
from perfcast.cache.visits import BOTH, DATA, INSTR, Stream, Visits
from perfcast.cache.workers import ANY_ORDER, IN_ORDER, Workers
from perfcast.system.jit import kernel, signed

PERIODS = 128
_STREAMS = {INSTRUCTION_LEVEL: INSTR, DATA_LEVEL: DATA, TLB: DATA}
_LINES_IN_BLOCK = 64
_AHEAD = 32  # misses between those whose labels are prefetched and those in use
_CONFLICT = CAUSES.index("conflict")  # which follows cold and capacity


class LabelCounts(NamedTuple):
    instructions: int
    data_accesses: int
    misses: np.ndarray  # [label, level, cause]
    # The rest are as in ProcessCounts.
    timeline: np.ndarray
    period: int
    curves: np.ndarray
    curve_bytes: np.ndarray


class _Scratch:
    def __init__(self, thinnings: list[Thinning]) -> None:
        self.thinner = Thinner(thinnings)
        self.marks, self.passed = np.zeros(0, np.int8), np.zeros(0, uint32)  # the accesses that go to the next level


def _numbering(line_bytes: int) -> Numbering:
    too_many = f"the program touches more than {MAX_LINES:,} lines of {line_bytes} bytes: profile a smaller run"
    return Numbering(_LINES_IN_BLOCK, MAX_LINES, too_many)


class _Cache:
    """One level, and the fully associative cache of its size that tells a conflict miss from a capacity miss."""

    def __init__(self, level: Level, index: int) -> None:
        self.level, self.index = level, index
        self._sets = Sets([level.lines], level.ways) if level.sets > 1 else None
        # No miss is for capacity until more lines are touched than the level holds, so until then sets need no stack.
        self._stack, self._footprint = None if self._sets and level.name != DATA_LEVEL else Stack(), 0

    def visit(self, stream: Stream, bound: int, blocks: np.ndarray) -> np.ndarray:
        """Fill the stream's `missed`. Returns depths that tell the causes apart, and that are exact for D1."""
        if self._sets:
            if not self._stack and self._footprint + len(stream.numbers) > self.level.lines:
                self._stack = Stack(self._sets.order_of_lines())
            self._footprint += self._sets.visit(stream, bound, blocks)[0]
            join(stream.accesses, stream.missed)
        if not self._stack:
            return stream.missed
        self._stack.visit(stream, bound)
        join(stream.accesses, stream.depths)
        if not self._sets:
            np.greater_equal(stream.depths, self.level.lines, out=stream.missed, casting="unsafe")
        return stream.depths


class _FirstLevels:
    """Those with one line size, which share a thinning."""

    def __init__(self, caches: list[_Cache]) -> None:
        levels = [cache.level for cache in caches]
        self.caches, self.numbering = caches, _numbering(levels[0].line_bytes)
        shapes = [(1, smallest_size(level.lines)) for level in levels]  # D1's curves start there
        shapes += [(level.sets, level.ways) for level in levels if level.sets > 1]
        self.thinning = Thinning.of(levels[0].line_bytes, shapes, is_unified=False)


class HierarchyCounter:
    def __init__(self, levels: Sequence[Level], functions: Callable[[], np.ndarray]) -> None:
        """`functions` gives the number of each label's function, for all labels in the batches so far."""
        caches = [_Cache(level, index) for index, level in enumerate(levels)]
        first = [cache for cache in caches if not cache.level.is_unified]
        self._first = [
            _FirstLevels([cache for cache in first if cache.level.line_bytes == line_bytes])
            for line_bytes in sorted({cache.level.line_bytes for cache in first})
        ]
        self._unified = [(cache, _numbering(cache.level.line_bytes)) for cache in caches if cache.level.is_unified]
        self._smallest_line = min(level.line_bytes for level in levels)
        self._data_level = next((level for level in levels if level.name == DATA_LEVEL), None)
        self._shallowest = smallest_size(self._data_level.lines) if self._data_level else 0  # that the curves need
        self._label_functions, self._labels, self._functions = functions, 0, 0
        self._misses = np.zeros((0, len(levels), len(CAUSES)), int64)
        self._timeline = np.zeros((0, PERIODS, len(levels)), int64)
        self._depths = np.zeros((0, BINS), int64)  # by function, D1's accesses by how deep they are
        self._instructions, self._data_accesses, self._period = 0, 0, 1

    def count(self, batches: Iterable[Events], progress: Callable[[int], None] = lambda _: None) -> LabelCounts:
        """`progress` is told each batch's instructions."""
        steps = sum(1 + len(first.caches) for first in self._first) + len(self._unified)
        with Workers(steps, partial(_Scratch, [first.thinning for first in self._first])) as workers:
            for events, tally in tallied(batches, self._smallest_line):
                functions = self._make_room(workers)
                first_period, ends = self._advance(tally, workers)
                workers.submit(partial(self._job, events, tally, functions, first_period, ends))
                progress(tally.instructions)
        self._make_room(workers)
        periods = max(-(-(self._instructions or self._data_accesses) // self._period), 1)
        return LabelCounts(
            self._instructions,
            self._data_accesses,
            self._misses[: self._labels],
            self._timeline[: self._functions, :periods],
            self._period,
            *curves_of(self._depths[: self._functions], self._data_level),
        )

    def _make_room(self, workers: Workers[_Scratch]) -> np.ndarray:
        functions = self._label_functions()
        if len(functions) > self._labels:
            self._functions = max(self._functions, int(functions[self._labels :].max()) + 1)
            self._labels = len(functions)
        if self._labels > len(self._misses) or self._functions > len(self._timeline):
            workers.wait()
            self._misses = grown(self._misses, self._labels)
            self._timeline, self._depths = grown(self._timeline, self._functions), grown(self._depths, self._functions)
        return functions

    def _advance(self, tally: Tally, workers: Workers[_Scratch]) -> tuple[int, np.ndarray]:
        """The period in which a batch starts, and where its periods end. They double in length as the run goes on."""
        if tally.instructions and not self._instructions:  # data before the first instruction lies in period 0
            self._merge_periods(PERIODS, workers)
            self._period = 1
        counts_data = not self._instructions + tally.instructions
        start = self._data_accesses if counts_data else self._instructions
        self._instructions += tally.instructions
        self._data_accesses += tally.data_accesses
        length = tally.data_accesses if counts_data else tally.instructions
        factor = 1 << (max(start + length - 1, 0) // (PERIODS * self._period)).bit_length()
        if factor > 1:
            self._merge_periods(min(factor, PERIODS), workers)
            self._period *= factor
        first = max(start - 1, 0) // self._period  # data at the start of a batch belongs to the instruction before
        return first, tally.cut(range((first + 1) * self._period - start, length, self._period), counts_data).ends

    def _merge_periods(self, factor: int, workers: Workers[_Scratch]) -> None:
        workers.wait()
        _merge_periods(self._timeline[: self._functions], factor)

    def _job(
        self,
        events: Events,
        tally: Tally,
        functions: np.ndarray,
        first_period: int,
        ends: np.ndarray,
        scratch: _Scratch,
    ) -> Iterator[bool]:
        whole, count = tally.cut(range(0)), len(events.words)
        scratch.marks, scratch.passed = grown(scratch.marks, count + WORD), grown(scratch.passed, count)

        def simulate(cache: _Cache, visits: Visits, bound: int, blocks: np.ndarray) -> None:
            stream = visits.stream(_STREAMS.get(cache.level.name, BOTH))
            depths, level = cache.visit(stream, bound, blocks), cache.level
            found = stream.accesses, depths, events.labels, functions, visits.spare()
            is_last = not self._unified or level.name == TLB or cache is self._unified[-1][0]
            passed, tables = scratch.marks[: 0 if is_last else count], (self._misses, self._timeline)
            _blame(stream.missed, *found, first_period, ends, cache.index, level.lines, *tables, passed)
            if level is self._data_level:
                _count_depths(self._shallowest, *found, self._depths)

        scratch.thinner.thin(events, tally.bytes, whole)
        for first, visits in zip(self._first, scratch.thinner.visits, strict=True):
            yield IN_ORDER
            first.numbering.number(*visits.lines_and_numbers())
            bound, blocks = first.numbering.bound, first.numbering.blocks
            visits.split()
            for cache in first.caches:
                yield IN_ORDER
                simulate(cache, visits, bound, blocks)
        visits = scratch.thinner.visits[0]
        for cache, numbering in self._unified:
            yield ANY_ORDER
            passed = scratch.passed[: list_marked(scratch.marks, count, scratch.passed)]
            scratch.marks[:count] = 0
            visits.make_room(events, tally.bytes, cache.level.line_bytes, 1)
            visits.visit_each_touch(events, passed, whole.ends, cache.level.line_bytes)
            yield IN_ORDER
            numbering.number(*visits.lines_and_numbers())
            simulate(cache, visits, numbering.bound, numbering.blocks)


@kernel
def _blame(
    missed: np.ndarray,
    accesses: np.ndarray,
    depths: np.ndarray,
    labels: np.ndarray,
    functions: np.ndarray,
    missing: np.ndarray,
    first_period: int,
    ends: np.ndarray,
    level: int,
    lines: int,
    misses: np.ndarray,
    timeline: np.ndarray,
    passed: np.ndarray,
) -> None:
    """Count each miss, and mark its event in `passed` unless that is empty. `missing` is scratch."""
    count, part = uint64(list_at_least(missed, 1, missing)), uint64(0)
    for i in range(count):
        prefetch(labels, signed(accesses[missing[min(i + uint64(_AHEAD), count - uint64(1))]] >> 1))
        event, depth = uint64(accesses[missing[i]] >> 1), depths[missing[i]]
        while event >= uint64(ends[part]):
            part += uint64(1)
        label, cause = labels[event], _CONFLICT - (depth >= lines) - (depth == COLD)
        misses[label, uint64(level), uint64(cause)] += 1
        timeline[functions[label], uint64(first_period) + part, uint64(level)] += 1
        if len(passed):
            passed[event] = MARKED


@kernel
def _count_depths(
    shallowest: int,
    accesses: np.ndarray,
    depths: np.ndarray,
    labels: np.ndarray,
    functions: np.ndarray,
    deep: np.ndarray,
    counts: np.ndarray,
) -> None:
    """`deep` is scratch."""
    for i in range(list_at_least(depths, shallowest, deep)):
        counts[functions[labels[uint64(accesses[deep[i]] >> 1)]], uint64(bin_of(depths[deep[i]]))] += 1


@kernel
def _merge_periods(timeline: np.ndarray, factor: int) -> None:
    for function in range(len(timeline)):
        for period in range(1, PERIODS):
            for level in range(timeline.shape[2]):
                if timeline[function, period, level]:  # pages of zeros are left untouched
                    timeline[function, period // factor, level] += timeline[function, period, level]
                    timeline[function, period, level] = 0
