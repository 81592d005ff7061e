"""Install a workload's program just before it is first traced."""

import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from perfcast.errors import PerfcastError
from perfcast.pipeline.shards import Measurement
from perfcast.toolchain.extras import install_extra


def installing(workflow: Any, traces: Mapping[str, Measurement]) -> Callable[[Any], None]:
    """A resource function that asks for nothing. Snakemake calls it only for the jobs that it will run.

    The main process installs, because a cluster's nodes may have no network.
    """

    def install(wildcards: Any) -> None:
        if not workflow.is_main_process or workflow.dryrun:
            return
        trace = traces[wildcards.shard]
        run = trace.arguments["run"]
        path = ((trace.environment or {}) | run.env)["PATH"]
        try:
            with ThreadPoolExecutor(1) as thread:  # the installer needs an event loop, and Snakemake's is running
                thread.submit(install_extra, run.command[0], path).result()
        except (PerfcastError, OSError) as error:
            sys.exit(f"perfcast: {run.command[0]} can't be traced.\n{error}")

    return install
