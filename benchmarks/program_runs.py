"""Run the programs of the whole-program benchmark, each contestant in turn, and check their answers."""

import math
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

from perfcast.errors import PerfcastError

# This is the relative difference allowed between two answers of a program.
TOLERANCE = 1e-4
# Over 50,000 steps in float32, another order of sums leads to other weights and moves the loss by about 0.4%.
WIDER_TOLERANCES = {"training_loop": 0.03}
# The library says this when it falls back, and the loader when it goes on without the library.
COMPLAINTS = ("not tuned", "n't tuned", "untuned", "cannot be preloaded")
Environment = dict[str, str]


class Program(NamedTuple):
    name: str
    half: str
    command: list[str]
    env: Environment


class Run(NamedTuple):
    program: str
    half: str
    contestant: str
    round: int
    seconds: float
    cut_off: bool


class Outcome(NamedTuple):
    seconds: float
    cut_off: bool
    answers: list[float]


def without_settings() -> Environment:
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith("OPENBLAS_") or name.endswith("_NUM_THREADS") or name == "LD_PRELOAD")
    }


def race(
    program: Program, contestants: dict[str, Environment], rounds: int, copies: int, limit: float
) -> Iterator[Run]:
    """Yield each run as it ends. Every round starts with the next contestant."""
    names, tolerance = list(contestants), WIDER_TOLERANCES.get(program.name, TOLERANCE)
    # An untimed run brings the program's files into memory and gives the answer that all others must match.
    first = run(program, "the warm-up", {}, 1, math.inf)
    (expected,) = first.answers
    for number in range(rounds):
        start = number % len(names)
        for name in names[start:] + names[:start]:
            outcome = run(program, name, contestants[name], copies, limit)
            for answer in outcome.answers:
                if not math.isclose(answer, expected, rel_tol=tolerance):
                    raise PerfcastError(
                        f"{program.name} answers {answer} with {name} and {expected} with no setting, "
                        f"which is beyond the relative tolerance of {tolerance}"
                    )
            yield Run(program.name, program.half, name, number + 1, outcome.seconds, outcome.cut_off)


def run(program: Program, contestant: str, setting: Environment, copies: int, limit: float) -> Outcome:
    """Time copies that start together until the last ends. A copy that is cut off at the limit gives no answer."""
    env = without_settings() | program.env | setting
    with ExitStack() as stack:
        # A program that is cut off cannot remove its own temporary files.
        env["TMPDIR"] = stack.enter_context(TemporaryDirectory())
        logs = [[stack.enter_context(TemporaryFile("w+", errors="replace")) for _ in range(2)] for _ in range(copies)]
        # Threads do the waiting because Popen.wait with a timeout polls, which would add up to 50 ms.
        pool = stack.enter_context(ThreadPoolExecutor(copies))
        start, children = time.perf_counter(), []
        for out, err in logs:
            child = subprocess.Popen(program.command, env=env, stdout=out, stderr=err, start_new_session=True)
            stack.callback(_stop, child)
            children.append(child)
        endings = [pool.submit(child.wait) for child in children]
        _, unfinished = wait(endings, timeout=limit if math.isfinite(limit) else None)
        seconds, answers = time.perf_counter() - start, []
        for ending, (out, err) in zip(endings, logs, strict=True):
            err.seek(0)
            messages, ended = err.read(), ending not in unfinished
            if any(complaint in messages.lower() for complaint in COMPLAINTS):
                raise PerfcastError(f"{program.name} did not get a tuned library:\n{messages[-2000:]}")
            if ended and ending.result():
                raise PerfcastError(
                    f"{program.name} failed with {contestant}, with status {ending.result()}:\n{messages[-2000:]}"
                )
            if ended:
                out.seek(0)
                answers.append(float(out.read()))
    return Outcome(limit if unfinished else seconds, bool(unfinished), answers)


def _stop(child: subprocess.Popen[bytes]) -> None:
    """End a child that still runs, with the compiled program that it may have started."""
    if child.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
