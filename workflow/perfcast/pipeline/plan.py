"""Every job that a config asks for, and which of them must run."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from perfcast.errors import PerfcastError
from perfcast.pipeline import fingerprint, forecast_jobs, gemm_jobs, study_jobs, trace_jobs
from perfcast.pipeline.job import Job, Key
from perfcast.pipeline.ledger import Ledger
from perfcast.pipeline.recipe import Recipe
from perfcast.results import manifest
from perfcast.results.config import Config
from perfcast.results.paths import Results, is_shard
from perfcast.results.redaction import shareable
from perfcast.system.layout import PACKAGE
from perfcast.toolchain.versions import library_versions, software_versions


def _with_nulls(values: Mapping[str, Any]) -> dict[str, Any]:
    """Snakemake's --config gives null as text. In an environment it is text."""
    return {
        key: _with_nulls(value) if isinstance(value, Mapping) and key != "env" else None if value == "null" else value
        for key, value in values.items()
    }


class Plan:
    def __init__(self, values: Mapping[str, Any], uses_conda: bool = False) -> None:
        self._uses_conda = uses_conda
        self.config = Config.parse(_with_nulls(values))
        self.results = Results(Path("results", self.config.run))
        listed = manifest.read(self.results.root)["files"] if self.results.manifest.exists() else {}
        self.ledger = Ledger(self.results, self.config.measure)
        self.recipes: dict[Key, Recipe] = {}
        self.stale: set[Key] = set()
        self._changing: set[Path] = set()
        for key, job in self._studies():
            self._add(key, job)
        self._check_shards(listed)
        self._add(("report",), self._report())
        self._add(("manifest",), self._manifest())
        if not self.ledger.is_saved():
            self.stale.add(("manifest",))

    def _studies(self) -> Iterator[tuple[Key, Job]]:
        """Each job comes after those whose outputs it reads."""
        config, results, ledger = self.config, self.results, self.ledger
        if config.gemm:
            for name, machine in config.machines_of(config.gemm).items():
                yield from gemm_jobs.jobs(config.gemm, machine, config.seed, results.gemm(name), ledger)
        for study in config.studies:
            for name, machine in config.machines_of(study).items():
                yield from study_jobs.jobs(
                    study, machine, config.seed, results.study(study.name, name), ledger, self._uses_conda
                )
        if config.cache:
            traces = trace_jobs.shards(config.cache, results.cache, ledger, self._uses_conda)
            yield from trace_jobs.jobs(config.cache, traces, results.cache)
            tables = {name: own[0].path for name, own in traces.items()}
            yield from forecast_jobs.jobs(config.cache, config.seed, results.cache, tables)

    def _about(self) -> dict[str, Any]:
        return {"folder": self.results.root, "config": shareable(self.config), "versions": software_versions()}

    def _report(self) -> Job:
        results = self.results
        return Job(
            "report.study.write_report",
            self._about(),
            {"output": results.report, "figures": results.figures, "summary": results.summary},
            self.outputs({key[0] for key in self.recipes} - {"time_shard", "trace", "build_library"}),
            sources=[PACKAGE / "report/page.html"],
        )

    def _manifest(self) -> Job:
        used = [*dict.fromkeys(path for own in self.recipes.values() for path in (*own.inputs, *own.outputs.values()))]
        used.sort()
        arguments = self._about() | {"used": used}
        return Job(
            "pipeline.manifest.write", arguments, {"output": self.results.manifest}, used, facts=self.ledger.content
        )

    def _add(self, key: Key, job: Job) -> None:
        if not job.is_measurement:
            job = replace(job, facts=[job.facts, library_versions()])
        self.recipes[key] = recipe = Recipe.of(job, self.results.marks / fingerprint.of_value(key))
        if job.is_measurement:
            is_stale = not job.outputs["output"].exists()
        else:
            is_stale = not self._changing.isdisjoint(job.inputs) or not recipe.is_up_to_date()
        if is_stale:
            self.stale.add(key)
            self._changing.update(job.outputs.values())

    def _check_shards(self, listed: dict[str, str]) -> None:
        """Nothing is built on a damaged measurement. One without a mark is checked against the last manifest."""
        marked = {own.outputs["output"]: own for own in self.recipes.values() if own.is_measurement and own.written()}
        for path in {path for own in self.recipes.values() for path in own.inputs if is_shard(path)}:
            if path.exists():
                digest, name = fingerprint.of_path(path), str(path.relative_to(self.results.root))
                if not (marked[path].is_up_to_date() if path in marked else listed.get(name, digest) == digest):
                    raise PerfcastError(f"{path} has changed since it was measured: restore it, or delete it")

    def stale_after_forcing(self, forced: Collection[str]) -> set[Key]:
        """`forced` names rules or files. Every later job that reads from them runs too."""
        stale, changing = set(self.stale), set(self._changing)
        for key, own in self.recipes.items():
            is_named = not {key[0], *map(str, own.outputs.values())}.isdisjoint(forced)
            if (is_named and not own.is_measurement) or not changing.isdisjoint(own.inputs):
                stale.add(key)
                changing.update(own.outputs.values())
        return stale

    def outputs(self, rules: Iterable[str] = ()) -> list[Path]:
        """What these rules make, or what all do."""
        wanted = set(rules)
        return [
            path for key, own in self.recipes.items() if key[0] in wanted or not wanted for path in own.outputs.values()
        ]
