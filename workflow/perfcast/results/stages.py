"""The files that a config asks of each stage."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from perfcast.forecast.settings import NETWORKS, SeriesSettings
from perfcast.phases.file_names import TABLES as PHASE_TABLES
from perfcast.results.config import CacheStudy, Config
from perfcast.results.paths import Results, TimingResults
from perfcast.selection.settings import SelectorSettings

STAGES = ("timings", "selectors", "library", "misses", "forecasts", "partitioning")


class Fit(NamedTuple):
    """One fit of a model to the workloads' series."""

    model: str
    scored_as: str
    which: SeriesSettings
    repeat: int = 0  # by which its seed is above the config's
    line_bytes: tuple[int, ...] = ()  # of further series that it reads
    left_out: tuple[str, ...] = ()  # workloads that it is scored on, and not trained on
    is_rounded: bool = False


class ScoreTable(NamedTuple):
    fits: list[str]
    reference: str  # the model that gains are over
    labels: Sequence[dict[str, Any]] = ()  # of each fit, as further columns


def fits(study: CacheStudy) -> dict[str, Fit]:
    """By their folders' names."""
    which = study.series
    plain = {str(model): Fit(model, model, which) for model in study.forecast.models}
    found = dict(plain)
    if "rounded" in study.mixer_variants:
        found["mixer-rounded"] = Fit("mixer", "rounded", which, is_rounded=True)
    found |= {
        f"{name}-repeat-{repeat}": fit._replace(repeat=repeat)
        for name, fit in found.items()
        for repeat in range(1, study.seeds)
        if fit.model in NETWORKS
    }
    if "all_series" in study.mixer_variants:
        found["mixer-all-series"] = Fit("mixer", "all_series", which, line_bytes=study.line_bytes)
    if "unseen" in study.mixer_variants:
        programs = defaultdict(list)
        for workload in study.workloads:
            programs[workload.program_name].append(workload.name)
        for place, names in enumerate(programs.values()):
            found[f"mixer-unseen-{place}"] = Fit("mixer", "unseen", which, left_out=tuple(names))
    for other in which.siblings(study.line_bytes) if study.score_other_series else ():
        found |= {f"{name}-{other.stream}-{other.line_bytes}": fit._replace(which=other) for name, fit in plain.items()}
    return found


def model_settings(study: CacheStudy, model: str, *further_keys: str) -> dict[str, Any]:
    """Only this model's, so that a change to one model retrains no other."""
    return study.forecast.model_dump(include={"split", model, *further_keys})


def score_tables(study: CacheStudy) -> dict[str, ScoreTable]:
    """By their names."""
    every = fits(study)
    main = {name: fit for name, fit in every.items() if fit.which == study.series}
    tables = {"scores": ScoreTable([name for name, fit in main.items() if fit.scored_as == fit.model], "marginal")}
    if study.mixer_variants:
        tables["mixer_variants"] = ScoreTable([name for name, fit in main.items() if fit.model == "mixer"], "mixer")
    if names := [name for name, fit in main.items() if fit._replace(repeat=1) in main.values()]:
        tables["scores_by_seed"] = ScoreTable(names, "mixer", [{"repeat": main[name].repeat} for name in names])
    if study.score_other_series:
        names = [name for name, fit in every.items() if fit.scored_as == fit.model]
        labels = [every[name].which.model_dump(include={"stream", "line_bytes"}) for name in names]
        tables["scores_by_series"] = ScoreTable(names, "marginal", labels)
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
        files["forecasts"] += [*map(cache.model, fits(study)), *map(cache.table, score_tables(study))]
        files["forecasts"] += [cache.forecaster] * ("mixer" in study.forecast.models)
        files["forecasts"] += [cache.table("variation")] * is_repeated
        files["forecasts"] += map(cache.table, PHASE_TABLES)
        files["partitioning"] += [cache.table("partitioning")] * bool(study.partition)
    return files
