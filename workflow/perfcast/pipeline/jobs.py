"""What the rules ask of perfcast. Snakemake decides which jobs run; this only gives it files to decide by."""

import itertools
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from datetime import datetime
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from perfcast.errors import PerfcastError
from perfcast.output.files import write_json
from perfcast.pipeline import fingerprint
from perfcast.pipeline.config_files import refuse_repeated_keys
from perfcast.pipeline.locks import sign_in
from perfcast.pipeline.overwriting import refuse_to_overwrite, rescue
from perfcast.pipeline.plan import LINKS, STATE, Plan
from perfcast.pipeline.recipe import Recipe, flattened, link_to
from perfcast.pipeline.rule_recipes import evaluated, path_for, recipe_of
from perfcast.pipeline.shards import Measurement
from perfcast.results import manifest
from perfcast.toolchain.programs import PINS

RUN_RECIPE = 'exec "$PERFCAST_PYTHON" -m perfcast.pipeline.recipe "$PERFCAST_RECIPES"/{log:q}.json {log:q}'
_plan_numbers = itertools.count()  # a workflow may use perfcast as a module several times


@contextmanager
def _refusing(outcome: str = "nothing was run") -> Iterator[None]:
    """Ends the workflow on any failure, as Snakemake would take an input function's to mean that a file has no rule."""
    try:
        yield
    except (PerfcastError, OSError) as error:
        sys.exit(f"perfcast: {outcome}.\n{error}")
    except Exception:
        sys.exit(traceback.format_exc())


def _settings(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key != "user"}


