"""The cache study's jobs, each with its rule and the values of that rule's wildcards."""

from collections.abc import Iterator

from perfcast.cache.settings import CacheSettings
from perfcast.layout import KERNELS
from perfcast.pipeline.config import CacheStudy
from perfcast.pipeline.job import Job, Key
from perfcast.results import CacheResults
from perfcast.workloads.settings import Run


def jobs(study: CacheStudy, seed: int, folder: CacheResults) -> Iterator[tuple[Key, Job]]:
    yield from _traces(study, folder)
    yield from _forecasts(study, seed, folder)


def _traces(study: CacheStudy, folder: CacheResults) -> Iterator[tuple[Key, Job]]:
    for workload in study.workloads:
        limits = workload.model_dump(include={"skip_instructions", "max_instructions"}, exclude_none=True)
        arguments = {
            "run": workload.part(Run),
            "cache": study.part(CacheSettings).model_copy(update=limits),
            "tracer": study.tracer,
        }
        sources = [KERNELS / "tracer", *[KERNELS / "workloads"] * bool(workload.input), *workload.files()]
        job = Job("workloads.measure.trace_workload", arguments, sources=sources, is_measurement=True)
        name = f"{workload.name}-{job.fingerprint}"
        job.outputs["output"] = shard = folder.shard(name)
        yield ("trace", name), job
        publish = Job("output.copy_file", {"source": shard}, {"output": folder.misses(workload.name)}, [shard])
        yield ("publish_misses", workload.name), publish


def _forecasts(study: CacheStudy, seed: int, folder: CacheResults) -> Iterator[tuple[Key, Job]]:
    tables = {workload.name: folder.misses(workload.name) for workload in study.workloads}
    for model in study.forecast.models:
        # Only its own settings, so that a change to one model retrains no other.
        settings = study.forecast.model_dump(include={"split", model, *["device"] * hasattr(study.forecast, model)})
        arguments = {"model": model, "tables": tables, "which": study.series, "settings": settings, "seed": seed}
        fit = Job("forecast.fitting.fit_to_tables", arguments, {"output": folder.model(model)}, [*tables.values()])
        yield ("fit_forecaster", model), fit
    models = {model: folder.model(model) for model in study.forecast.models}
    score = Job("forecast.scores.score", {"models": models}, {"output": folder.scores}, [*models.values()])
    yield ("score_forecasters",), score
