"""Sample the instructions of each window, to learn which functions run in it.

A window is cut into equal parts, and one instruction is drawn from each. Every instruction is then as likely as any
other, so no loop can keep in step with the samples. The draws are the same in every run.
"""

import numpy as np

from perfcast.cache.events import Events, Tally
from perfcast.cache.mix_storage import MixWriter, Samples
from perfcast.cache.settings import CacheSettings
from perfcast.tracing.channel import Channel
from perfcast.tracing.code_names import CodeNames

_FEWEST_SAMPLES, _MOST_SAMPLES = 32, 256  # in a window
_INSTRUCTIONS_A_SAMPLE = 1000  # between those limits, so that short windows stay cheap
_ROUND = 2**16  # samples that are drawn and named at once, which spreads the cost of calling NumPy


def samples_per_window(window: int) -> int:
    return min(window, max(_FEWEST_SAMPLES, min(_MOST_SAMPLES, window // _INSTRUCTIONS_A_SAMPLE)))


def drawn(windows: int, window: int, rng: np.random.Generator) -> np.ndarray:
    """Instructions as [window, sample], each counted from the start of its window, and rising."""
    count = samples_per_window(window)
    parts, (whole, rest) = np.arange(count), divmod(window, count)
    return parts * whole + (parts * rest + rng.integers(window, size=(windows, count))) // count


class CodeSampler:
    """Of one process image."""

    def __init__(self, settings: CacheSettings, channel: Channel, process: int, writer: MixWriter) -> None:
        self._window, self._process, self._writer = settings.window, process, writer
        self._names, self._rng = CodeNames(channel), np.random.default_rng(0)
        self._each = samples_per_window(settings.window)
        self._windows_in_round = max(1, min(_ROUND // self._each, 2**60 // settings.window))
        self._stop = settings.max_instructions or 2**62
        self._executed = -settings.skip_instructions  # so window 0 starts at 0
        self._events_before = 0
        self._begin_round(0)

    def _begin_round(self, first_window: int) -> None:
        self._windows = first_window + np.arange(self._windows_in_round)
        places = drawn(self._windows_in_round, self._window, self._rng)
        self._wanted = (self._windows[:, None] * self._window + places).ravel()
        self._events, self._addresses = np.empty_like(self._wanted), np.empty(len(self._wanted), np.uint64)
        self._taken = 0

    def sample(self, events: Events, tally: Tally) -> None:
        """Takes the image's batches in order."""
        end = min(self._executed + tally.instructions, self._stop)
        while self._wanted[self._taken] < end:
            some = slice(self._taken, int(self._wanted.searchsorted(end)))
            tally.find_fetches(self._wanted[some] - self._executed, self._events[some], self._addresses[some])
            self._events[some] += self._events_before
            self._taken = some.stop
            if self._taken == len(self._wanted):
                self.finish()
                self._begin_round(self._windows[-1] + 1)
        self._executed += tally.instructions
        self._events_before += len(events.words)

    def finish(self) -> None:
        """Write the samples of this round."""
        if not self._taken:
            return
        codes = np.full(len(self._wanted), np.iinfo(np.int32).max, np.int32)  # those not reached sort last
        codes[: self._taken] = self._names.codes(self._events[: self._taken], self._addresses[: self._taken])
        codes = np.sort(codes.reshape(-1, self._each)).ravel()[: self._taken]
        is_first = np.diff(codes, prepend=-1) != 0
        is_first[:: self._each] = True
        firsts = np.flatnonzero(is_first)
        samples = Samples(self._windows[firsts // self._each], codes[firsts], np.diff(firsts, append=self._taken))
        self._writer.add(self._process, samples, self._names.names)
