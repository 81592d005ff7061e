"""One run's process images, each profiled on its own into a shared miss table."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass

from perfcast.cache.accesses import Accesses
from perfcast.cache.profile import Profile, Windows
from perfcast.cache.settings import CacheSettings
from perfcast.cache.writer import MissWriter
from perfcast.progress import Progress


@dataclass
class Image:
    process: int
    program: str
    instructions: int = 0
    data_accesses: int = 0


class Recording:
    def __init__(self, settings: CacheSettings, writer: MissWriter, progress: Progress) -> None:
        self.settings = settings
        self.images: list[Image] = []
        self.stopped: str | None = None  # the limit that ended the run, if one did
        self._writer, self._progress = writer, progress
        self._executed, self._started = 0, 0.0
        self._lock = threading.Lock()

    def record(self, batches: Iterable[Accesses], program: str) -> None:
        """Profile one image until it ends or reaches max_instructions. Any thread may call this."""
        with self._lock:
            self._started = self._started or time.monotonic()
            image = Image(len(self.images), program)
            self.images.append(image)

        def emit(windows: Windows) -> None:
            image.instructions += int(windows.instructions.sum())
            image.data_accesses += int(windows.data_accesses.sum())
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

    def must_stop(self, time_limit: float | None) -> bool:
        """The time limit runs from the program's start, so building the tool takes none of it."""
        if not self.stopped and time_limit and self._started and time.monotonic() - self._started >= time_limit:
            self.stopped = "time_limit"
        return self.stopped is not None
