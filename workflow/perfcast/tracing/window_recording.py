"""Record each process image's windows in one miss table."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from perfcast.cache.settings import CacheSettings
from perfcast.cache.writer import MissWriter, Windows
from perfcast.system.progress import Progress
from perfcast.tracing.channel import Channel
from perfcast.tracing.recording import Recording

if TYPE_CHECKING:
    from perfcast.cache.events import Events


@dataclass
class Image:
    process: int
    program: str
    instructions: int = 0
    data_accesses: int = 0
    cold_misses: dict[str, dict[str, int]] = field(default_factory=dict)  # by stream, and then by line size


class WindowRecording(Recording):
    def __init__(self, settings: CacheSettings, writer: MissWriter, progress: Progress) -> None:
        super().__init__(progress)
        self.settings, self._writer = settings, writer
        self._images: list[Image] = []

    @property
    def images(self) -> list[Image]:
        return sorted(self._images, key=lambda image: image.process)

    def tool_options(self) -> list[str]:
        caches = [f"--line-bytes={min(self.settings.line_bytes)}", f"--lines-between={self.settings.safe_lines()}"]
        return [*caches, "--name-code=yes", "--show-below-main=yes"]

    def record_channel(self, channel: Channel) -> None:
        self.record(channel.batches(), channel.program, channel)

    def record(self, batches: Iterable[Events], program: str, channel: Channel | None = None) -> None:
        """Count one image until it ends or reaches max_instructions. With a `channel`, its code is sampled too."""
        image, caches = Image(self._begin_image(), program), self.settings.columns()
        self._images.append(image)
        cold_misses = np.zeros(len(caches), np.int64)

        def emit(windows: Windows) -> None:
            image.instructions += int(windows.instructions.sum())
            image.data_accesses += int(windows.data_accesses.sum())
            cold_misses[:] += windows.cold_misses.sum(axis=0)
            self._writer.add(image.process, windows)

        from perfcast.cache.windows import WindowCounter

        counter = WindowCounter(self.settings, emit)
        if channel:
            from perfcast.tracing.code_sampling import CodeSampler

            sampler = CodeSampler(self.settings, channel, image.process, self._writer.mix)
            is_full = counter.count(batches, self._count, sampler.sample)
            sampler.finish()
        else:
            is_full = counter.count(batches, self._count)
        if is_full:
            self.stopped = "max_instructions"
        for (stream, line_bytes, _), count in zip(caches, cold_misses, strict=True):
            image.cold_misses.setdefault(stream, {})[str(line_bytes)] = int(count)

    def _load_engine(self) -> None:
        from perfcast.cache.events import one_fetch
        from perfcast.cache.windows import WindowCounter

        WindowCounter(self.settings, lambda _: None).count([one_fetch()])
