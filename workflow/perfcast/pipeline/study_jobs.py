"""The jobs of a study of the user's own commands."""

from collections.abc import Iterator
from typing import Any

from perfcast.command_study.settings import Commands, CommandStudy
from perfcast.measuring.settings import Placement, Sampler
from perfcast.pipeline import fingerprint
from perfcast.pipeline.job import Job, Key
from perfcast.pipeline.ledger import Labels, Ledger, Shard
from perfcast.pipeline.timing_jobs import sampled_shards, selection, timing_shard, whole_node
from perfcast.results.config import Machine
from perfcast.results.paths import TimingResults

_MEMORY_MB = 3000
_SECONDS_A_RUN = 5  # a guess


def jobs(
    study: CommandStudy, machine: Machine, seed: int, folder: TimingResults, ledger: Ledger, uses_conda: bool
) -> Iterator[tuple[Key, Job]]:
    placement, commands = machine.part(Placement), study.part(Commands)
    files = {name: study.files(name) for name in study.algorithms}
    programs = {
        name: fingerprint.of_program(own[0], study.env.get("PATH"), uses_conda)
        for name, own in study.algorithms.items()
    }
    identities = {
        name: fingerprint.of_value([command, programs[name], *map(fingerprint.of_path, files[name])])
        for name, command in study.algorithms.items()
    }
    own_files = [path for paths in files.values() for path in paths]

    def shard(labels: Labels, arguments: dict[str, Any]) -> Shard:
        trials, runs = arguments["trials"], len(arguments["instances"]) * len(study.algorithms)
        seconds = (
            trials.budget_seconds + study.timeout if isinstance(trials, Sampler) else runs * trials * _SECONDS_A_RUN
        )
        job = Job(
            "command_study.timing.time_commands",
            arguments | {"placement": placement, "commands": commands.model_dump(exclude={"algorithms"})},
            sources=study.shared_files(),
            needs=whole_node(machine, _MEMORY_MB, seconds),
        )
        return timing_shard(folder, labels, job, {"identities": identities, "commands": commands}, files=own_files)

    asked = [study.model_dump(exclude={"name", "machine", "selector"}), placement, seed]
    found = sum(path.exists() for path in study.shared_files()) + len(own_files) + sum(map(bool, programs.values()))
    shards = ledger.shards(
        folder.table("timings"),
        folder.shards,
        asked,
        found,
        lambda: sampled_shards(study.instances(seed), study, seed, shard),
    )
    yield from selection(shards, folder, study.selector, seed)
