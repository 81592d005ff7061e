"""One run's process images, each of which is counted on its own."""

import threading
import time
from abc import ABC, abstractmethod
from itertools import count
from pathlib import Path

from perfcast.system.progress import Progress
from perfcast.tracing.channel import Channel


class Recording(ABC):
    def __init__(self, progress: Progress) -> None:
        self.stopped: str | None = None  # the limit that ended the run, if one did
        self.file_log: Path | None = None  # where the fast tracer is to log what the program does to files
        self._progress = progress
        self._numbers, self._executed, self._started = count(), 0, 0.0
        self._lock = threading.Lock()

    @abstractmethod
    def tool_options(self) -> list[str]:
        """What the fast tracer must know of the caches."""

    @abstractmethod
    def record_channel(self, channel: Channel) -> None:
        """Count one image of the fast tracer's, until it ends or the run is to stop. Any thread may call this."""

    @abstractmethod
    def _load_engine(self) -> None:
        """Import and compile it. That waits until the program is started, so that Valgrind starts meanwhile."""

    def must_stop(self, time_limit: float | None) -> bool:
        """Building the tool and the engine takes none of the time limit."""
        if not self.stopped and time_limit and self._started and time.monotonic() - self._started >= time_limit:
            self.stopped = "time_limit"
        return self.stopped is not None

    def _begin_image(self) -> int:
        """Returns its number."""
        number = next(self._numbers)
        with self._lock:
            if not self._started:
                self._load_engine()
                self._started = time.monotonic()
        return number

    def _count(self, instructions: int) -> None:
        with self._lock:
            self._executed += instructions
            self._progress.count(self._executed, "instructions")
