"""The misses of one address space, window by window: every stream, line size and cache size."""

import copy
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
from numpy import uint32

from perfcast.cache.depths import count_misses
from perfcast.cache.events import Events, Parts, Tally, tallied
from perfcast.cache.numbering import Numbering
from perfcast.cache.sets import Sets
from perfcast.cache.settings import STREAMS, CacheSettings
from perfcast.cache.stack import COLD, Stack
from perfcast.cache.thinning import Thinner, Thinning
from perfcast.cache.visits import BOTH, DATA, INSTR, Stream
from perfcast.cache.workers import IN_ORDER, Workers
from perfcast.cache.writer import Windows

_MOST_WINDOWS = 4096  # in one job, which bounds memory when windows are tiny
_FEWEST_LINES_IN_BLOCK = 16  # whose 32-bit stamps fill one line of the host's cache
_MISSES, _WORKING_SET, _COLD_MISSES = range(3)


class _Caches:
    """Every cache size for one stream and line size."""

    def __init__(self, settings: CacheSettings, line_bytes: int) -> None:
        capacities = [size // line_bytes for size in settings.sizes(line_bytes)]
        self._caches = Sets(capacities, settings.ways) if settings.ways else Stack()
        self.sizes = len(capacities)
        # The last limit counts cold misses. Sets give the number of caches missed in place of a depth.
        limits = range(1, len(capacities) + 1) if settings.ways else capacities
        self._limits = np.array([min(limit, COLD) for limit in (*limits, COLD)], uint32)

    def count(self, stream: Stream, bound: int, blocks: np.ndarray, counts: np.ndarray) -> None:
        """Fill counts[window, what, cache size]. `bound` and `blocks` are the numbering's."""
        if isinstance(self._caches, Sets):
            fresh, depths = self._caches.visit(stream, bound, blocks), stream.missed
        else:
            fresh, depths = self._caches.visit(stream, bound), stream.depths
        deep = np.zeros((len(stream.ends), len(self._limits)), np.int64)
        count_misses(stream.accesses, depths, stream.ends, self._limits, deep)
        counts[:, _MISSES], counts[:, _WORKING_SET], counts[:, _COLD_MISSES] = (
            deep[:, :-1],
            fresh[:, None],
            deep[:, -1:],
        )


def _numbering(settings: CacheSettings, line_bytes: int) -> Numbering:
    in_block = max(max(settings.line_bytes) // line_bytes, _FEWEST_LINES_IN_BLOCK)
    too_many = (
        f"the trace touches more than {settings.max_lines:,} lines of {line_bytes} bytes, counted in"
        f" aligned groups of {in_block}: use larger lines, or fewer instructions"
    )
    return Numbering(in_block, settings.max_lines, too_many)


def _thinning(settings: CacheSettings, line_bytes: int) -> Thinning:
    fewest_lines = settings.sizes(line_bytes)[0] // line_bytes
    ways = settings.ways or fewest_lines
    return Thinning.of(line_bytes, [(fewest_lines // ways, ways)], is_unified=True)


class WindowCounter:
    """Each window is handed to `emit`, on any thread but in order, once it is complete."""

    def __init__(self, settings: CacheSettings, emit: Callable[[Windows], None]) -> None:
        self._settings, self._emit = settings, emit
        self._line_sizes = sorted(settings.line_bytes)
        self._numberings = [_numbering(settings, line) for line in self._line_sizes]
        self._caches = [[_Caches(settings, line) for _ in STREAMS] for line in self._line_sizes]
        self._start = settings.skip_instructions
        self._stop = self._start + (settings.max_instructions or 2**62)
        self._executed = 0  # instructions seen, skipped ones too
        self._next_boundary = self._start or settings.window
        self._window = -1 if self._start else 0  # skipped instructions warm the caches as window -1
        self._data_accesses = 0
        self._counts = np.zeros((3, len(settings.columns())), np.int64)

    def count(
        self,
        batches: Iterable[Events],
        progress: Callable[[int], None] = lambda _: None,
        observe: Callable[[Events, Tally], None] = lambda *_: None,
    ) -> bool:
        """Count until the batches end, or until an instruction past max_instructions comes. Returns whether one did.

        `progress` is told each batch's instructions, and `observe` is shown each batch.
        """
        is_full, thinnings = False, [_thinning(self._settings, line) for line in self._line_sizes]
        with Workers((1 + len(STREAMS)) * len(self._caches) + 1, partial(Thinner, thinnings)) as workers:
            for events, tally in tallied(batches, self._line_sizes[0]):
                before = self._executed
                if tally.instructions and not before:  # until now, the unified caches were the data caches
                    workers.wait()
                    for caches in self._caches if self._data_accesses else ():
                        caches[BOTH] = copy.deepcopy(caches[DATA])
                is_full = before + tally.instructions > self._stop
                self._executed = min(before + tally.instructions, self._stop)
                self._submit(workers, events, tally, before, is_full)
                observe(events, tally)
                progress(self._executed - before)
                if is_full:
                    break
        if self._window >= 0 and (self._executed > self._start or self._data_accesses):
            self._close(np.array([self._data_accesses]), self._counts[None])
        return is_full

    def _submit(self, workers: Workers[Thinner], events: Events, tally: Tally, before: int, is_full: bool) -> None:
        boundaries = range(self._next_boundary - before, self._executed - before, self._settings.window)
        self._next_boundary += len(boundaries) * self._settings.window
        ends, resumed, data_accesses = tally.cut(boundaries)
        if is_full:
            kept = tally.cut(range(self._stop - before, self._stop - before + 1))
            ends[-1], data_accesses[-1] = kept.ends[0], data_accesses[-1] - kept.data_accesses[1]
        for first in range(0, len(ends), _MOST_WINDOWS):
            some, start = slice(first, first + _MOST_WINDOWS), ends[first - 1] if first else 0
            parts = Parts(ends[some] - start, resumed[some], data_accesses[some])
            if first:  # a job's first part continues the last of the job before, so an empty one goes in front
                parts = Parts(*(np.insert(values, 0, 0) for values in parts))
            job = partial(self._job, events.part(start, ends[some][-1]), parts, tally.bytes, self._executed > 0)
            workers.submit(job)

    def _job(
        self, events: Events, parts: Parts, total_bytes: int, has_fetches: bool, thinner: Thinner
    ) -> Iterator[bool]:
        thinner.thin(events, total_bytes, parts)
        counts = {}
        for line, visits, numbering, caches in zip(
            self._line_sizes, thinner.visits, self._numberings, self._caches, strict=True
        ):
            counts[line] = np.zeros((len(parts.ends), 3, len(STREAMS), caches[DATA].sizes), np.int64)
            yield IN_ORDER
            numbering.number(*visits.lines_and_numbers())
            bound, blocks = numbering.bound, numbering.blocks
            visits.split()
            for stream in (INSTR, DATA, BOTH):
                yield IN_ORDER
                if has_fetches or stream == DATA:
                    caches[stream].count(visits.stream(stream), bound, blocks, counts[line][:, :, stream])
                elif stream == BOTH:
                    counts[line][:, :, BOTH] = counts[line][:, :, DATA]
        yield IN_ORDER
        columns = [counts[line].reshape(len(parts.ends), 3, -1) for line in self._settings.line_bytes]
        self._add(parts.data_accesses, np.concatenate(columns, axis=2))

    def _add(self, data_accesses: np.ndarray, counts: np.ndarray) -> None:
        counts[0] += self._counts
        data_accesses[0] += self._data_accesses
        self._counts, self._data_accesses = counts[-1], data_accesses[-1]
        if len(counts) > 1:
            self._close(data_accesses[:-1], counts[:-1])

    def _close(self, data_accesses: np.ndarray, counts: np.ndarray) -> None:
        numbers = self._window + np.arange(len(counts))
        self._window += len(counts)
        kept = numbers >= 0
        if kept.any():
            window = self._settings.window
            instructions = np.minimum(self._executed - self._start - numbers[kept] * window, window)
            self._emit(Windows(numbers[kept][0], instructions, data_accesses[kept], *counts[kept].swapaxes(0, 1)))
