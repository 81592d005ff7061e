"""The two ways to make a miss table: from a running program, and from a saved trace."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perfcast.cache.settings import CacheSettings
from perfcast.cache.writer import miss_table
from perfcast.errors import PerfcastError
from perfcast.output.files import refuse_inputs
from perfcast.system.progress import Progress
from perfcast.tracing.settings import Program, Tracer
from perfcast.tracing.valgrind import run_facts
from perfcast.tracing.window_recording import WindowRecording

if TYPE_CHECKING:
    from perfcast.tracing.formats.reader import Records


@contextmanager
def _recording(output: Path, cache: CacheSettings, facts: dict[str, Any]) -> Iterator[WindowRecording]:
    """Fills in `facts`, and stores them with the table."""
    with miss_table(output, cache, facts) as writer, Progress() as progress:
        recording = WindowRecording(cache, writer, progress)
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
    facts = run_facts(tracer)
    with _recording(Path(output), cache or CacheSettings(), facts) as recording:
        recording.file_log = file_log
        import_module(f"perfcast.tracing.{tracer}").run(program, recording)  # Lackey's reader would import numba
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
    facts: dict[str, Any] = {}

    from perfcast.tracing.saved import reading

    with (
        _recording(Path(output), cache or CacheSettings(), facts) as recording,
        reading(saved, trace_format, layout, allow_partial, recording, facts) as (name, batches),
    ):
        recording.record((batch.events() for batch in _refusing_idle_options(batches, recording.settings)), name)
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
