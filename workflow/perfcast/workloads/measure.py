"""Trace one workload of a study."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from perfcast.cache.settings import CacheSettings
from perfcast.tracing.settings import Program, Tracer
from perfcast.tracing.trace import trace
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


def trace_workload(run: Run, cache: CacheSettings, tracer: Tracer, output: Path) -> None:
    with TemporaryDirectory() as scratch:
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
        trace(program, output, cache, tracer)
