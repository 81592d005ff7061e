"""The cache study's jobs, each with its rule and the values of that rule's wildcards."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from perfcast.cache.settings import CacheSettings
from perfcast.layout import KERNELS
from perfcast.partition.settings import SharedCache
from perfcast.pipeline.config import CacheStudy
from perfcast.pipeline.job import Job, Key
from perfcast.results import CacheResults
from perfcast.workloads.settings import Run


def jobs(study: CacheStudy, seed: int, folder: CacheResults) -> Iterator[tuple[Key, Job]]:
    tables = {workload.name: folder.misses(workload.name) for workload in study.workloads}
    yield from _traces(study, folder)
    yield from _models(study, seed, folder, tables)
    if "mixer" in study.forecast.models:
        yield from _uses(study, seed, folder, tables)


def _traces(study: CacheStudy, folder: CacheResults) -> Iterator[tuple[Key, Job]]:
    more = {"more_cache_bytes": (*study.more_cache_bytes, *(study.partition.sizes() if study.partition else ()))}
    repeated = {}
    for workload in study.workloads:
        limits = workload.model_dump(include={"skip_instructions", "max_instructions"}, exclude_none=True)
        cache = study.part(CacheSettings).model_copy(update=limits | more)
        arguments = {"run": workload.part(Run), "cache": cache, "tracer": study.tracer}
        sources = [KERNELS / "tracer", *[KERNELS / "workloads"] * bool(workload.input), *workload.files()]
        shards = []
        for suffix in ("", "-again")[: 1 + workload.repeat]:
            job = Job("workloads.measure.trace_workload", arguments, sources=sources, is_measurement=True)
            name = f"{workload.name}-{job.fingerprint}{suffix}"
            job.outputs["output"] = folder.shard(name)
            shards.append(folder.shard(name))
            yield ("trace", name), job
        publish = Job("output.copy_file", {"source": shards[0]}, {"output": folder.misses(workload.name)}, shards[:1])
        yield ("publish_misses", workload.name), publish
        if workload.repeat:
            repeated[workload.name] = shards
    if repeated:
        needs, outputs = [path for own in repeated.values() for path in own], {"output": folder.table("variation")}
        yield (
            ("compare_runs",),
            Job("forecast.variation.compare_runs", {"pairs": repeated, "which": study.series}, outputs, needs),
        )


def _fitting(study: CacheStudy, seed: int, tables: dict[str, Path], *keys: str) -> dict[str, Any]:
    """Arguments with only the settings named, so that a change to one model retrains no other."""
    settings = study.forecast.model_dump(include={"split", *keys})
    return {"tables": tables, "which": study.series, "settings": settings, "seed": seed}


def _models(study: CacheStudy, seed: int, folder: CacheResults, tables: dict[str, Path]) -> Iterator[tuple[Key, Job]]:
    # Each fit is a folder's name, the name that it is scored under, the model, and further arguments.
    fits: list[tuple[str, str, str, dict[str, Any]]] = [(model, model, model, {}) for model in study.forecast.models]
    if "all_series" in study.mixer_variants:
        fits.append(("mixer-all-series", "all_series", "mixer", {"line_bytes": study.line_bytes}))
    programs = defaultdict(list)
    for workload in study.workloads:
        programs[workload.program_name].append(workload.name)
    if "unseen" in study.mixer_variants:
        fits += [
            (f"mixer-unseen-{place}", "unseen", "mixer", {"left_out": own})
            for place, own in enumerate(programs.values())
        ]
    for name, _, model, more in fits:
        arguments = _fitting(study, seed, tables, model, *["device"] * hasattr(study.forecast, model)) | more
        job = Job(
            "forecast.fitting.fit_to_tables",
            {"model": model, **arguments},
            {"output": folder.model(name)},
            [*tables.values()],
        )
        yield ("fit_model", name), job

    main, variants = fits[: len(study.forecast.models)], fits[len(study.forecast.models) :]
    groups = [("scores", main, "marginal")]
    if variants:
        groups.append(("mixer_variants", [own for own in main if own[0] == "mixer"] + variants, "mixer"))
    for table, scored, reference in groups:
        models = [(scored_as, folder.model(name)) for name, scored_as, *_ in scored]
        arguments = {"models": models, "reference": reference}
        yield (
            ("score_models", table),
            Job("forecast.scores.score", arguments, {"output": folder.table(table)}, [path for _, path in models]),
        )


def _uses(study: CacheStudy, seed: int, folder: CacheResults, tables: dict[str, Path]) -> Iterator[tuple[Key, Job]]:
    arguments = _fitting(study, seed, tables, "mixer", "device", "horizon")
    yield (
        ("fit_forecaster",),
        Job("forecast.outlook.fit_to_tables", arguments, {"output": folder.forecaster}, [*tables.values()]),
    )
    if study.partition:
        mixes = study.partition.fixed_mixes(list(tables), seed)
        used = {name: path for name, path in tables.items() if any(name in mix for mix in mixes)}
        arguments = {
            "tables": used,
            "mixes": mixes,
            "forecaster": folder.forecaster,
            "which": study.series,
            "seed": seed,
        }
        arguments |= {"split": study.forecast.split, "cache": study.partition.part(SharedCache)}
        outputs = {"output": folder.table("partitioning")}
        yield ("partition",), Job("partition.compare.compare", arguments, outputs, [*used.values(), folder.forecaster])
