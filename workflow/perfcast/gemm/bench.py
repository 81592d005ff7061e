"""Build kernels/gemm/bench.c and talk to it."""

import hashlib
import os
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from perfcast.errors import PerfcastError
from perfcast.gemm.libraries import Algorithm, kernel_variables, library_path
from perfcast.gemm.tiled_build import SOURCES, tiled_objects
from perfcast.toolchain.compiler import cached_build, compile_c

_ELEMENT_BYTES = {"float64": 8, "float32": 4}
# Idle threads spin for a few milliseconds, not hundreds. They stay awake through a trial, whose calls follow
# each other at once, and the wait for them between trials is short.
_SHORT_SPINS = {"KMP_BLOCKTIME": "2", "OPENBLAS_THREAD_TIMEOUT": "23", "GOMP_SPINCOUNT": "100000"}
# A compiler from a cluster's module may need this to run what it built. The BLAS libraries are loaded by their paths.
_INHERITED = ("LD_LIBRARY_PATH",)


def _build(folder: Path) -> None:
    compile_c(["-O3", *sorted(SOURCES.glob("*.c")), *tiled_objects(), "-pthread", "-ldl", "-lm"], folder / "bench")


def _environment(libraries: Iterable[str]) -> dict[str, str]:
    """Hundreds of variables can change a timing, so only those that a shard records are passed on."""
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    kernels = {name: value for library in libraries for name, value in kernel_variables(library).items()}
    return inherited | kernels | _SHORT_SPINS


class Bench:
    """One process with the libraries loaded, and one shape at a time."""

    def __init__(self, libraries: Iterable[str], pinned_cpus: Sequence[int] = ()) -> None:
        pipe, names = subprocess.PIPE, sorted(set(libraries))
        command = [str(cached_build(SOURCES, _build) / "bench"), *map(str, pinned_cpus)]
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, text=True, bufsize=1, env=_environment(names)
        )
        self._shape = "no shape"
        self.versions = {name: self._ask("library", name, library_path(name)).strip() for name in names}

    def tiled_instructions(self) -> str:
        """The instruction set that perfcast's own kernel uses on this CPU."""
        return self._ask("tiled")

    def granted_threads(self, library: str, asked: int) -> int:
        """How many threads the library really runs when it is asked for this many."""
        return int(self._ask("threads", library, asked))

    def set_shape(self, m: int, k: int, n: int, precision: str, transpose_a: int = 0, transpose_b: int = 0) -> None:
        self._shape = f"m, k, n = {m, k, n} in {precision}"
        seed = int.from_bytes(hashlib.sha256(self._shape.encode()).digest()[:6])
        self._ask("shape", _ELEMENT_BYTES[precision], m, k, n, transpose_a, transpose_b, seed)

    def check(self, name: str, algorithm: Algorithm) -> None:
        if self._ask("check", *algorithm) != "ok":
            raise PerfcastError(f"{name} computed a wrong product for {self._shape}, so nothing was timed")

    def trial(self, algorithm: Algorithm, min_seconds: float) -> float:
        return float(self._ask("time", *algorithm, min_seconds))

    def _ask(self, *request: object) -> str:
        assert self._process.stdin
        assert self._process.stdout
        with suppress(BrokenPipeError):
            print(*request, file=self._process.stdin)
        if answer := self._process.stdout.readline():
            return answer.rstrip("\n")
        raise PerfcastError(f"the GEMM benchmark ended with status {self._process.wait()} at {self._shape}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()
