"""Time the user's commands."""

import json
import math
import os
import subprocess
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile

from perfcast.command_study.settings import PLACEHOLDER, Commands
from perfcast.dependencies import digests
from perfcast.dependencies.environment import inherited
from perfcast.dependencies.launch import launch
from perfcast.dependencies.survey import Findings, Observation, Survey, moment
from perfcast.dependencies.untimed import untimed_run
from perfcast.errors import PerfcastError
from perfcast.measuring.placement import take
from perfcast.measuring.settings import Instance, Placement, Sampler
from perfcast.measuring.shards import write_shard
from perfcast.measuring.trials import Subject
from perfcast.system import machine
from perfcast.system.watchdog import Watchdog
from perfcast.user_input.commands import check_runnable

_TRIES_TO_WORK = 10  # an algorithm that exits with an error this often before it ever works is broken
_TAIL_BYTES = 1000
_WITHOUT_STRACE = "set `untimed_run: false` in the study, and list the files that its commands read under depends_on"
_THREAD_COUNTS = [f"{name}_NUM_THREADS" for name in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")]


class CommandSubject(Subject):
    survey: Survey

    def __init__(
        self,
        commands: Commands,
        environment: Mapping[str, str] | None = None,
        writes: Collection[Path] = (),
        pinning: str = "none",
    ) -> None:
        self.algorithms, self.set_up = list(commands.algorithms), {}
        self._commands, self._watchdog = commands, Watchdog()
        # Snakemake sets the counts from --cores, on which a timing must not depend.
        fixed = dict.fromkeys(_THREAD_COUNTS, str(machine.usable_cpus()))
        if pinning != "none":
            fixed |= {"OMP_PROC_BIND": pinning, "OMP_PLACES": "cores"}
        names = commands.inherited_names
        # A command that starts srun or mpirun needs SLURM's variables to find its job.
        self._env = inherited([*names, *(name for name in os.environ if name.startswith("SLURM_"))]) | fixed
        environment = inherited(names) if environment is None else environment
        self.survey = Survey(repr(commands), environment, {*fixed, *commands.env}, writes, names)
        self._instance: Instance = {}
        self._early_errors = dict.fromkeys(self.algorithms, 0)  # until an algorithm first works

    def identity(self, algorithm: str) -> str:
        return digests.of_text(json.dumps(self._commands.algorithms[algorithm]))[:16]

    def prepare(self, instance: Instance) -> None:
        self._instance = instance

    def _filled(self, word: str) -> str:
        return PLACEHOLDER.sub(lambda found: str(self._instance.get(found[1], found[0])), word)

    def _command(self, algorithm: str) -> tuple[list[str], dict[str, str]]:
        """Its words and its environment on the prepared instance."""
        words = [*map(self._filled, self._commands.algorithms[algorithm])]
        env = self._env | {name: self._filled(value) for name, value in self._commands.env.items()}
        check_runnable(words[0], self._commands.cwd, env["PATH"])
        return words, env

    def find_dependencies(self, algorithms: Sequence[str]) -> Findings:
        cwd, timeout = self._commands.cwd, self._commands.timeout
        observations, began_ns = {}, moment()
        for algorithm in algorithms:
            words, env = self._command(algorithm)
            events = [*launch(words[0], cwd, env)]
            if self._commands.untimed_run:
                events += untimed_run(self._watchdog, words, cwd, env, timeout, _WITHOUT_STRACE)
            observations[algorithm] = Observation(events, words[0], env["PATH"], self._commands.untimed_run)
        return self.survey.findings(observations, began_ns)

    def _run(self, algorithm: str) -> tuple[float, int, str, str]:
        """Wall time, exit status, and the ends of standard output and error."""
        commands, (words, env) = self._commands, self._command(algorithm)
        with TemporaryFile() as printed, TemporaryFile() as errors:
            stdout = printed if commands.seconds == "printed" else subprocess.DEVNULL
            seconds, status = self._watchdog.run(
                words, commands.cwd, env, commands.timeout, stdout=stdout, stderr=errors
            )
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
    placement: Placement,
    output: Path,
    environment: dict[str, str] | None = None,
    writes: tuple[Path, ...] = (),
) -> None:
    """`environment` is what the workflow's main process would have the commands inherit. `writes` are left out."""
    take(placement)
    subject = CommandSubject(commands, environment, writes, placement.pinning)
    write_shard(subject, instances, trials, seed, placement, {}, output)
