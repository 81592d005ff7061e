"""The two ways to make a miss table: from a running program, and from a saved trace."""

import sys
from collections.abc import Iterable, Iterator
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
from perfcast.tracing.formats.reader import Records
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
    layout: str | None = None,
) -> dict[str, Any]:
    """Write the miss table of a saved trace; "-" is standard input. Returns the facts stored with it."""
    refuse_inputs([Path(output)], [Path("/dev/stdin" if saved == "-" else saved)])
    name = "standard input" if saved == "-" else Path(saved).name
    facts: dict[str, Any] = {}
    with (
        sys.stdin.buffer if saved == "-" else Path(saved).open("rb") as file,
        _recording(Path(output), cache or CacheSettings(), facts) as recording,
        naming(name),
        formats.opened(file, trace_format, layout) as (facts["format"], reader, stream),
    ):
        facts["layout"] = reader.layout
        batches = _refusing_idle_options(reader.batches(stream), recording.settings)
        recording.record(map(Records.accesses, batches), name)
        if not recording.stopped and (missing := reader.what_is_missing()):
            if not allow_partial:
                raise PerfcastError(f"{missing}. Record it again, or use --allow-partial to count what is there")
            recording.stopped = "partial_trace"
    return facts


def _refusing_idle_options(batches: Iterable[Records], cache: CacheSettings) -> Iterator[Records]:
    """The same batches. If they end without an instruction, the options that count instructions are refused."""
    has_records = has_instructions = False
    for batch in batches:
        has_records = has_records or len(batch.kinds) > 0
        has_instructions = has_instructions or batch.instructions() > 0
        yield batch
    keys = ("window", "skip_instructions", "max_instructions")
    idle = [f"--{key.replace('_', '-')}" for key in keys if key in cache.model_fields_set and getattr(cache, key)]
    if idle and has_records and not has_instructions:
        raise PerfcastError(
            f"the trace has no instruction fetches for {' and '.join(idle)} to count. Without"
            f" {'them' if len(idle) > 1 else 'it'}, the whole trace is one window"
        )
