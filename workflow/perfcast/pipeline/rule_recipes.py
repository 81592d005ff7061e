"""A job's recipe, from what its rule declares."""

from pathlib import Path
from typing import Any

from perfcast.errors import PerfcastError
from perfcast.pipeline import fingerprint
from perfcast.pipeline.plan import LINKS, Plan
from perfcast.pipeline.recipe import Files, Mark, Recipe, flattened
from perfcast.pipeline.shards import Measurement
from perfcast.toolchain.versions import library_versions


def evaluated(item: Any, wildcards: Any) -> Any:
    return item(wildcards) if callable(item) else item


def path_for(pattern: object, wildcards: Any) -> Path:
    """With a shard in place of its link."""
    return Path(str(pattern).format_map(dict(wildcards.items())).removeprefix(f"{LINKS}/"))


def _files(named: Any, wildcards: Any) -> Files:
    patterns = {name: evaluated(item, wildcards) for name, item in named.items() if name != "fingerprint"}
    return {
        name: [path_for(one, wildcards) for one in pattern]
        if isinstance(pattern, list)
        else path_for(pattern, wildcards)
        for name, pattern in patterns.items()
    }


def _add_measuring(recipe: Recipe, measurement: Measurement, is_local: bool) -> None:
    recipe.sources = {path: fingerprint.of_path(path) for path in measurement.sources}
    if measurement.environment is not None:  # This is no param of the rule, as it differs between terminals.
        recipe.params |= {"environment": measurement.environment}
    if machine := measurement.machine:
        recipe.is_timing = True
        if is_local and (nodes := machine.constraint or machine.partition):
            recipe.refusal = (
                f"a machine in the config asks for a cluster's nodes ({nodes}): add --profile slurm, or drop its"
                " constraint and partition to time this machine"
            )


def recipe_of(rule: Any, wildcards: Any, plan: Plan, also: object, unused: tuple[str, ...], is_local: bool) -> Recipe:
    """`rule` is one of Snakemake's `rules`. Its param `arguments`, if it has one, holds further params."""
    params = {name: evaluated(item, wildcards) for name, item in rule.params.items()}
    function, params = params.pop("function"), params.pop("arguments", {}) | params
    inputs, outputs = _files(rule.input, wildcards), _files(rule.output, wildcards)
    first_output, results = flattened(outputs)[0], plan.results
    if not first_output.is_relative_to(results.root):
        raise PerfcastError(f"perfcast's rules write in {results.root}: give the module no prefix, and set its run")
    outputs = outputs if len(outputs) > 1 else {"output": first_output}
    call = {"function": function, "params": params, "inputs": inputs, "outputs": outputs}
    mark = Mark.of(first_output, results)
    if (shard := plan.shards.get(first_output)) and shard.measurement:
        recipe = Recipe(**call, mark=mark, fingerprint=fingerprint.of_value(shard.path), link=LINKS / shard.path)
        if not shard.path.exists():
            plan.refuse_to_extend(shard.path)
            _add_measuring(recipe, shard.measurement, is_local)
        return recipe
    code = fingerprint.of_code(function.rpartition(".")[0], unused)
    return Recipe(**call, mark=mark, fingerprint=fingerprint.of_value([call, code, also, library_versions()]))
