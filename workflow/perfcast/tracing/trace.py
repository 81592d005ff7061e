"""The two ways to make a miss table: from a running program, and from a saved trace."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from perfcast.cache.settings import CacheSettings
from perfcast.cache.writer import miss_table
from perfcast.errors import PerfcastError, naming
from perfcast.output.files import refuse_inputs
from perfcast.system import machine
from perfcast.system.progress import Progress
from perfcast.toolchain.programs import find_valgrind, version
from perfcast.tracing import fast, formats, lackey
from perfcast.tracing.recording import Recording
from perfcast.tracing.settings import Program, Tracer

_TRACERS = {"fast": fast.run, "lackey": lackey.run}


@contextmanager
def _recording(output: Path, cache: CacheSettings, facts: dict[str, Any]) -> Iterator[Recording]:
    """Fills in `facts`, and stores them with the table."""
    with miss_table(output, cache, facts) as writer, Progress() as progress:
        recording = Recording(cache, writer, progress)
        yield recording
        facts.update(processes=[asdict(image) for image in recording.images], stopped=recording.stopped)
        facts.update(seconds=round(progress.seconds, 3))


def trace(
    program: Program,
    output: str | Path,
    cache: CacheSettings | None = None,
    tracer: Tracer = "fast",
    file_log: Path | None = None,
) -> dict[str, Any]:
    """Run a program under Valgrind and write its miss table. Returns the facts stored with the table.

    The fast tracer appends to `file_log` what the program does to files.
    """
    refuse_inputs([Path(output)], program.paths())
    facts = {"tracer": tracer, "valgrind": version(find_valgrind()), "machine": machine.describe()}
    with _recording(Path(output), cache or CacheSettings(), facts) as recording:
        recording.file_log = file_log
        _TRACERS[tracer](program, recording)
    return facts


def misses(
    saved: str | Path,
    output: str | Path,
    cache: CacheSettings | None = None,
    trace_format: str | None = None,
    allow_partial: bool = False,
) -> dict[str, Any]:
    """Write the miss table of a saved trace; "-" is standard input. Returns the facts stored with it."""
    refuse_inputs([Path(output)], [Path("/dev/stdin" if saved == "-" else saved)])
    name = "standard input" if saved == "-" else Path(saved).name
    facts: dict[str, Any] = {}
    with (
        sys.stdin.buffer if saved == "-" else Path(saved).open("rb") as file,
        _recording(Path(output), cache or CacheSettings(), facts) as recording,
        naming(name),
        formats.opened(file, trace_format) as (facts["format"], reader, stream),
    ):
        recording.record(reader.batches(stream), name)
        if not recording.stopped and (missing := reader.what_is_missing()):
            if not allow_partial:
                raise PerfcastError(f"{missing}. Record it again, or use --allow-partial to count what is there")
            recording.stopped = "partial_trace"
    return facts
