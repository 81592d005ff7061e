"""Open a saved trace, and check at its end that it was whole."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from perfcast.errors import PerfcastError, naming
from perfcast.tracing import formats
from perfcast.tracing.formats.reader import Records
from perfcast.tracing.recording import Recording


@contextmanager
def reading(
    saved: str | Path,
    trace_format: str | None,
    layout: str | None,
    allow_partial: bool,
    recording: Recording,
    facts: dict[str, Any],
) -> Iterator[tuple[str, Iterator[Records]]]:
    """The trace's name and its batches; "-" is standard input. How it is read goes into `facts`."""
    name = "standard input" if saved == "-" else Path(saved).name
    with (
        sys.stdin.buffer if saved == "-" else Path(saved).open("rb") as file,
        naming(name),
        formats.opened(file, trace_format, layout) as (facts["format"], reader, stream),
    ):
        facts["layout"] = reader.layout
        yield name, reader.batches(stream)
        if not recording.stopped and (missing := reader.what_is_missing()):
            if not allow_partial:
                raise PerfcastError(f"{missing}. Record it again, or use --allow-partial to count what is there")
            recording.stopped = "partial_trace"
