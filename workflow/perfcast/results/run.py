"""The parts of a results folder that its config asks for."""

from pathlib import Path
from typing import Any

from perfcast.results.config import Config
from perfcast.results.paths import Results, TimingResults
from perfcast.tables import read_facts


class Run:
    def __init__(self, folder: Path, values: dict[str, Any]) -> None:
        self.config = config = Config.parse(values)
        self.results = results = Results(folder)
        self.at_home = Results.of_run(config.run)  # as users name it, wherever it has been copied to
        self.gemm = {name: results.gemm(name) for name in (config.machines_of(config.gemm) if config.gemm else ())}
        self.pair_precisions = config.gemm.precisions if config.gemm else ()
        self.portfolio_precisions = config.gemm.portfolio.precisions if config.gemm and config.gemm.portfolio else ()
        self.studies = {
            (study.name, machine): results.study(study.name, machine)
            for study in config.studies
            for machine in config.machines_of(study)
        }

    def timed(self) -> dict[str, TimingResults]:
        found: dict[str, TimingResults] = {}
        for machine, folder in self.gemm.items():
            found[f"The paper's pair on {machine}"] = folder
            found |= {f"GEMM in {name} on {machine}": folder.portfolio(name) for name in self.portfolio_precisions}
        return found | {f"{name} on {machine}": folder for (name, machine), folder in self.studies.items()}

    def facts(self) -> dict[str, list[dict[str, Any]]]:
        """Of its measured tables, by machine."""
        found: dict[str, list[dict[str, Any]]] = {}
        for machine, folder in self.gemm.items():
            parts = [folder, *map(folder.portfolio, self.portfolio_precisions)]
            found[machine] = [read_facts(part.table("timings")) for part in parts]
        for (_, machine), study in self.studies.items():
            found.setdefault(machine, []).append(read_facts(study.table("timings")))
        found = {f"Timings on {machine}": tables for machine, tables in found.items()}
        if self.config.cache:
            workloads = self.config.cache.workloads
            found["Traces"] = [read_facts(self.results.cache.misses(workload.name)) for workload in workloads]
        return found
