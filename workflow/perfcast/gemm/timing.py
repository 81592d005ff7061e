"""Time GEMM algorithms on shapes."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from perfcast.gemm.bench import Bench
from perfcast.gemm.libraries import (
    LIBRARIES,
    TILED,
    Algorithm,
    forced_kernels,
    library_path,
    paper_library,
    paper_pair,
    portfolio,
    present,
)
from perfcast.gemm.protocol import Candidates, Protocol
from perfcast.measuring.placement import take
from perfcast.measuring.settings import Instance, Placement, Sampler
from perfcast.measuring.shards import write_shard
from perfcast.measuring.trials import Subject
from perfcast.system import machine
from perfcast.toolchain.programs import find, version


class Gemm(Subject):
    def __init__(self, bench: Bench, algorithms: Mapping[str, Algorithm], seconds: float) -> None:
        self.algorithms = list(algorithms)
        self._forced = forced_kernels(bench.versions)
        self.set_up: dict[str, Any] = {
            "algorithms": {name: algorithm._asdict() for name, algorithm in algorithms.items()},
            "libraries": bench.versions,
            "forced_kernels": self._forced,
        }
        if any(algorithm.library == TILED for algorithm in algorithms.values()):
            self.set_up["tiled_instructions"] = bench.tiled_instructions()
        self._bench, self._algorithms, self._seconds = bench, algorithms, seconds
        self._checked: set[str] = set()

    def identity(self, algorithm: str) -> str:
        library = self._algorithms[algorithm].library
        if library == TILED:
            return self.set_up["tiled_instructions"]
        return self._bench.versions[library] + self._forced.get(library, "")  # its name says the rest

    def prepare(self, instance: Instance) -> None:
        self._bench.set_shape(**instance)
        self._checked.clear()

    def trial(self, algorithm: str) -> float:
        if algorithm not in self._checked:
            self._bench.check(algorithm, self._algorithms[algorithm])
            self._checked.add(algorithm)
        return self._bench.trial(self._algorithms[algorithm], self._seconds)


def _time(
    libraries: Sequence[str],
    algorithms_on: Callable[[Mapping[str, int]], Mapping[str, Algorithm]],
    instances: list[Instance],
    protocol: Protocol | Candidates,
    trials: int | Sampler,
    seed: int,
    placement: Placement,
    output: Path,
    machine_folder: Path | None = None,
) -> None:
    pinned_cpus = take(placement)
    asked, seconds = protocol.threads or machine.usable_cpus(), protocol.min_seconds
    facts = {
        "compiler": version(find("cc")),
        "protocol": {"trials": trials if isinstance(trials, int) else trials.model_dump(), "min_seconds": seconds},
        "absent_libraries": [name for name in LIBRARIES if library_path(name) is None],
    }
    with Bench(set(libraries) - {TILED}, pinned_cpus) as bench:
        algorithms = algorithms_on({library: bench.granted_threads(library, asked) for library in libraries})
        write_shard(Gemm(bench, algorithms, seconds), instances, trials, seed, placement, facts, output, machine_folder)


def time_pair(instances: list[Instance], protocol: Protocol, placement: Placement, output: Path) -> None:
    """The paper's two algorithms, by the paper's protocol."""
    _time([paper_library()], paper_pair, instances, protocol, protocol.trials, 0, placement, output)


def time_portfolio(
    instances: list[Instance],
    trials: int | Sampler,
    seed: int,
    candidates: Candidates,
    placement: Placement,
    output: Path,
    machine_folder: Path | None = None,
) -> None:
    libraries = [*present(candidates.libraries), TILED]
    _time(libraries, portfolio, instances, candidates, trials, seed, placement, output, machine_folder)
