"""The shards of a study of the user's commands, on one type of machine."""

from collections.abc import Iterator
from pathlib import Path

from perfcast.command_study.settings import Commands, CommandStudy
from perfcast.dependencies.environment import inherited
from perfcast.measuring.settings import Placement
from perfcast.pipeline.estimates import command_timing
from perfcast.pipeline.ledger import Table
from perfcast.pipeline.shards import Measurement, Shard, is_runnable, sampled_parts, timing_shard
from perfcast.results.config import Machine
from perfcast.results.paths import TimingResults


def table(study: CommandStudy, machine: Machine, seed: int, folder: TimingResults, pins: str | None) -> Table:
    """`pins` is a digest of the conda environment, if the jobs run in one."""
    cwd, commands, placement = study.cwd or Path(), study.part(Commands), machine.part(Placement)
    sources, environment = [cwd / path for path in study.depends_on], inherited(study.inherited_names)
    shared = {"commands": commands, "placement": placement, "writes": [cwd / path for path in study.writes]}

    def wanted() -> Iterator[Shard]:
        for labels, arguments in sampled_parts(study.instances(seed), study, seed):
            runs = len(arguments["instances"]) * len(study.algorithms)
            measurement = Measurement(
                function="perfcast.command_study.timing.time_commands",
                arguments=arguments | shared,
                sources=sources,
                estimate=command_timing(runs, arguments["trials"], study.untimed_run),
                machine=machine,
                environment=environment,
            )
            key = measurement.fingerprint(commands.model_dump(exclude={"algorithms"}), pins, left_out=["commands"])
            yield timing_shard(folder.shards, labels, measurement, key, study.algorithms)

    path = (environment | study.env)["PATH"]
    programs = [command[0] for command in study.algorithms.values() if "{" not in command[0]]
    is_here = all(map(Path.exists, sources)) and all(is_runnable(program, study.cwd, path) for program in programs)
    asked = [study.model_dump(exclude={"name", "machine", "selector"}), placement, seed]
    return Table(folder.table("timings"), folder.shards, asked, wanted, not is_here)
