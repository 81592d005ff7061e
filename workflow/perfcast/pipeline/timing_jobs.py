"""Jobs that time instances in shards, merge the shards, and train a selector on the result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from perfcast.measuring.settings import Instance, Sampler, Sampling
from perfcast.pipeline import fingerprint
from perfcast.pipeline.job import Job, Key, Needs
from perfcast.pipeline.ledger import Labels, Shard
from perfcast.results.config import Machine
from perfcast.results.paths import TimingResults
from perfcast.selection.settings import SelectorSettings


def in_shards(instances: Sequence[Instance], size: int) -> Iterator[Sequence[Instance]]:
    return (instances[first : first + size] for first in range(0, len(instances), size))


def whole_node(machine: Machine, memory_mb: float, seconds: float) -> Needs:
    """A timing job that runs out of time carries on in its next attempt, so a rough estimate will do."""
    return Needs(memory_mb, 15 + seconds / 60, None, constraint=machine.constraint, partition=machine.partition)


def timing_shard(
    folder: TimingResults,
    labels: Labels,
    job: Job,
    algorithms: dict[str, Any],
    versions: object = None,
    files: Sequence[Path] = (),
) -> Shard:
    """Labels become columns, and tell apart shards that measure the same thing twice.

    `algorithms` are further arguments. They and their `versions` end the file's name, so that the job can find the
    shards that differ in them alone. `files` are those that only some algorithms read.
    """
    is_adaptive = isinstance(job.arguments.get("trials"), Sampler)
    job = replace(job, is_measurement=True, unused=() if is_adaptive else ("measuring.adaptive",))
    ending = fingerprint.of_value([algorithms, versions])[:8]
    path = folder.shard("-".join(map(str, [*labels.values(), job.fingerprint, ending])))
    job = replace(job, arguments=job.arguments | algorithms, outputs={"output": path}, sources=[*job.sources, *files])
    return Shard(path, labels, job)


def sampled_shards(
    instances: dict[str, list[Instance]],
    sampling: Sampling,
    seed: int,
    shard: Callable[[Labels, dict[str, Any]], Shard],
) -> list[Shard]:
    """Test instances are measured in full and twice, by different processes, which shows the noise."""
    parts: list[tuple[str, int, dict[str, Any]]] = []
    if sampling.adaptive:
        parts.append(("train", 0, {"instances": instances["train"], "trials": sampling.adaptive, "seed": seed}))
    for split, process in [*[("train", 0)] * (not sampling.adaptive), ("test", 0), ("test", 1)]:
        for own in in_shards(instances[split], sampling.shard_instances):
            parts.append((split, process, {"instances": own, "trials": sampling.trials, "seed": 0}))
    return [shard({"split": split, "process": process}, arguments) for split, process, arguments in parts]


def timed_table(shards: list[Shard], folder: TimingResults, table: Path) -> Iterator[tuple[Key, Job]]:
    yield from ((("time_shard", folder.wildcard(shard.path)), shard.job) for shard in shards if shard.job)
    arguments, inputs = {"shards": [(path, labels) for path, labels, _ in shards]}, [shard.path for shard in shards]
    job = Job("measuring.shards.merge", arguments, {"output": table}, inputs, unused=("measuring.adaptive",))
    yield ("merge_timings", folder.wildcard(table)), job


def selection(
    shards: list[Shard], folder: TimingResults, settings: SelectorSettings, seed: int
) -> Iterator[tuple[Key, Job]]:
    timings, output = folder.table("timings"), folder.selector
    yield from timed_table(shards, folder, timings)
    arguments = {"timings": timings, "settings": settings, "seed": seed}
    job = Job("selection.select.select", arguments, {"output": output}, [timings], needs=Needs(2000, 30, cpus=2))
    yield ("train_selector", folder.wildcard(output)), job
