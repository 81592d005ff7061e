"""The miss profile of one address space: every stream, line size and cache size, window by window."""

import copy
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle
from typing import NamedTuple

import numpy as np

from perfcast.cache.accesses import Accesses
from perfcast.cache.numbering import IS_FETCH, Numbering
from perfcast.cache.sets import Sets
from perfcast.cache.settings import STREAMS, CacheSettings
from perfcast.cache.stack import COLD, Stack
from perfcast.cache.streams import SCRATCH, anchors, coarsen, count_misses, select

_INSTR, _DATA, _BOTH = range(len(STREAMS))
_MOST_WINDOWS = 4096  # in one step, which bounds memory when windows are tiny
_STEPS_AHEAD = 4  # that may wait for the caches' threads


class Windows(NamedTuple):
    """Counts for consecutive windows. Columns follow `columns(settings)`."""

    first: int
    instructions: np.ndarray
    data_accesses: np.ndarray
    misses: np.ndarray
    working_set_lines: np.ndarray
    cold_misses: np.ndarray  # accesses that touch a line for the first time, and so miss in any cache


def columns(settings: CacheSettings) -> list[tuple[str, int, int]]:
    """Stream, line size and cache size."""
    return [(s, line, size) for line in settings.line_bytes for s in STREAMS for size in settings.sizes(line)]


class _Touches(NamedTuple):
    touches: np.ndarray
    ends: np.ndarray  # where each window's touches end


