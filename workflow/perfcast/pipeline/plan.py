"""Every job that a config asks for. The rules look theirs up here."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from perfcast import __version__
from perfcast.errors import PerfcastError
from perfcast.layout import PACKAGE
from perfcast.pipeline import cache_jobs, gemm_jobs
from perfcast.pipeline.config import Config
from perfcast.pipeline.job import Job, Key
from perfcast.pipeline.redaction import shareable
from perfcast.pipeline.timing_jobs import study_jobs
from perfcast.results import Results


class Plan:
    def __init__(self, values: Mapping[str, Any]) -> None:
        self.config = config = Config.parse(values)
        self.results = results = Results(Path("results", config.run))
        self.jobs: dict[Key, Job] = {}
        if config.gemm:
            self.jobs.update(gemm_jobs.jobs(config.gemm, config.seed, results.gemm(config.gemm.machine)))
        for study in config.studies:
            self.jobs.update(study_jobs(study, config.seed, results.study(study.name, study.machine)))
        if config.cache:
            self.jobs.update(cache_jobs.jobs(config.cache, config.seed, results.cache))

        arguments = {"folder": results.root, "config": shareable(config)}
        outputs = {"output": results.report, "figures": results.figures}
        template = PACKAGE / "report/page.html"
        self.jobs["report",] = Job("report.study.write_report", arguments, outputs, self._paths(), [template])
        arguments = arguments | {"used": self._paths(), "version": __version__}
        self.jobs["manifest",] = Job("pipeline.manifest.write", arguments, {"output": results.manifest}, self._paths())
        self._recipes = {key: job.write_recipe(results.recipes.joinpath(*key)) for key, job in self.jobs.items()}

    def _paths(self, *rules: str) -> list[Path]:
        return [path for key, job in self.jobs.items() if key[0] in rules or not rules for path in job.outputs.values()]

    def outputs(self, *rules: str) -> list[str]:
        """What these rules make, or what all do."""
        return list(map(str, self._paths(*rules)))

    def inputs(self, rule: str, *wildcards: str) -> Callable[[Mapping[str, str]], dict[str, Any]]:
        """The input function of a rule with these wildcards."""
        from snakemake.io import ancient

        def lookup(values: Mapping[str, str]) -> dict[str, Any]:
            key = (rule, *(values[name] for name in wildcards))
            if key not in self.jobs:
                raise PerfcastError(f"the config asks for no {' '.join(key)}")
            recipe, is_settled = self._recipes[key]
            return {
                "recipe": ancient(str(recipe)) if is_settled else str(recipe),
                "needs": [*map(str, self.jobs[key].needs)],
            }

        return lookup
