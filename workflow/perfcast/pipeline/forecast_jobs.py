"""The jobs that fit, score and use models of the workloads' miss rates. `tables` are the workloads' shards."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from perfcast.forecast.settings import NETWORKS
from perfcast.partition.settings import SharedCache
from perfcast.pipeline.job import Job, Key, Needs
from perfcast.results.config import CacheStudy
from perfcast.results.paths import CacheResults

_UNLIMITED_WINDOWS = 50_000  # a guess, for a workload without max_instructions
_MB_A_WINDOW = {"mixer": 0.005}  # and a fifth of that for the others
_SLOW_SECONDS_A_STEP = 0.3


class Fit(NamedTuple):
    folder: str
    scored_as: str
    model: str
    more: dict[str, Any]  # further arguments


def jobs(study: CacheStudy, seed: int, folder: CacheResults, tables: dict[str, Path]) -> Iterator[tuple[Key, Job]]:
    main, variants = [Fit(model, model, model, {}) for model in study.forecast.models], list(_variants(study))
    for fit in main + variants:
        job = _fitting("forecast.fitting", study, seed, tables, fit.model, folder.model(fit.folder))
        job.arguments |= {"model": fit.model, **fit.more}
        yield ("fit_network" if fit.model in NETWORKS else "fit_baseline", fit.folder), job
    yield _scoring(folder, "scores", main, "marginal")
    if variants:
        yield _scoring(folder, "mixer_variants", [fit for fit in main if fit.model == "mixer"] + variants, "mixer")
    if "mixer" in study.forecast.models:
        yield (
            ("fit_forecaster",),
            _fitting("forecast.outlook", study, seed, tables, "mixer", folder.forecaster, "horizon"),
        )
    if study.partition:
        mixes = study.partition.fixed_mixes(list(tables), seed)
        used = {name: path for name, path in tables.items() if any(name in mix for mix in mixes)}
        arguments = {"tables": used, "mixes": mixes, "forecaster": folder.forecaster, "which": study.series}
        arguments |= {"seed": seed, "split": study.forecast.split, "cache": study.partition.part(SharedCache)}
        outputs, inputs = {"output": folder.table("partitioning")}, [*used.values(), folder.forecaster]
        job = Job(
            "partition.compare.compare",
            arguments,
            outputs,
            inputs,
            unused=_unused("mixer"),
            needs=replace(_needs(study, "mixer"), cpus=2),
        )
        yield ("partition",), job


def _variants(study: CacheStudy) -> Iterator[Fit]:
    if "all_series" in study.mixer_variants:
        yield Fit("mixer-all-series", "all_series", "mixer", {"line_bytes": study.line_bytes})
    if "unseen" in study.mixer_variants:
        programs = defaultdict(list)
        for workload in study.workloads:
            programs[workload.program_name].append(workload.name)
        for place, own in enumerate(programs.values()):
            yield Fit(f"mixer-unseen-{place}", "unseen", "mixer", {"left_out": own})


def _unused(model: str) -> tuple[str, ...]:
    if model not in NETWORKS:
        return "forecast.lanes", "forecast.stored", "forecast.training"
    return "forecast.baselines", *(f"forecast.networks.{other}" for other in NETWORKS if other != model)


def _needs(study: CacheStudy, model: str, gpu: bool = False) -> Needs:
    limits = (workload.max_instructions or study.max_instructions for workload in study.workloads)
    windows = sum(limit / study.window if limit else _UNLIMITED_WINDOWS for limit in limits)
    steps = getattr(study.forecast, model).steps if model in NETWORKS else 0
    memory_mb = 2000 + 4000 * gpu + windows * _MB_A_WINDOW.get(model, 0.001)
    return Needs(memory_mb, 15 + (steps * _SLOW_SECONDS_A_STEP + windows / 1000) / 60, gpu=gpu)


def _fitting(
    module: str, study: CacheStudy, seed: int, tables: dict[str, Path], model: str, output: Path, *keys: str
) -> Job:
    """With only the model's own settings, so that a change to one model retrains no other."""
    is_network = model in NETWORKS
    settings = study.forecast.model_dump(include={"split", model, *keys, *["device"] * is_network})
    arguments = {"tables": tables, "which": study.series, "settings": settings, "seed": seed}
    needs = _needs(study, model, gpu=is_network and study.forecast.device == "cuda")
    return Job(
        f"{module}.fit_to_tables", arguments, {"output": output}, [*tables.values()], unused=_unused(model), needs=needs
    )


def _scoring(folder: CacheResults, table: str, fits: list[Fit], reference: str) -> tuple[Key, Job]:
    models = [(fit.scored_as, folder.model(fit.folder)) for fit in fits]
    arguments, inputs = {"models": models, "reference": reference}, [path for _, path in models]
    return ("score_models", table), Job("forecast.scores.score", arguments, {"output": folder.table(table)}, inputs)
