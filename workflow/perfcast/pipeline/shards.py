"""A shard is one stored measurement. Its name has a fingerprint of its settings and code, and then a number.

The number tells apart measurements with one fingerprint, between which a file that the command reads has changed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from perfcast.dependencies.check import standing
from perfcast.errors import PerfcastError
from perfcast.measuring.settings import Instance, Sampler, Sampling
from perfcast.pipeline import fingerprint
from perfcast.pipeline.estimates import Estimate
from perfcast.results.config import Machine
from perfcast.user_input.commands import check_runnable

Labels = dict[str, str | int]


class Measurement(BaseModel):
    """The call that makes a shard."""

    function: str
    arguments: dict[str, Any]
    sources: list[Path]  # files that decide the result, besides those that a command is seen to read
    estimate: Estimate
    machine: Machine | None = None  # for a timing, which needs one to itself
    environment: dict[str, str] | None = None  # what a user's command inherits

    def fingerprint(self, *facts: object, left_out: Sequence[str] = ()) -> str:
        """Covers further `facts`, and not the arguments that are `left_out`."""
        is_adaptive = isinstance(self.arguments.get("trials"), Sampler)
        unused = () if is_adaptive else ("perfcast.measuring.adaptive",)
        code = fingerprint.of_code(self.function.rpartition(".")[0], unused)
        arguments = {name: value for name, value in self.arguments.items() if name not in (*left_out, "writes")}
        return fingerprint.of_value([self.function, arguments, code, [*map(fingerprint.of_path, self.sources)], facts])


class Shard(BaseModel):
    path: Path
    labels: Labels  # columns to add to its rows
    measurement: Measurement | None = None  # None if it is taken as it is stored
    changed: str | None = None  # why an earlier one won't do
    unchecked: str | None = None  # why it is used without a full check


@cache
def stored_numbers(folder: Path) -> Mapping[str, list[int]]:
    numbers = defaultdict(list)
    for path in folder.glob("*.parquet"):
        if found := re.fullmatch(r"(.+)\.(\d+)", path.stem):
            numbers[found[1]].append(int(found[2]))
    return numbers


def find_shard(folder: Path, stem: str, labels: Labels, measurement: Measurement) -> Shard:
    """The latest stored shard that still holds, or else a new one."""
    numbers, changes = sorted(stored_numbers(folder).get(stem, []), reverse=True), []
    for path in (folder / f"{stem}.{number}.parquet" for number in numbers):
        changed = unchecked = None
        if measurement.environment is not None:
            changed, unchecked = standing(path, measurement.environment, measurement.arguments["writes"])
        if not changed:
            done = measurement.model_copy(update={"estimate": Estimate(0)})  # if it is forced, it ends at once
            return Shard(path=path, labels=labels, measurement=done, unchecked=unchecked)
        changes.append(changed)
    path = folder / f"{stem}.{max(numbers, default=-1) + 1}.parquet"
    return Shard(path=path, labels=labels, measurement=measurement, changed=next(iter(changes), None))


def timing_shard(folder: Path, labels: Labels, measurement: Measurement, key: str, algorithms: object) -> Shard:
    """Labels tell apart shards that measure the same thing twice.

    The algorithms have the last part of the name, so that the job can find the shards that differ in them alone.
    """
    stem = "-".join(map(str, [*labels.values(), key, fingerprint.of_value(algorithms)[:8]]))
    return find_shard(folder, stem, labels, measurement)


def is_runnable(program: str, cwd: Path | None, path: str) -> bool:
    with suppress(PerfcastError):
        check_runnable(program, cwd, path)
        return True
    return False


def in_shards(instances: Sequence[Instance], size: int) -> Iterator[Sequence[Instance]]:
    return (instances[first : first + size] for first in range(0, len(instances), size))


def sampled_parts(
    instances: dict[str, list[Instance]], sampling: Sampling, seed: int
) -> Iterator[tuple[Labels, dict[str, Any]]]:
    """Each shard's labels and arguments. Test instances are timed twice, by different processes, to show the noise."""
    if sampling.adaptive:
        arguments = {"instances": instances["train"], "trials": sampling.adaptive, "seed": seed}
        yield {"split": "train", "process": 0}, arguments
    for split, process in [*[("train", 0)] * (not sampling.adaptive), ("test", 0), ("test", 1)]:
        for part in in_shards(instances[split], sampling.shard_instances):
            yield {"split": split, "process": process}, {"instances": part, "trials": sampling.trials, "seed": 0}
