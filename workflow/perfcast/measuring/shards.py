"""Measure one shard of timings, and put shards together. Timings from unlike set-ups are never pooled."""

from pathlib import Path
from typing import Any

import pandas as pd

from perfcast import machine
from perfcast.errors import PerfcastError
from perfcast.measuring.journal import Journal
from perfcast.measuring.settings import Instance, Sampler
from perfcast.measuring.trials import Subject, exhaustive
from perfcast.tables import read_facts, write_table

_FIX = "give this one a name of its own in the config's machine"


def write_shard(
    subject: Subject, instances: list[Instance], trials: int | Sampler, seed: int, facts: dict[str, Any], output: Path
) -> None:
    """`trials` is how many each algorithm gets on every instance, or the sampler that decides."""
    here = machine.describe()
    for other in output.parent.glob("*.parquet"):
        if (there := read_facts(other)["machine"]["cpu"]) != here["cpu"]:
            raise PerfcastError(
                f"{output.parent} holds timings from {there}, and this machine has {here['cpu']}: {_FIX}"
            )
    set_up = {"cpu": here["cpu"], **subject.set_up}
    journal = Journal(output, set_up)
    if isinstance(trials, Sampler):
        from perfcast.measuring.adaptive import adaptive  # scikit-learn takes a second to import

        adaptive(subject, instances, trials, seed, journal)
    else:
        exhaustive(subject, instances, trials, journal)
    spent = [round(entry.spent, 4) for entry in journal.entries]
    write_table(output, journal.table(), {"machine": here, "set_up": set_up, **facts, "spent": spent})
    journal.discard()


def merge(shards: list[tuple[Path, dict[str, str | int]]], output: Path) -> None:
    """One table from shards, each given with the columns that label its rows."""
    first, facts = shards[0][0], [read_facts(path) for path, _ in shards]
    for (path, _), own in zip(shards, facts, strict=True):
        for key, value in own["set_up"].items():
            if value != facts[0]["set_up"][key]:
                raise PerfcastError(
                    f"timings from unlike set-ups can't be pooled: {first.name} has {key} {facts[0]['set_up'][key]},"
                    f" and {path.name} has {value}. Delete one of them, or {_FIX}"
                )
    frames = [pd.read_parquet(path).assign(**labels) for path, labels in shards]
    write_table(
        output, pd.concat(frames, ignore_index=True), facts[0] | {"spent": [own for f in facts for own in f["spent"]]}
    )
