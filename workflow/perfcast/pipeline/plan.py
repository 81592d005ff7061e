"""The checked config, and the shards that make up each of its measured tables."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from perfcast.dependencies import check
from perfcast.errors import PerfcastError
from perfcast.pipeline import command_shards, fingerprint, gemm_shards, trace_shards
from perfcast.pipeline.ledger import Ledger, Table
from perfcast.pipeline.recipe import Mark
from perfcast.pipeline.shards import Shard, stored_numbers
from perfcast.results import manifest
from perfcast.results.config import Config
from perfcast.results.paths import Results, machine_folder

STATE = Path(".snakemake/perfcast")  # All of it is made again when it is missing.
# Snakemake deletes the outputs of a job that it forces or that fails, so rules know each shard by a link in here.
LINKS = STATE / "shards"


def _with_nulls(values: Mapping[str, Any]) -> dict[str, Any]:
    """Snakemake's --config gives null as text. In an environment it is text."""
    return {
        key: _with_nulls(value) if isinstance(value, Mapping) and key != "env" else None if value == "null" else value
        for key, value in values.items()
    }


def _tables(config: Config, results: Results, pins: str | None) -> Iterator[Table]:
    if config.gemm:
        for name, machine in config.machines_of(config.gemm).items():
            yield from gemm_shards.tables(config.gemm, machine, config.seed, results.gemm(name))
    for study in config.studies:
        for name, machine in config.machines_of(study).items():
            yield command_shards.table(study, machine, config.seed, results.study(study.name, name), pins)
    if config.cache:
        yield from trace_shards.tables(config.cache, results.cache, pins)


def _refuse_damaged(shard: Path, results: Results, listed: Mapping[str, str]) -> None:
    """Nothing is built on a damaged measurement. One that has no mark is checked against the last manifest."""
    mark = Mark.of(shard, results)
    expected = mark.written().get(shard) if mark.path.exists() else listed.get(str(shard.relative_to(results.root)))
    if expected and shard.exists() and fingerprint.of_path(shard) != expected:
        raise PerfcastError(f"{shard} has changed since it was measured: restore it, or delete it")


class Plan(BaseModel):
    """The workflow's main process makes it, and a cluster's nodes read it, so that all agree on the shards."""

    config: Config
    tables: dict[Path, list[Shard]]
    ledger: dict[str, Any]
    is_ledger_saved: bool
    foreign_origins: dict[Path, str | None]  # by folder of shards

    @classmethod
    def make(cls, values: Mapping[str, Any], pins: str | None) -> Self:
        """`pins` is a digest of the conda environment, if the jobs run in one."""
        for forget in (check.forget, fingerprint.of_path.cache_clear, stored_numbers.cache_clear):
            forget()  # files may have changed since an earlier plan
        config = Config.parse(_with_nulls(values))
        results = Results.of_run(config.run)
        for folder in (results.root.parent, results.root):
            if os.path.lexists(folder) and not folder.is_dir():
                raise PerfcastError(f"{folder} is neither a folder nor a link to one: restore it, or move it away")
        listed = manifest.read(results.root)["files"] if results.manifest.exists() else {}
        ledger, asked = Ledger(results, config.measure), list(_tables(config, results, pins))
        plan = cls(
            config=config,
            tables={table.path: ledger.shards(table) for table in asked},
            foreign_origins={table.shard_folder: ledger.foreign_origin(table.shard_folder) for table in asked},
            ledger=ledger.content,
            is_ledger_saved=ledger.is_saved(),
        )
        for path in plan.shards:
            _refuse_damaged(path, results, listed)
        return plan

    @property
    def results(self) -> Results:
        return Results.of_run(self.config.run)

    @cached_property
    def shards(self) -> dict[Path, Shard]:
        return {shard.path: shard for shards in self.tables.values() for shard in shards}

    def unchecked(self) -> dict[str, str]:
        """Why the measurements in some folders of the run are used as they are stored."""
        reasons = defaultdict(set)
        for path, shard in self.shards.items():
            if shard.unchecked:
                reasons[str(machine_folder(path.parent).relative_to(self.results.root))].add(shard.unchecked)
        return {folder: ", or because ".join(sorted(clauses)) for folder, clauses in reasons.items()}

    def changes(self) -> list[str]:
        """Why stored measurements won't do."""
        return sorted({shard.changed for shard in self.shards.values() if shard.changed})

    def notes(self) -> list[str]:
        return [
            *(
                f"measurements in {folder}/ are used as stored, because {why}."
                for folder, why in self.unchecked().items()
            ),
            *(f"some measurements are out of date, because {change}." for change in self.changes()[:5]),
        ]

    def refuse_to_extend(self, shard: Path) -> None:
        if origin := self.foreign_origins[shard.parent]:
            raise PerfcastError(
                f"{machine_folder(shard.parent)} holds another machine's measurements ({origin}), and this config would"
                " add to them. Give this run or machine a name of its own or, if they are yours, add --config"
                " measure=here"
            )
