"""Rough guesses at each job's time and memory. The rates are those of two cores of a recent x86 server."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from perfcast.cache.settings import CacheSettings
from perfcast.forecast.settings import NETWORKS
from perfcast.measuring.settings import Instance, Sampler
from perfcast.results.config import CacheStudy
from perfcast.results.stages import STAGES
from perfcast.workloads.settings import Workload

_FLOPS = 6e10
_LARGEST_BUFFERS_MB = 4000
_SECONDS_A_COMMAND = 1
_INSTRUCTIONS_A_SECOND = {"fast": 1e8, "lackey": 1e6}
_UNLIMITED_INSTRUCTIONS = 2e10
# For each window of a training step, and of the series that a model holds. The mixer has the larger figures.
_SECONDS_A_WINDOW, _MB_A_WINDOW = (1.5e-5, 1e-4), (0.001, 0.005)


class Estimate(NamedTuple):
    seconds: float
    memory_mb: float = 1500
    assumption: str = ""  # completes "It assumes that"


def gemm_timing(shapes: Sequence[Instance], trials: int | Sampler, algorithms: int, least_seconds: float) -> Estimate:
    """A trial runs the product once to warm up, and then for at least `least_seconds`."""
    matrices_mb = max(8e-6 * (shape["m"] * shape["k"] + shape["n"] * (shape["k"] + shape["m"])) for shape in shapes)
    memory_mb = 1500 + matrices_mb + min(16 * matrices_mb, _LARGEST_BUFFERS_MB)
    if isinstance(trials, Sampler):
        return Estimate(trials.budget_seconds, memory_mb)
    products = [2 * math.prod(shape[side] for side in "mkn") / _FLOPS for shape in shapes]
    return Estimate(trials * algorithms * sum(seconds + max(seconds, least_seconds) for seconds in products), memory_mb)


def command_timing(runs: int, trials: int | Sampler, has_untimed_run: bool) -> Estimate:
    """`runs` counts one for each instance and algorithm."""
    if isinstance(trials, Sampler):
        return Estimate(trials.budget_seconds * (1 + has_untimed_run), 3000)
    return Estimate(
        runs * (trials + has_untimed_run) * _SECONDS_A_COMMAND, 3000, "each of your commands takes a second"
    )


def tracing(workload: Workload, cache: CacheSettings, tracer: str) -> Estimate:
    instructions = cache.skip_instructions + (cache.max_instructions or _UNLIMITED_INSTRUCTIONS)
    seconds = instructions / _INSTRUCTIONS_A_SECOND[tracer]
    if cache.max_instructions:
        return Estimate(min(seconds, workload.time_limit or math.inf), 3000, "each workload runs up to its limit")
    if workload.time_limit:
        return Estimate(workload.time_limit, 3000, "each workload runs up to its limit")
    return Estimate(seconds, 3000, f"a workload with no limit runs {_UNLIMITED_INSTRUCTIONS:,.0f} instructions")


def _windows(study: CacheStudy) -> float:
    limits = (workload.max_instructions or study.max_instructions for workload in study.workloads)
    return sum(limit or _UNLIMITED_INSTRUCTIONS for limit in limits) / study.window


def fitting(study: CacheStudy, model: str) -> Estimate:
    windows, is_mixer = _windows(study), model == "mixer"
    seconds, memory_mb = 2 + windows / 1e4, 2000 + windows * _MB_A_WINDOW[is_mixer]
    if model not in NETWORKS:
        return Estimate(seconds, memory_mb)
    training = study.forecast.training(model, windows)
    seconds += training.steps * training.batch * training.unroll * _SECONDS_A_WINDOW[is_mixer]
    memory_mb += 4000 * (study.forecast.device == "cuda")
    return Estimate(seconds, memory_mb, "each network takes all its steps, on a CPU; validation often ends it sooner")


def partitioning(study: CacheStudy) -> Estimate:
    return Estimate(5 + _windows(study) / 1000, fitting(study, "mixer").memory_mb)


def _hours(seconds: float) -> str:
    hours = seconds / 3600
    return f"{'under 0.1' if hours < 0.1 else f'{hours:,.1f}':>9} h" + f", or {hours / 24:.0f} days" * (hours >= 48)


def summary(jobs: Collection[tuple[str, Estimate]]) -> str:
    """A line for each stage, from the stage and the estimate of each job."""
    lines, assumptions = ["perfcast: a rough estimate of these jobs' time, if they run one after another:"], []
    for stage in (*STAGES, "report"):
        if estimates := [estimate for its_stage, estimate in jobs if its_stage == stage]:
            lines.append(f"  {stage:<13}{_hours(sum(estimate.seconds for estimate in estimates))}")
            assumptions += sorted({estimate.assumption for estimate in estimates} - {""})
    lines.append(f"  {'in all':<13}{_hours(sum(estimate.seconds for _, estimate in jobs))}")
    return "\n".join([*lines, *(f"It assumes that {assumption}." for assumption in assumptions)])
