"""Measure one shard of timings, and put shards together. Timings from unlike set-ups are never pooled."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from perfcast.dependencies.record import store
from perfcast.errors import PerfcastError
from perfcast.measuring.extending import extend, find_earlier
from perfcast.measuring.journal import Journal
from perfcast.measuring.settings import Instance, Placement, Sampler
from perfcast.measuring.trials import Subject, exhaustive
from perfcast.system import machine
from perfcast.tables import read_facts, write_table
lazy from perfcast.measuring.adaptive import adaptive  # scikit-learn takes a second to import

_FIX = "give each type of machine a name of its own under machines, and on a cluster a constraint"
_HARDWARE = ("cpu", "online_cpus")


def _check_machine(folder: Path, here: dict[str, Any]) -> None:
    for shard in {path.parent: path for path in folder.glob("**/shards/*.parquet")}.values():
        there = read_facts(shard)["machine"]
        if any(there[key] != here[key] for key in _HARDWARE):
            theirs, ours = ("{online_cpus} x {cpu}".format(**described) for described in (there, here))
            raise PerfcastError(f"{folder} holds timings from {theirs}, and this machine has {ours}: {_FIX}")


def write_shard(
    subject: Subject,
    instances: list[Instance],
    trials: int | Sampler,
    seed: int,
    placement: Placement,
    facts: dict[str, Any],
    output: Path,
    machine_folder: Path | None = None,
) -> None:
    """`trials` is how many each algorithm gets on every instance, or the sampler that decides.

    Every shard under `machine_folder` must be from this type of machine. By default it is the folder around shards/.
    """
    here, machine_folder = machine.describe(), machine_folder or output.parent.parent
    _check_machine(machine_folder, here)
    conditions = {key: here[key] for key in (*_HARDWARE, "threads", "numa_nodes")} | placement.model_dump()
    set_up, identities = conditions | subject.set_up, {name: subject.identity(name) for name in subject.algorithms}
    table, kept, journals, spent, extensions = None, None, [], [], []

    if earlier := find_earlier(output, conditions, identities, subject.survey):
        header = [set_up, earlier.facts["identities"], sorted(set(earlier.rows.algorithm))]
        journals.append(Journal(output.with_suffix(".added"), header, subject.survey))
        table, note = extend(subject, earlier, journals[0])
        if table is None:
            print(f"{note['beside']} has drifted ({note['drift']:+.1%}), so all are timed again", file=sys.stderr)
        else:
            kept, spent, extensions = earlier.record, earlier.facts["spent"], earlier.facts["extensions"]
        extensions += filter(None, [note])
    if table is None:
        journals.append(Journal(output, set_up, subject.survey))
        if isinstance(trials, Sampler):
            adaptive(subject, instances, trials, seed, journals[-1])
        else:
            exhaustive(subject, instances, trials, journals[-1])
        table = journals[-1].table()

    spent += [round(entry.spent, 4) for entry in journals[-1].entries]
    _check_machine(machine_folder, here)  # another node may have finished first
    about = {"machine": here, "set_up": set_up, "identities": identities, "extensions": extensions, "spent": spent}
    if subject.survey:
        store(output, subject.survey, journals[-1].findings, kept)
    write_table(output, table, about | facts)
    for journal in journals:
        journal.discard()


def merge(shards: list[Path], labels: list[dict[str, str | int]], output: Path) -> None:
    """One table from shards, each given with the columns that label its rows."""
    first, facts = shards[0], [read_facts(path) for path in shards]
    for path, about in zip(shards, facts, strict=True):
        for key, value in about["set_up"].items():
            if value != facts[0]["set_up"][key]:
                raise PerfcastError(
                    f"timings from unlike set-ups can't be pooled: {first.name} has {key} {facts[0]['set_up'][key]},"
                    f" and {path.name} has {value}. Delete one of them, or {_FIX}"
                )
    frames = [pd.read_parquet(path).assign(**columns) for path, columns in zip(shards, labels, strict=True)]
    joined = {key: [value for about in facts for value in about[key]] for key in ("spent", "extensions")}
    write_table(output, pd.concat(frames, ignore_index=True), facts[0] | joined)
