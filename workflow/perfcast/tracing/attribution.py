"""Count the misses of a running program, or of a saved trace, by site."""

import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perfcast.cache.levels import Level
from perfcast.system.progress import Progress
from perfcast.tracing import fast
from perfcast.tracing.channel import Channel
from perfcast.tracing.recording import Recording
from perfcast.tracing.settings import Program
from perfcast.tracing.valgrind import run_facts

if TYPE_CHECKING:
    from perfcast.cache.events import Events
    from perfcast.sites.counts import ProcessCounts, RunCounts
    from perfcast.tracing.labels import SavedTraceLabels, TracerLabels


class _SiteRecording(Recording):
    def __init__(self, levels: tuple[Level, ...], progress: Progress, meanwhile: Callable[[], None]) -> None:
        super().__init__(progress)
        self._levels, self._meanwhile = levels, threading.Thread(target=meanwhile)
        self._processes: list[ProcessCounts] = []

    def tool_options(self) -> list[str]:
        line_bytes = min(level.line_bytes for level in self._levels)
        return [f"--line-bytes={line_bytes}", "--labels=yes", "--show-below-main=yes"]

    def record_channel(self, channel: Channel) -> None:
        process = self._begin_image()

        from perfcast.tracing.labels import TracerLabels

        self._record(channel.batches(), TracerLabels(channel), process, channel.program)

    def record_saved(self, batches: Iterable[Events], labels: SavedTraceLabels, name: str) -> None:
        self._record(batches, labels, self._begin_image(), name)

    def _record(
        self, batches: Iterable[Events], labels: TracerLabels | SavedTraceLabels, process: int, name: str
    ) -> None:
        from perfcast.cache.hierarchy import HierarchyCounter
        from perfcast.sites.labels import by_site

        counts = HierarchyCounter(self._levels, labels.label_functions).count(batches, self._count)
        self._processes.append(by_site(counts, labels.labels(), self._levels, process, name))

    def _load_engine(self) -> None:
        from perfcast.cache.events import one_fetch
        from perfcast.cache.hierarchy import HierarchyCounter

        HierarchyCounter(self._levels, lambda: one_fetch().labels).count([one_fetch()])
        self._meanwhile.start()

    def counts(self, facts: dict[str, Any]) -> RunCounts:
        from perfcast.sites.counts import RunCounts

        facts = facts | {"stopped": self.stopped, "seconds": round(self._progress.seconds, 3)}
        return RunCounts(self._levels, sorted(self._processes, key=lambda counts: counts.process), facts)


def count_program(program: Program, levels: tuple[Level, ...], meanwhile: Callable[[], None]) -> RunCounts:
    """`meanwhile` is called on a thread of its own while the program runs."""
    with Progress() as progress:
        recording = _SiteRecording(levels, progress, meanwhile)
        fast.run(program, recording)
        return recording.counts(run_facts("fast"))


def count_saved(
    saved: str | Path, levels: tuple[Level, ...], trace_format: str | None, layout: str | None, allow_partial: bool
) -> RunCounts:
    from perfcast.tracing.labels import SavedTraceLabels
    from perfcast.tracing.saved import reading

    facts: dict[str, Any] = {}
    with Progress() as progress:
        recording = _SiteRecording(levels, progress, lambda: None)
        with reading(saved, trace_format, layout, allow_partial, recording, facts) as (name, batches):
            labels = SavedTraceLabels(name)
            recording.record_saved(labels.labelled(batches), labels, name)
        return recording.counts(facts)
