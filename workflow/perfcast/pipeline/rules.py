"""What the Snakemake rules ask of the plan. Only the main process plans: a cluster's node reads its recipe."""

import math
import re
import sys
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient
from snakemake.settings.types import DeploymentMethod

from perfcast.errors import PerfcastError
from perfcast.pipeline.config_files import refuse_repeated_keys
from perfcast.pipeline.job import Key, Needs
from perfcast.pipeline.locks import FolderLock
from perfcast.pipeline.recipe import Recipe

_MOST_MINUTES = 12 * 60  # of a first attempt, which must fit the partition's limit
_RESOURCES: dict[str, Callable[[Needs, int], int | str | None]] = {
    "mem_mb": lambda needs, attempt: math.ceil(needs.memory_mb) << attempt - 1,
    "runtime": lambda needs, attempt: min(math.ceil(needs.minutes), _MOST_MINUTES) << attempt - 1,
    # Given no count, the job's one task gets every CPU of its node.
    "cpus_per_task": lambda needs, _: needs.cpus or -1,
    "gpu": lambda needs, _: 1 if needs.gpu else None,
    "constraint": lambda needs, _: needs.constraint,
    "slurm_partition": lambda needs, _: needs.partition,
    "slurm_extra": lambda needs, _: None if needs.cpus else "--exclusive",
}


def _key(rule: str, wildcards: Any) -> Key:
    return (rule, wildcards.name) if "name" in wildcards.keys() else (rule,)  # noqa: SIM118


def _recipe_path(run: str, key: Key) -> Path:
    return Path(f"{Path('logs', run, *key)}.log.json")


class Rules:
    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow, self._plan = workflow, None
        self.resources = {name: self._resource(name) for name in _RESOURCES}
        if workflow.is_main_process:
            from perfcast.pipeline.plan import Plan

            try:
                refuse_repeated_keys(workflow.configfiles)
                self._plan = Plan(config, DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method)
            except PerfcastError as error:
                sys.exit(f"perfcast: nothing was run.\n{error}")
            self._lock = FolderLock()
            for folder, reason in self._plan.ledger.notes.items():
                print(f"perfcast: measurements in {folder} are used as they are stored: {reason}.", file=sys.stderr)

    def outputs(self, *rules: str) -> list[str]:
        return [*map(str, self._plan.outputs(rules))] if self._plan else []

    def names(self, rule: str) -> str:
        """A pattern for the rule's wildcard. A stored measurement has no job, so not even --forceall replaces it."""
        if not self._plan:
            return ".+"
        keys = [key for key, own in self._plan.recipes.items() if key in self._plan.stale or not own.is_measurement]
        return "|".join(re.escape(key[1]) for key in keys if key[0] == rule) or "(?!)"

    @cached_property
    def _to_run(self) -> set[Key]:
        """Snakemake knows its --forcerun only once the Snakefile has been read."""
        assert self._plan
        return self._plan.stale_after_forcing(self._workflow.dag_settings.forcerun)

    def inputs(self, rule: str) -> Callable[[Any], list[str]]:
        """The rule's input function. The plan decides what runs, and files' times don't."""

        def lookup(wildcards: Any) -> list[str]:
            plan, key = self._plan, _key(rule, wildcards)
            if not plan:
                return []
            if wildcards.run != plan.config.run or key not in plan.recipes:
                raise PerfcastError(f"the config asks for no {' '.join(key)} in a run named {wildcards.run}")
            recipe = plan.recipes[key]
            if key not in self._to_run:
                return [ancient(str(path)) for path in recipe.inputs]
            self._workflow.dag.forcefiles.update(map(str, recipe.outputs.values()))
            return [*map(str, recipe.inputs)]

        return lookup

    def _needs(self, rule: str, wildcards: Any) -> Needs:
        key = _key(rule, wildcards)
        return (self._plan.recipes[key] if self._plan else Recipe.load(_recipe_path(wildcards.run, key))).needs

    def threads(self, wildcards: Any, rulename: str) -> int:
        """On one machine, taking every core keeps all other jobs off it. Other jobs leave room for a second."""
        cpus, cores = self._needs(rulename, wildcards).cpus, self._workflow.cores
        return min(cpus, max(cores // 2, 1)) if cpus else cores

    def _resource(self, name: str) -> Callable[..., int | str | None]:
        def value(wildcards: Any, rulename: str, attempt: int, input: Any, threads: int) -> int | str | None:
            own = _RESOURCES[name](self._needs(rulename, wildcards), attempt)
            default = (self._workflow.resource_settings.default_resources or {}).get(name)
            if default is None or isinstance(own, int):
                return own
            context = {"input": input, "attempt": attempt, "threads": threads, "rulename": rulename}
            sites = default.evaluate(wildcards, **context, async_run=self._workflow.async_run).value
            return " ".join(filter(None, [sites, own])) if name == "slurm_extra" else own or sites

        return value

    def start(self) -> None:
        """Refuse to measure in the wrong place or to delete users' files, and then write the jobs' recipes."""
        from perfcast.pipeline.overwriting import refuse_to_overwrite

        plan = self._plan
        assert plan
        keys = [_key(job.rule.name, job.wildcards) for job in self._workflow.dag.needrun_jobs() if job.output]
        try:
            for recipe in (plan.recipes[key] for key in keys if plan.recipes[key].is_measurement):
                plan.ledger.check_is_ours(recipe.outputs["output"])
                if self._workflow.local_exec and (nodes := recipe.needs.constraint or recipe.needs.partition):
                    raise PerfcastError(
                        f"a machine in the config asks for a cluster's nodes ({nodes}): add --profile slurm, or"
                        " drop its constraint and partition to time this machine"
                    )
            refuse_to_overwrite([plan.recipes[key] for key in keys], plan.results)
        except PerfcastError as error:
            sys.exit(f"perfcast: nothing was run.\n{error}")
        self._lock.sign()
        plan.ledger.save()
        for key in keys:
            plan.recipes[key].save(_recipe_path(plan.config.run, key))

    def finish(self) -> None:
        from perfcast.results import manifest

        assert self._plan
        results, jobs = self._plan.results, self._workflow.dag.jobs
        if any(job.rule.name == "report" for job in jobs):
            lines = [results.summary.read_text("utf-8"), f"The report is {results.report}"]
        else:
            machines = [job.wildcards.name for job in jobs if job.rule.name == "build_library"]
            lines = [f"To use the library: {results.gemm(machine).preloading}" for machine in machines]
            lines.append(f"Results are in {results.root}/. Run again without a target for the report.")
        if any(job.rule.name == "manifest" for job in jobs) and (left := manifest.left_over(results.root)):
            lines.append(
                f"Files in {results.root}/ that this config doesn't make, and that may be out of date: {len(left)},"
                f" such as {left[0]}"
            )
        print("", *lines, "", sep="\n", file=sys.stderr)
