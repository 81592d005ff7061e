"""Time shapes by the paper's protocol, a shard at a time, and put shards together."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from perfcast import machine
from perfcast.errors import PerfcastError
from perfcast.gemm.bench import Bench
from perfcast.gemm.libraries import Algorithm, paper_pair
from perfcast.gemm.protocol import Precision, Protocol, Shape
from perfcast.progress import Progress
from perfcast.tables import read_facts, write_table
from perfcast.toolchain.programs import find, version

_COLUMNS = ["m", "k", "n", "precision", "algorithm", "trial", "seconds"]


def interleaved(names: Sequence[str], trials: int, turn: int) -> Iterator[tuple[int, str]]:
    """Each trial of every algorithm before the next of any. Who goes first rotates, so drift hits all alike."""
    for trial in range(trials):
        for place in range(len(names)):
            yield trial, names[(turn + trial + place) % len(names)]


def time_shapes(
    bench: Bench, algorithms: Mapping[str, Algorithm], shapes: Sequence[Shape], precision: Precision, protocol: Protocol
) -> pd.DataFrame:
    rows = []
    with Progress() as progress:
        for done, shape in enumerate(shapes):
            bench.set_shape(shape, precision)
            for name, algorithm in algorithms.items():
                bench.check(name, algorithm)
            for trial, name in interleaved(list(algorithms), protocol.trials, done):
                rows.append((*shape, precision, name, trial, bench.trial(algorithms[name], protocol.min_seconds)))
            progress.show(f"{done + 1} of {len(shapes)} shapes timed")
    return pd.DataFrame(rows, columns=_COLUMNS)


def measure_shard(shapes: list[Shape], precision: Precision, protocol: Protocol, output: Path) -> None:
    here = machine.describe()
    for other in output.parent.glob("*.parquet"):
        if (there := read_facts(other)["machine"]["cpu"]) != here["cpu"]:
            raise PerfcastError(
                f"{output.parent} holds timings from {there}, and this machine has {here['cpu']}:"
                " give it a name of its own in gemm.machine"
            )
    algorithms = paper_pair(protocol.threads or here["threads"])
    with Bench(algorithm.library for algorithm in algorithms.values()) as bench:
        timings = time_shapes(bench, algorithms, shapes, precision, protocol)
    facts = {
        "machine": here,
        "algorithms": {name: algorithm._asdict() for name, algorithm in algorithms.items()},
        "libraries": bench.versions,
        "compiler": version(find("cc")),
        "protocol": protocol.model_dump(),
    }
    write_table(output, timings, facts)


def _identity(facts: dict[str, Any]) -> dict[str, Any]:
    return {"cpu": facts["machine"]["cpu"], "algorithms": facts["algorithms"], "libraries": facts["libraries"]}


def merge_shards(shards: list[tuple[Path, dict[str, str]]], output: Path) -> None:
    """One table from shards, each given with the columns that label its rows."""
    first = shards[0][0]
    facts = read_facts(first)
    for path, _ in shards:
        for key, value in _identity(read_facts(path)).items():
            if value != _identity(facts)[key]:
                raise PerfcastError(
                    f"timings from unlike set-ups can't be pooled: {first.name} has {key} {_identity(facts)[key]} and"
                    f" {path.name} has {value}. Give the new set-up a name of its own in gemm.machine"
                )
    frames = [pd.read_parquet(path).assign(**labels) for path, labels in shards]
    write_table(output, pd.concat(frames, ignore_index=True), facts)
