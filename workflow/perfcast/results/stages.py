"""The files that a config asks of each stage."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from perfcast.phases.file_names import TABLES as PHASE_TABLES
from perfcast.results.config import CacheStudy, Config
from perfcast.results.paths import Results, TimingResults
from perfcast.selection.settings import SelectorSettings

STAGES = ("timings", "selectors", "library", "misses", "forecasts", "partitioning")


class Fit(NamedTuple):
    """One fit of a model to the workloads' series."""

    model: str
    scored_as: str
    line_bytes: tuple[int, ...] = ()  # of further series that it reads
    left_out: tuple[str, ...] = ()  # workloads that it is scored on, and not trained on


def fits(study: CacheStudy) -> dict[str, Fit]:
    """By their folders' names."""
    found = {str(model): Fit(model, model) for model in study.forecast.models}
    if "all_series" in study.mixer_variants:
        found["mixer-all-series"] = Fit("mixer", "all_series", line_bytes=study.line_bytes)
    if "unseen" in study.mixer_variants:
        programs = defaultdict(list)
        for workload in study.workloads:
            programs[workload.program_name].append(workload.name)
        for place, names in enumerate(programs.values()):
            found[f"mixer-unseen-{place}"] = Fit("mixer", "unseen", left_out=tuple(names))
    return found


def model_settings(study: CacheStudy, model: str, *further_keys: str) -> dict[str, Any]:
    """Only this model's, so that a change to one model retrains no other."""
    return study.forecast.model_dump(include={"split", model, *further_keys})


def scored_fits(study: CacheStudy) -> dict[str, list[str]]:
    """The fits in each table of scores."""
    tables = {"scores": [*map(str, study.forecast.models)]}
    if study.mixer_variants:
        tables["mixer_variants"] = [name for name, fit in fits(study).items() if fit.model == "mixer"]
    return tables


def _selections(config: Config, results: Results) -> dict[TimingResults, SelectorSettings]:
    found: dict[TimingResults, SelectorSettings] = {}
    if config.gemm and (portfolio := config.gemm.portfolio):
        for machine in config.machines_of(config.gemm):
            found |= {results.gemm(machine).portfolio(name): portfolio.selector for name in portfolio.precisions}
    for study in config.studies:
        found |= {results.study(study.name, machine): study.selector for machine in config.machines_of(study)}
    return found


def selector_settings(config: Config, results: Results) -> dict[str, SelectorSettings]:
    """By the name of the folder that holds the selector and its timings."""
    selections = _selections(config, results)
    return {str(folder.root.relative_to(results.root)): settings for folder, settings in selections.items()}


def stage_files(config: Config, results: Results) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {stage: [] for stage in STAGES}
    if config.gemm:
        for gemm in map(results.gemm, config.machines_of(config.gemm)):
            files["timings"] += [gemm.table("timings"), gemm.table("planes")]
            files["selectors"] += [gemm.paper, gemm.table("predictions")]
            files["library"] += [gemm.decision, *gemm.library.values()] if config.gemm.portfolio else []
    for folder in _selections(config, results):
        files["timings"].append(folder.table("timings"))
        files["selectors"].append(folder.selector)
    if study := config.cache:
        cache, is_repeated = results.cache, any(workload.repeat for workload in study.workloads)
        files["misses"] += [cache.misses(workload.name) for workload in study.workloads]
        files["forecasts"] += [*map(cache.model, fits(study)), *map(cache.table, scored_fits(study))]
        files["forecasts"] += [cache.forecaster] * ("mixer" in study.forecast.models)
        files["forecasts"] += [cache.table("variation")] * is_repeated
        files["forecasts"] += map(cache.table, PHASE_TABLES)
        files["partitioning"] += [cache.table("partitioning")] * bool(study.partition)
    return files
