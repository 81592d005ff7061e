"""From a run's counts to the files of its profile."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from perfcast.report.sites.page import render
from perfcast.sites import file_names
from perfcast.sites.counts import RunCounts
from perfcast.sites.names import with_readable_names
from perfcast.sites.writer import writing_data


@contextmanager
def _without_collections() -> Iterator[None]:
    """So many new objects would start a collection, which walks all that numba imported and frees nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collections()
def store(folder: Path, counts: RunCounts, title: str) -> RunCounts:
    """Returns the counts as they are stored, with readable names."""
    counts = with_readable_names(counts)
    with writing_data(folder, counts, title):
        (folder / file_names.REPORT).write_text(render(counts, title), "utf-8", "backslashreplace")
    return counts