class Jobs:
    def __init__(self, workflow: Any, config: Mapping[str, Any], rules: Any) -> None:
        self._workflow, self._rules, self._in_graph = workflow, rules, set[tuple[str, ...]]()
        self._saved: dict[str, Recipe] = {}  # by fingerprint
        self._live_config, self._planned_settings = config, deepcopy(_settings(config))
        os.environ["PERFCAST_PYTHON"] = sys.executable
        if workflow.is_main_process:
            os.environ["PERFCAST_RECIPES"] = str(sign_in(STATE))
        self._recipes = Path(os.environ["PERFCAST_RECIPES"])
        self._plan_file = self._recipes / f"plan-{next(_plan_numbers)}.json"
        self.plan = self._make_plan() if workflow.is_main_process else self._read_plan()
        self.config, self.results = self.plan.config, self.plan.results
        self.logs = Path("logs", self.config.run)

    def _pins(self) -> str | None:
        methods = {method.name for method in self._workflow.deployment_settings.deployment_method}
        return fingerprint.of_path(PINS) if "CONDA" in methods else None

    def _make_plan(self) -> Plan:
        with _refusing():
            refuse_repeated_keys(self._workflow.configfiles)
            plan = Plan.make(self._planned_settings, self._pins())
        self._plan_file.write_text(plan.model_dump_json(), "utf-8")
        write_json(self._plan_file.with_suffix(".ledger"), plan.ledger)
        for shard in plan.shards:
            link_to(shard, self.link(shard))
        for note in plan.notes():
            print(f"perfcast: {note}", file=sys.stderr)
        return plan

    def _read_plan(self) -> Plan:
        return Plan.model_validate_json(self._plan_file.read_bytes())

    def outputs(self) -> list[Path]:
        """What to ask for to get everything."""
        return [self.results.report, self.results.manifest]

    @staticmethod
    def link(shard: Path) -> Path:
        """What rules call a shard."""
        return LINKS / shard

    def shards(self, table: Path) -> list[str]:
        """The links to a measured table's shards."""
        return [str(self.link(shard.path)) for shard in self.plan.tables[table]]

    def measurements(self, folder: Path, tables: Iterable[Path]) -> dict[str, Measurement]:
        """Those of the tables' shards that are ours to measure, by their names under `folder`."""
        shards = (shard for table in tables for shard in self.plan.tables[table])
        return {
            str(shard.path.relative_to(folder).with_suffix("")): shard.measurement
            for shard in shards
            if shard.measurement
        }

    def fingerprint(self, rule: str, also: Any = None, unused: tuple[str, ...] = ()) -> Callable[[Any], Any]:
        """An input function for a rule whose command is RUN_RECIPE. It saves the job's recipe, and gives a small file.

        The file is named after the rule's params, the code that they name, and `also`, which may be a function of the
        wildcards. It is newer than the outputs unless those were made with the same. `unused` are modules that the
        function imports and doesn't call.
        """

        def input_function(wildcards: Any) -> Any:
            if not self._workflow.is_main_process:
                return []
            declared, is_local = getattr(self._rules, rule), self._workflow.local_exec
            with _refusing():
                if not self._in_graph and _settings(self._live_config) != self._planned_settings:
                    raise PerfcastError("the config changed after perfcast's rules were included: put configfile first")
                self._in_graph.add((rule, *wildcards))
                recipe = recipe_of(declared, wildcards, self.plan, evaluated(also, wildcards), unused, is_local)
                is_current = self._is_current(recipe)
            if not self._workflow.dryrun:
                self._save(recipe, path_for(declared.log[0], wildcards))
            path = STATE / "fingerprints" / recipe.fingerprint
            if not (is_current and path.exists()):
                # Snakemake passes over a small input whose contents are the same, however new it is.
                path.parent.mkdir(exist_ok=True)
                path.write_text(f"{rule} {datetime.now()}\n")
            return ancient(str(path)) if is_current else str(path)

        return input_function

    def rescue(self, wildcards: Any, input: Any) -> None:
        """A resource function that asks for nothing. Snakemake calls it when a job's turn comes, before it deletes."""
        if self._saved:
            rescue(self._saved[Path(input.fingerprint).name], self.results)

    def _save(self, recipe: Recipe, log: Path) -> None:
        self._saved[recipe.fingerprint] = recipe
        recipe.ledger = self._plan_file.with_suffix(".ledger"), self.results.ledger
        (self._recipes / log).parent.mkdir(parents=True, exist_ok=True)
        (self._recipes / f"{log}.json").write_text(recipe.model_dump_json(indent=1), "utf-8")

    def _is_current(self, recipe: Recipe) -> bool:
        if recipe.link:
            return True  # its name says all, so it runs only if it is missing
        refuse_to_overwrite(recipe, self.results)
        outputs = flattened(recipe.outputs)
        if recipe.is_marked() and (self.plan.is_ledger_saved or self.results.manifest not in outputs):
            return True
        for path in filter(Path.exists, outputs):
            for dated in (path, *path.glob(".snakemake_timestamp")):
                if dated.stat().st_mtime > datetime.now().timestamp():  # another machine's clock would hide the change
                    os.utime(dated, (0, 0))
        return False

    def finish(self) -> None:
        """Fail if the run's own jobs have outdated a measurement that it used, and otherwise give its answers."""
        used = {flattened(recipe.outputs)[0] for recipe in self._saved.values() if recipe.link}
        with _refusing("the measurements could not be checked again"):
            plan = Plan.make(self._planned_settings, self._pins()) if used else self.plan
        if not used <= plan.shards.keys():
            cause = next(iter(plan.changes()), "a file that they depend on has changed")
            sys.exit(f"perfcast: this run's results are already out of date, because {cause}: run it again")
        print(self._closing_words(), file=sys.stderr)

    def _closing_words(self) -> str:
        results, rules = self.results, {rule for rule, *_ in self._in_graph}
        if "report" in rules:
            lines = [results.summary.read_text("utf-8"), f"The report is {results.report}"]
        else:
            machines = [wildcards[0] for rule, *wildcards in sorted(self._in_graph) if rule == "build_library"]
            lines = [f"To use the library: {results.gemm(machine).preloading}" for machine in machines]
            lines.append(f"Results are in {results.root}/. Run again without a target for the report.")
        if "manifest" in rules and (left := manifest.left_over(results.root)):
            lines.append(
                f"Files in {results.root}/ that perfcast doesn't make with this config: {len(left)}, such as {left[0]}"
            )
        return "\n".join(["", *lines, ""]) if rules else ""
