"""The shards of the cache study: one for each run of a workload."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from perfcast.cache.settings import CacheSettings
from perfcast.dependencies.environment import inherited
from perfcast.errors import naming
from perfcast.layout import KERNELS
from perfcast.pipeline.estimates import tracing
from perfcast.pipeline.fingerprint import of_tracer
from perfcast.pipeline.ledger import Table
from perfcast.pipeline.shards import Measurement, Shard, find_shard, is_runnable
from perfcast.results.config import CacheStudy
from perfcast.results.paths import CacheResults
from perfcast.toolchain.versions import library_versions
from perfcast.workloads.settings import Run, Workload


def tables(study: CacheStudy, folder: CacheResults, pins: str | None) -> list[Table]:
    """`pins` is a digest of the conda environment, if the jobs run in one."""
    seen: Counter[str] = Counter()
    return [_table(study, workload, folder, pins, seen) for workload in study.workloads]


def _with_series(cache: CacheSettings, study: CacheStudy) -> CacheSettings:
    """The ledger isn't told of these sizes. Up to 0.2 they were default ones, and those tables must still be found."""
    with naming("cache.series is smaller than the default sizes, and can't be added at every line size"):
        return cache.parse(dict(cache) | {"more_cache_bytes": (*cache.more_cache_bytes, *study.sizes_for_series())})


def _table(study: CacheStudy, workload: Workload, folder: CacheResults, pins: str | None, seen: Counter[str]) -> Table:
    """A shard isn't named after its workload, which can so be renamed. `seen` tells apart runs of one command."""
    more = {"more_cache_bytes": (*study.more_cache_bytes, *(study.partition.sizes() if study.partition else ()))}
    limits = workload.model_dump(include={"skip_instructions", "max_instructions"}, exclude_none=True)
    cache = study.part(CacheSettings).model_copy(update=limits | more)
    arguments = {"run": workload.part(Run), "cache": cache, "tracer": study.tracer}
    cwd, environment = workload.cwd or Path(), inherited()
    sources, writes = [cwd / path for path in workload.depends_on], [cwd / path for path in workload.writes]

    def wanted() -> Iterator[Shard]:
        measurement = Measurement(
            function="perfcast.workloads.measure.trace_workload",
            arguments=arguments | {"cache": _with_series(cache, study), "writes": writes},
            sources=[KERNELS / "tracer", *[KERNELS / "workloads"] * bool(workload.input), *sources],
            estimate=tracing(workload, cache, study.tracer),
            environment=environment,
        )
        libraries = workload.input and library_versions()  # whose files are the corpus
        key = measurement.fingerprint(pins, libraries, of_tracer(study.tracer))
        stem = re.sub("[^A-Za-z0-9]", "_", Path(workload.command[0]).name[:40]) + f"-{key}"
        for _ in range(1 + workload.repeat):
            yield find_shard(folder.shards, f"{stem}-{seen[stem]}", {}, measurement)
            seen[stem] += 1

    is_here = all(path.exists() for path in [*sources, *filter(None, [workload.stdin])])
    is_here &= is_runnable(workload.command[0], workload.cwd, (environment | workload.env)["PATH"])
    return Table(folder.misses(workload.name), folder.shards, [arguments, workload.repeat], wanted, not is_here)
