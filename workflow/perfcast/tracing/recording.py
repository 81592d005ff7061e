"""One run's process images, each profiled on its own into a shared miss table."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from perfcast.cache.accesses import Accesses
from perfcast.cache.profile import Profile, Windows, columns
from perfcast.cache.settings import CacheSettings
from perfcast.cache.writer import MissWriter
from perfcast.system.progress import Progress


@dataclass
class Image:
    process: int
    program: str
    instructions: int = 0
    data_accesses: int = 0
    cold_misses: dict[str, dict[str, int]] = field(default_factory=dict)  # by stream, and then by line size


class Recording:
    def __init__(self, settings: CacheSettings, writer: MissWriter, progress: Progress) -> None:
        self.settings = settings
        self.images: list[Image] = []
        self.stopped: str | None = None  # the limit that ended the run, if one did
        self.file_log: Path | None = None  # where the fast tracer is to log what the program does to files
        self._writer, self._progress = writer, progress
        self._executed, self._started = 0, 0.0
        self._lock = threading.Lock()

    def record(self, batches: Iterable[Accesses], program: str) -> None:
        """Profile one image until it ends or reaches max_instructions. Any thread may call this."""
        with self._lock:
            self._started = self._started or time.monotonic()
            image = Image(len(self.images), program)
            self.images.append(image)

        caches = columns(self.settings)
        cold_misses = np.zeros(len(caches), np.int64)

        def emit(windows: Windows) -> None:
            image.instructions += int(windows.instructions.sum())
            image.data_accesses += int(windows.data_accesses.sum())
            cold_misses[:] += windows.cold_misses.sum(axis=0)
            self._writer.add(image.process, windows)

        profile = Profile(self.settings, emit)
        for batch in batches:
            before = profile.executed
            profile.feed(batch)
            with self._lock:
                self._executed += profile.executed - before
                self._progress.count(self._executed, "instructions")
            if profile.is_full:
                self.stopped = "max_instructions"
                break
        profile.finish()
        for (stream, line_bytes, _), count in zip(caches, cold_misses, strict=True):
            image.cold_misses.setdefault(stream, {})[str(line_bytes)] = int(count)

    def must_stop(self, time_limit: float | None) -> bool:
        """The time limit runs from the program's start, so building the tool takes none of it."""
        if not self.stopped and time_limit and self._started and time.monotonic() - self._started >= time_limit:
            self.stopped = "time_limit"
        return self.stopped is not None
