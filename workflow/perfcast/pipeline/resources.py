"""What a job asks of a cluster, and the estimate that a dry run prints."""

import atexit
import math
import sys
from collections.abc import Callable
from typing import Any

from perfcast.pipeline import estimates
from perfcast.pipeline.estimates import Estimate

_MOST_MINUTES = 12 * 60  # of a first attempt
_START_MINUTES = 15


class JobResources:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._to_run: dict[object, tuple[str, Estimate]] = {}
        atexit.register(self._show_estimate)

    def threads(self, cpus: int | None) -> Callable[[Any], int]:
        """On one machine, taking every core keeps all other jobs off it. Other jobs leave room for a second."""
        return lambda _: min(cpus, max(self._workflow.cores // 2, 1)) if cpus else self._workflow.cores

    def request(self, stage: str, estimate: Estimate | Callable[[Any], Estimate], margin: float = 10) -> dict[str, Any]:
        """Memory and time, which double with each attempt. The first gets `margin` times the estimated time."""

        def estimate_for(wildcards: Any) -> Estimate:
            return estimate(wildcards) if callable(estimate) else estimate

        def mem_mb(wildcards: Any, attempt: int) -> int:
            return math.ceil(estimate_for(wildcards).memory_mb) << attempt - 1

        def runtime(wildcards: Any, attempt: int) -> int:
            minutes = _START_MINUTES + margin * estimate_for(wildcards).seconds / 60
            return min(math.ceil(minutes), _MOST_MINUTES) << attempt - 1

        def estimated_seconds(wildcards: Any) -> int:
            """Snakemake asks for the resources of just those jobs that it will run."""
            self._to_run[estimate_for, *wildcards] = stage, estimate_for(wildcards)
            return math.ceil(estimate_for(wildcards).seconds)

        return {"mem_mb": mem_mb, "runtime": runtime, "runtime_is_estimate": 1, "estimated_seconds": estimated_seconds}

    def _show_estimate(self) -> None:
        if self._to_run and self._workflow.dryrun:
            print(estimates.summary(self._to_run.values()), file=sys.stderr)
