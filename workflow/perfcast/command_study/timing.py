"""Time the user's commands."""

import math
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryFile
from threading import Timer

from perfcast.command_study.settings import PLACEHOLDER, Commands
from perfcast.errors import PerfcastError
from perfcast.measuring.placement import take
from perfcast.measuring.settings import Instance, Placement, Sampler
from perfcast.measuring.shards import write_shard
from perfcast.measuring.trials import Subject
from perfcast.system import machine
from perfcast.system.processes import exit_code, kill_group
from perfcast.toolchain.programs import search_path
from perfcast.user_input.commands import check_runnable

_TRIES_TO_WORK = 10  # an algorithm that exits with an error this often before it ever works is broken
_TAIL_BYTES = 1000
_THREAD_COUNTS = [f"{name}_NUM_THREADS" for name in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")]


class CommandSubject(Subject):
    def __init__(self, commands: Commands, identities: dict[str, str], pinning: str = "none") -> None:
        self.algorithms, self.set_up = list(commands.algorithms), {}
        self._commands, self._identities = commands, identities
        # Snakemake sets the counts from --cores, on which a timing must not depend.
        self._env = os.environ | dict.fromkeys(_THREAD_COUNTS, str(machine.usable_cpus())) | {"PATH": search_path()}
        if pinning != "none":
            self._env |= {"OMP_PROC_BIND": pinning, "OMP_PLACES": "cores"}
        self._instance: Instance = {}
        self._early_errors = dict.fromkeys(self.algorithms, 0)  # until an algorithm first works

    def identity(self, algorithm: str) -> str:
        return self._identities[algorithm]

    def prepare(self, instance: Instance) -> None:
        self._instance = instance

    def _filled(self, word: str) -> str:
        return PLACEHOLDER.sub(lambda found: str(self._instance.get(found[1], found[0])), word)

    def _run(self, algorithm: str) -> tuple[float, int, str, str]:
        """Wall time, exit status, and the ends of standard output and error."""
        own = self._commands
        command = [*map(self._filled, own.algorithms[algorithm])]
        env = self._env | {name: self._filled(value) for name, value in own.env.items()}
        check_runnable(command[0], own.cwd, env["PATH"])
        with TemporaryFile() as printed, TemporaryFile() as errors:
            stdout = printed if own.seconds == "printed" else subprocess.DEVNULL
            start = time.perf_counter()
            process = subprocess.Popen(
                command,
                cwd=own.cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=errors,
                start_new_session=True,
            )
            # Waiting with a timeout would poll, and round the time up to the next poll.
            timer = Timer(own.timeout, kill_group, [process])
            timer.start()
            try:
                exit_code(process)
                seconds = time.perf_counter() - start
            finally:
                timer.cancel()
                timer.join()
                kill_group(process)
                status = process.wait()
            tails = (
                os.pread(file.fileno(), _TAIL_BYTES, max(file.seek(0, 2) - _TAIL_BYTES, 0))
                for file in (printed, errors)
            )
            output, complaint = (tail.decode(errors="replace").strip() for tail in tails)
        return seconds, status, output, complaint

    def trial(self, algorithm: str) -> float:
        seconds, status, output, complaint = self._run(algorithm)
        if seconds >= self._commands.timeout:
            return math.inf
        if status:
            failure = f"{algorithm} exited with status {status} on {self._instance}: {complaint}"
            print(failure, file=sys.stderr)
            if algorithm in self._early_errors:
                self._early_errors[algorithm] += 1
                if self._early_errors[algorithm] == _TRIES_TO_WORK:
                    raise PerfcastError(f"{algorithm} failed {_TRIES_TO_WORK} times and never worked. Last, {failure}")
            return math.inf
        self._early_errors.pop(algorithm, None)
        return seconds if self._commands.seconds == "wall" else _printed_seconds(algorithm, output)


def _printed_seconds(algorithm: str, output: str) -> float:
    last = output.rpartition("\n")[2]
    try:
        if float(last) > 0:
            return float(last)
    except ValueError:
        pass
    raise PerfcastError(f"{algorithm} must print its seconds, above 0, as its last line, but printed {last!r}")


def time_commands(
    instances: list[Instance],
    trials: int | Sampler,
    seed: int,
    commands: Commands,
    identities: dict[str, str],
    placement: Placement,
    output: Path,
) -> None:
    take(placement)
    write_shard(CommandSubject(commands, identities, placement.pinning), instances, trials, seed, placement, {}, output)
