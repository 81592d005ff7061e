"""The jobs that trace the workloads."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from perfcast.cache.settings import CacheSettings
from perfcast.pipeline import fingerprint
from perfcast.pipeline.job import Job, Key, Needs
from perfcast.pipeline.ledger import Ledger, Shard
from perfcast.results.config import CacheStudy
from perfcast.results.paths import CacheResults
from perfcast.system.layout import KERNELS
from perfcast.toolchain.versions import library_versions
from perfcast.workloads.settings import Run, Workload

_SLOW_RATES = {"fast": 1e7, "lackey": 3e5}  # instructions a second
_UNLIMITED_MINUTES = 240
_MEMORY_MB = 3000


def _minutes(workload: Workload, cache: CacheSettings, tracer: str) -> float:
    if workload.time_limit:
        return 15 + workload.time_limit / 60
    if cache.max_instructions:
        return 15 + (cache.skip_instructions + cache.max_instructions) / _SLOW_RATES[tracer] / 60
    return _UNLIMITED_MINUTES


def _shards(
    study: CacheStudy, workload: Workload, folder: CacheResults, ledger: Ledger, uses_conda: bool, seen: Counter[str]
) -> list[Shard]:
    """A shard isn't named after its workload, which can so be renamed. `seen` tells apart runs of one command."""
    more = {"more_cache_bytes": (*study.more_cache_bytes, *(study.partition.sizes() if study.partition else ()))}
    limits = workload.model_dump(include={"skip_instructions", "max_instructions"}, exclude_none=True)
    cache = study.part(CacheSettings).model_copy(update=limits | more)
    arguments = {"run": workload.part(Run), "cache": cache, "tracer": study.tracer}
    files, program = workload.files(), fingerprint.of_program(workload.command[0], workload.env.get("PATH"), uses_conda)

    def plan() -> list[Shard]:
        job = Job(
            "workloads.measure.trace_workload",
            arguments,
            sources=[KERNELS / "tracer", *[KERNELS / "workloads"] * bool(workload.input), *files],
            facts=[program, workload.input and library_versions()],  # whose files are the corpus
            needs=Needs(_MEMORY_MB, _minutes(workload, cache, study.tracer), cpus=2),
            is_measurement=True,
        )
        stem = re.sub("[^A-Za-z0-9]", "_", Path(workload.command[0]).name[:40]) + f"-{job.fingerprint}"
        paths = [folder.shard(f"{stem}-{seen[stem] + run}") for run in range(1 + workload.repeat)]
        seen[stem] += len(paths)
        return [Shard(path, {}, replace(job, outputs={"output": path})) for path in paths]

    found = sum(map(Path.exists, files)) + bool(program)
    return ledger.shards(folder.misses(workload.name), folder.shards, [arguments, workload.repeat], found, plan)


def shards(study: CacheStudy, folder: CacheResults, ledger: Ledger, uses_conda: bool) -> dict[str, list[Shard]]:
    seen: Counter[str] = Counter()
    return {workload.name: _shards(study, workload, folder, ledger, uses_conda, seen) for workload in study.workloads}


def jobs(study: CacheStudy, traces: dict[str, list[Shard]], folder: CacheResults) -> Iterator[tuple[Key, Job]]:
    for name, own in traces.items():
        yield from ((("trace", shard.path.stem), shard.job) for shard in own if shard.job)
        publish = Job("output.files.copy_file", {"source": own[0].path}, {"output": folder.misses(name)}, [own[0].path])
        yield ("publish_misses", name), publish
    if pairs := {name: [shard.path for shard in own] for name, own in traces.items() if len(own) > 1}:
        arguments, inputs = {"pairs": pairs, "which": study.series}, [path for own in pairs.values() for path in own]
        yield (
            ("compare_runs",),
            Job("forecast.variation.compare_runs", arguments, {"output": folder.table("variation")}, inputs),
        )