def _anchors(settings: CacheSettings) -> np.ndarray:
    return anchors(settings.ways or min(settings.sizes(line)[0] // line for line in settings.line_bytes))


class _Caches:
    """Every stream and cache size for one line size, on a thread of their own."""

    def __init__(self, settings: CacheSettings, line_bytes: int, numbering: Numbering) -> None:
        self.thread = ThreadPoolExecutor(1)
        self._coarser_by = (line_bytes // numbering.line_bytes).bit_length() - 1
        self._lines_in_block = numbering.lines_in_block >> self._coarser_by
        capacities = [size // line_bytes for size in settings.sizes(line_bytes)]
        self._anchors = _anchors(settings)
        self._is_data_only = True  # until the first fetch, the unified cache is the data cache
        self._stacks = [Stack() for _ in STREAMS]  # with sets too, for the working set
        self._sets = [Sets(capacities, settings.ways, self._lines_in_block) for _ in STREAMS if settings.ways]
        # The last limit counts cold misses. Sets give the number of caches missed in place of a depth.
        self._limits = np.minimum([*capacities, COLD], COLD).astype(np.uint32)
        self._set_limits = np.arange(1, len(capacities) + 1, dtype=np.uint32)
        self._buffers, self._scratch = _Buffers(2), np.empty(SCRATCH, np.uint32)

    def count(self, streams: list[_Touches], blocks: np.ndarray) -> np.ndarray:
        """Misses, working sets and cold misses, as [window, 3, column]."""
        counts = np.zeros((3, len(STREAMS), len(streams[0].ends), len(self._set_limits)), np.int64)
        if self._is_data_only and streams[_INSTR].ends[-1]:
            self._is_data_only = False
            self._stacks[_BOTH] = copy.deepcopy(self._stacks[_DATA])
            self._sets[_BOTH:] = copy.deepcopy(self._sets[_DATA:_BOTH])
        for stream, (touches, touch_ends) in enumerate(streams):
            if stream == _BOTH and self._is_data_only:
                counts[:, _BOTH] = counts[:, _DATA]
                continue
            (lines, depths), ends = self._buffers.take(touch_ends[-1]), np.empty_like(touch_ends)
            if self._coarser_by:
                coarsen(touches, touch_ends, self._coarser_by, self._anchors, self._scratch, lines, ends)
            else:
                lines, ends = touches, touch_ends
            fresh = self._stacks[stream].touch(lines, ends, len(blocks) * self._lines_in_block, depths)
            limits = self._limits[-1:] if self._sets else self._limits
            deep = np.zeros((len(ends), len(limits)), np.int64)
            count_misses(lines, depths, ends, limits, self._scratch, deep)
            counts[1, stream], counts[2, stream] = fresh[:, None], deep[:, -1:]
            if self._sets:
                self._sets[stream].touch(lines[: ends[-1]], blocks, depths)
                count_misses(lines, depths, ends, self._set_limits, self._scratch, counts[0, stream])
            else:
                counts[0, stream] = deep[:, :-1]
        return counts.transpose(2, 0, 1, 3).reshape(counts.shape[2], 3, -1)


class _Buffers:
    """Arrays that are used again, since a new one would fault in every page."""

    def __init__(self, count: int) -> None:
        self._arrays = np.empty((count, 0), np.uint32)

    def take(self, length: int) -> np.ndarray:
        if length > self._arrays.shape[1]:
            self._arrays = np.empty((len(self._arrays), 2 * length), np.uint32)
        return self._arrays


class Profile:
    """Feed it batches, then call `finish`. Each window is handed to `emit` once it is complete."""

    def __init__(self, settings: CacheSettings, emit: Callable[[Windows], None]) -> None:
        self._settings, self._emit = settings, emit
        self._numbering = Numbering(settings.line_bytes, settings.max_lines)
        self._caches = [_Caches(settings, line, self._numbering) for line in settings.line_bytes]
        self._anchors, self._scratch, self._raw = _anchors(settings), np.empty(SCRATCH, np.uint32), _Buffers(2)
        self._buffers = cycle([_Buffers(len(STREAMS)) for _ in range(_STEPS_AHEAD + 1)])
        self._steps: deque[tuple[np.ndarray, list[Future[np.ndarray]]]] = deque()
        self._start = settings.skip_instructions
        self._stop = self._start + (settings.max_instructions or 2**62)
        self.executed = 0  # instructions seen, skipped ones too
        self.is_full = False  # whether an instruction past max_instructions has come
        self._window = -1 if self._start else 0  # skipped instructions warm the caches as window -1
        self._next_boundary = self._start or settings.window
        self._data_accesses = 0
        self._counts = np.zeros((3, len(columns(settings))), np.int64)

    @property
    def instructions(self) -> int:
        """Instructions in the windows so far."""
        return max(self.executed - self._start, 0)

    def feed(self, batch: Accesses) -> None:
        end = self.executed + batch.instructions()
        if end > self._stop:
            batch, (position,) = batch.cut(np.array([self._stop - self.executed]))
            batch, end, self.is_full = batch.part(0, position), self._stop, True
        boundaries = np.array(range(self._next_boundary, end, self._settings.window), np.int64)
        batch, positions = batch.cut(boundaries - self.executed)
        self._next_boundary += len(boundaries) * self._settings.window
        self.executed, start = end, 0
        for first in range(0, len(positions) + 1, _MOST_WINDOWS):
            cuts = positions[first : first + _MOST_WINDOWS]
            stop = cuts[-1] if len(cuts) == _MOST_WINDOWS else len(batch.sizes)
            self._submit(batch.part(start, stop), np.append(cuts, stop) - start)
            start = stop

    def finish(self) -> None:
        while self._steps:
            self._collect()
        if self._window >= 0 and (self.instructions or self._data_accesses):
            self._close(np.array([self._data_accesses]), self._counts[None])

    def _submit(self, batch: Accesses, ends: np.ndarray) -> None:
        most = self._numbering.most_touches(batch)
        (touches, selected), streams = self._raw.take(most), []
        touch_ends = self._numbering.touch(batch, ends, touches)
        for flag, lines in zip((IS_FETCH, 0, None), next(self._buffers).take(most), strict=True):
            stream_touches, stream_ends = touches, touch_ends.copy()
            if flag is not None:
                stream_touches = selected
                select(touches, touch_ends, flag, stream_touches, stream_ends)
            streams.append(_Touches(lines, np.empty_like(ends)))
            coarsen(stream_touches, stream_ends, 0, self._anchors, self._scratch, *streams[-1])
        futures = [caches.thread.submit(caches.count, streams, self._numbering.blocks) for caches in self._caches]
        self._steps.append((batch.data_accesses(ends), futures))
        if len(self._steps) > _STEPS_AHEAD:
            self._collect()

    def _collect(self) -> None:
        data_accesses, futures = self._steps.popleft()
        counts = np.concatenate([future.result() for future in futures], axis=2)
        counts[0] += self._counts
        data_accesses[0] += self._data_accesses
        self._counts, self._data_accesses = counts[-1], data_accesses[-1]
        self._close(data_accesses[:-1], counts[:-1])

    def _close(self, data_accesses: np.ndarray, counts: np.ndarray) -> None:
        numbers = self._window + np.arange(len(counts))
        self._window += len(counts)
        kept = numbers >= 0
        if kept.any():
            window = self._settings.window
            instructions = np.minimum(self.instructions - numbers[kept] * window, window)
            self._emit(Windows(numbers[kept][0], instructions, data_accesses[kept], *counts[kept].swapaxes(0, 1)))
