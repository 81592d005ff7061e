"""Trace one workload of a study, and record what it read."""

import os
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from perfcast.cache.settings import CacheSettings
from perfcast.dependencies.environment import inherited
from perfcast.dependencies.events import Action, Event
from perfcast.dependencies.launch import launch
from perfcast.dependencies.record import store
from perfcast.dependencies.survey import Observation, Survey, moment
from perfcast.dependencies.untimed import untimed_run
from perfcast.output.files import whole_file
from perfcast.system.watchdog import Watchdog
from perfcast.tracing.file_log import read_events
from perfcast.tracing.settings import Program, Tracer
from perfcast.tracing.trace import trace
from perfcast.tracing.valgrind import program_environment
from perfcast.workloads.inputs import INPUTS
from perfcast.workloads.settings import Run

# What would otherwise differ from one run or machine to the next. A workload's own `env` overrides it.
_FIXED_ENVIRONMENT = {
    "LC_ALL": "C",
    "TZ": "UTC",
    "PYTHONHASHSEED": "0",
    "PERL_HASH_SEED": "0",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}


def _traced(program: Program, cache: CacheSettings, tracer: Tracer, output: Path) -> list[Event]:
    """Write the miss table, and return what the program did to files."""
    if tracer == "fast":
        with NamedTemporaryFile() as log:
            trace(program, output, cache, tracer, Path(log.name))
            return read_events(Path(log.name))
    # Lackey shows no files, so the program runs again natively. It computes over a hundred times faster then, and
    # soon gets as far as a trace that was cut short, but it waits as long as it did before.
    facts = trace(program, output, cache, tracer)
    seconds = facts["seconds"]
    limit = min(seconds, 60) + seconds / 10 if facts["stopped"] else 10 + 2 * seconds
    env = program_environment(program)
    return untimed_run(Watchdog(), program.command, program.cwd, env, limit, "use the fast tracer", program.stdin)


def trace_workload(
    run: Run,
    cache: CacheSettings,
    tracer: Tracer,
    output: Path,
    environment: dict[str, str] | None = None,
    writes: tuple[Path, ...] = (),
) -> None:
    """`environment` is what the workflow's main process would have the program inherit. `writes` are left out."""
    survey = Survey(repr(run), inherited() if environment is None else environment, run.env, writes)
    with TemporaryDirectory() as scratch, whole_file(output) as staged:
        if run.input:
            INPUTS[run.input](Path(scratch), run.scale)
        program = Program(
            command=run.command,
            cwd=Path(scratch) if run.input else run.cwd,
            env=_FIXED_ENVIRONMENT | run.env,
            inherit_env=False,
            stdin=run.stdin or Path(os.devnull),
            stdout=Path(os.devnull),
            exit_codes=run.exit_codes,
            time_limit=run.time_limit,
        )
        env, began_ns = program_environment(program), moment()
        events = [Event(Action.WRITE, scratch), *launch(run.command[0], program.cwd, env, run.stdin)]
        events += _traced(program, cache, tracer, staged)
        store(output, survey, survey.findings({"": Observation(events, run.command[0], env["PATH"])}, began_ns))
