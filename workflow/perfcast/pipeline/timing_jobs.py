"""Jobs that time instances in shards, merge the shards, and train a selector on the result."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from perfcast.measuring.settings import Instance, Sampling
from perfcast.pipeline.job import Job, Key
from perfcast.results import TimingResults
from perfcast.selection.settings import SelectorSettings
from perfcast.studies.settings import Commands, Study

Labels = dict[str, str | int]
Shard = tuple[Labels, Job]


def in_shards(instances: Sequence[Instance], size: int) -> Iterator[Sequence[Instance]]:
    return (instances[first : first + size] for first in range(0, len(instances), size))


def timed_table(shards: Iterable[Shard], folder: TimingResults, table: Path) -> Iterator[tuple[Key, Job]]:
    """A shard's labels become columns, and tell apart shards that measure the same thing twice."""
    labelled: list[tuple[Path, Labels]] = []
    for labels, job in shards:
        job.outputs["output"] = path = folder.shard("-".join(map(str, [*labels.values(), job.fingerprint])))
        labelled.append((path, labels))
        yield ("time_shard", folder.wildcard(path)), job
    merge = Job("measuring.shards.merge", {"shards": labelled}, {"output": table}, [path for path, _ in labelled])
    yield ("merge_timings", folder.wildcard(table)), merge


def sampled_shards(
    instances: dict[str, list[Instance]], sampling: Sampling, seed: int, job: Callable[[dict[str, Any]], Job]
) -> Iterator[Shard]:
    """Test instances are measured in full and twice, by different processes, which shows the noise."""
    if sampling.adaptive:
        yield (
            {"split": "train", "process": 0},
            job({"instances": instances["train"], "trials": sampling.adaptive, "seed": seed}),
        )
    for split, process in [*[("train", 0)] * (not sampling.adaptive), ("test", 0), ("test", 1)]:
        for own in in_shards(instances[split], sampling.shard_instances):
            yield {"split": split, "process": process}, job({"instances": own, "trials": sampling.trials, "seed": 0})


def selection(
    shards: Iterable[Shard], folder: TimingResults, settings: SelectorSettings, seed: int
) -> Iterator[tuple[Key, Job]]:
    timings, output = folder.table("timings"), folder.selector
    yield from timed_table(shards, folder, timings)
    arguments = {"timings": timings, "settings": settings, "seed": seed}
    yield (
        ("train_selector", folder.wildcard(output)),
        Job("selection.select.select", arguments, {"output": output}, [timings]),
    )


def study_jobs(study: Study, seed: int, folder: TimingResults) -> Iterator[tuple[Key, Job]]:
    def job(arguments: dict[str, Any]) -> Job:
        arguments = arguments | {"commands": study.part(Commands)}
        return Job("studies.timing.time_commands", arguments, sources=study.files(), is_measurement=True)

    yield from selection(sampled_shards(study.instances(seed), study, seed, job), folder, study.selector, seed)
