"""Start a program under Valgrind, make sure that it ends, and say why it failed."""

import os
import re
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from perfcast.dependencies.environment import inherited
from perfcast.errors import PerfcastError
from perfcast.system import machine
from perfcast.system.processes import end_with_parent, kill_group
from perfcast.toolchain.programs import find_valgrind, version
from perfcast.tracing.settings import Program
from perfcast.user_input.commands import check_runnable

MAX_THREADS = 4000  # alive at once, in one process. Valgrind runs out of memory mappings not far above.
_OPTIONS = (
    f"--max-threads={MAX_THREADS + 2}",  # it keeps two slots for itself
    "--command-line-only=yes",  # VALGRIND_OPTS and .valgrindrc would change what is counted
    "--vgdb=no",
    "--fair-sched=try",  # else a spinning thread can starve the one that it waits for
    # JVMs recover from faults in the code that they generate, and need every register exact to do so.
    "--px-default=allregs-at-mem-access",
    "--px-file-backed=unwindregs-at-mem-access",
)
_CRASHES = (signal.SIGILL, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGSEGV)


def run_facts(tracer: str) -> dict[str, Any]:
    """What is stored with the counts of a program, about how it was run."""
    return {"tracer": tracer, "valgrind": version(find_valgrind()), "machine": machine.describe()}


def program_environment(program: Program) -> dict[str, str]:
    names = [*os.environ] if program.inherit_env else []
    return inherited(names) | program.env


@contextmanager
def running(
    program: Program, options: Sequence[str], env: Mapping[str, str], keep_fds: Sequence[int] = ()
) -> Iterator[subprocess.Popen[bytes]]:
    """The program under Valgrind, in a session of its own. All of that session is killed afterwards."""
    environment = program_environment(program) | dict(env)
    check_runnable(program.command[0], program.cwd, environment["PATH"])
    with ExitStack() as files:
        process = subprocess.Popen(
            [find_valgrind(), *_OPTIONS, *options, "--", *program.command],
            cwd=program.cwd,
            env=environment,
            stdin=files.enter_context(program.stdin.open("rb")) if program.stdin else None,
            stdout=files.enter_context(program.stdout.open("wb")) if program.stdout else None,
            pass_fds=keep_fds,
            start_new_session=True,
            preexec_fn=partial(end_with_parent, os.getpid()),
        )
    try:
        yield process
    finally:
        kill_group(process)
        process.wait()


def check_outcome(program: Program, exit_code: int | None, messages: str) -> None:
    """Raise unless the run ended as it should. `exit_code` is None if perfcast stopped the program.

    A crash of any traced process counts, since a pipeline or launcher may hide it from the exit code.
    """
    name = Path(program.command[0]).name
    signals = [int(number) for number in re.findall(r"default action of signal (\d+)", messages)]
    failure = re.search(
        r"^(valgrind: .*|vex: the `impossible'.*|.*Assertion .* failed.*|.*perfcast: lost.*)", messages, re.M
    )
    # Lackey fails an assertion on such an instruction before the program gets its signal.
    if "unhandled instruction" in messages and (failure or signal.SIGILL in signals):
        raise PerfcastError(
            f"{name} ran an instruction that Valgrind doesn't know, such as AVX-512 or SVE (SIGILL).\n"
            "Recompile it and its libraries without -march=native: use -march=x86-64-v3, or -march=armv8-a."
        )
    if "Max number of threads is too low" in messages:
        raise PerfcastError(
            f"{name} has more than the {MAX_THREADS:,} threads at once that can be traced: give it fewer"
        )
    if failure:
        raise PerfcastError(f"Valgrind failed while running {name}: {failure[0]}")
    codes = [-number for number in signals if number in _CRASHES] + ([] if exit_code is None else [exit_code])
    for code in codes:
        as_shell = code if code >= 0 else 128 - code
        if as_shell not in program.exit_codes:
            what = f"exited with code {code}" if code >= 0 else f"died of signal {-code} ({signal.strsignal(-code)})"
            who = name if code == exit_code else f"a process started by {name}"
            raise PerfcastError(f"{who} {what}. If that is expected, use --exit-code {as_shell} (config: exit_codes)")
