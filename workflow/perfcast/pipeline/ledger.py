"""measurements.json: which shards make up each measured table, what was asked for, and from which machine.

A shard's name covers this checkout's code, which a colleague's may differ from. The ledger is how their shards are
still found, and how they stay read-only.
"""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from perfcast.dependencies.check import is_measured_here
from perfcast.errors import PerfcastError
from perfcast.pipeline.shards import Shard
from perfcast.results.config import Measure
from perfcast.results.paths import Results, machine_folder
from perfcast.results.redaction import redacted
from perfcast.system import machine

_LATER_KEYS = {"inherit": [], "untimed_run": True}  # a ledger of format 1 lacks them, which means these values


class Table(NamedTuple):
    """A measured table that the config asks for."""

    path: Path
    shard_folder: Path
    asked: list[Any]  # its settings
    wanted: Callable[[], Iterable[Shard]]  # the shards that this machine would measure
    lacks_input: bool = False  # a program or file that its settings name isn't here


class Ledger:
    def __init__(self, results: Results, measure: Measure) -> None:
        self._results, self._measure, self._here = results, measure, machine.cpu_name()
        try:
            self._stored = json.loads(results.ledger.read_text()) if results.ledger.exists() else {}
            self.content = {part: dict(self._stored.get(part, {})) for part in ("origins", "tables")}
        except ValueError, AttributeError, TypeError:
            raise PerfcastError(f"{results.ledger} is damaged: get it again, or delete it") from None
        self._origins: dict[Path, str] = {}

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._results.root))

    def foreign_origin(self, shard_folder: Path) -> str | None:
        """The CPU that these measurements were started from, unless it is this one. On a cluster, the login node's."""
        folder = machine_folder(shard_folder)
        if folder not in self._origins:
            origins = self.content["origins"]
            is_theirs = self._measure != "here" and any(folder.glob("**/shards/*.parquet"))
            self._origins[folder] = origins.get(self._name(folder), self._here) if is_theirs else self._here
            origins[self._name(folder)] = self._origins[folder]
        return None if self._origins[folder] == self._here else self._origins[folder]

    def _stored_shards(self, table: Table, asked: list[Any], reason: str) -> list[Shard]:
        entry = self.content["tables"].get(self._name(table.path), {})
        if redacted(entry.get("asked")) != asked:
            return []
        shards = [
            Shard(path=table.shard_folder / Path(name).name, labels=labels, unchecked=reason)
            for name, labels in entry["shards"]
        ]
        return shards if all(shard.path.exists() for shard in shards) else []

    def shards(self, table: Table) -> list[Shard]:
        """The table's stored shards if they are not ours to measure again, and otherwise those that it wants."""
        settings, *rest = redacted(to_jsonable_python(table.asked))
        asked = [{key: value for key, value in settings.items() if (key, value) not in _LATER_KEYS.items()}, *rest]
        origin, reason = self.foreign_origin(table.shard_folder), None
        if origin:
            reason = f"they are from another machine ({origin})"
        elif self._measure == "never":
            reason = "measure is never"
        if reason and (stored := self._stored_shards(table, asked, reason)):
            return stored
        if self._measure == "auto" and table.lacks_input:
            stored = self._stored_shards(table, asked, "a file or program that the config names is missing here")
            if stored and not any(is_measured_here(shard.path) for shard in stored):
                return stored
        if self._measure == "never":
            raise PerfcastError(
                f"measure is never, and {table.path} was not measured with these settings: restore them from"
                " manifest.json, or set measure to auto"
            )
        shards = list(table.wanted())
        if not origin or all(shard.path.exists() for shard in shards):
            names = [[shard.path.name, shard.labels] for shard in shards]
            self.content["tables"][self._name(table.path)] = {"asked": asked, "shards": names}
        return shards

    def is_saved(self) -> bool:
        return self.content == self._stored
