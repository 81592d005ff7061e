"""measurements.json: which shards make up each measured table, what was asked for, and from which machine.

A shard's name covers this checkout's code and files, which a colleague's differ from. The ledger is how their
shards are still found, and how they stay read-only.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from perfcast.errors import PerfcastError
from perfcast.output.files import write_json
from perfcast.pipeline.job import Job
from perfcast.results.config import Measure
from perfcast.results.paths import Results, machine_folder
from perfcast.results.redaction import redacted
from perfcast.system import machine

Labels = dict[str, str | int]


class Shard(NamedTuple):
    path: Path
    labels: Labels  # columns to add to its rows
    job: Job | None = None  # None if it is taken as it is stored


class Ledger:
    def __init__(self, results: Results, measure: Measure) -> None:
        self._results, self._measure, self._here = results, measure, machine.cpu_name()
        try:
            self._stored = json.loads(results.ledger.read_text()) if results.ledger.exists() else {}
            self.content = {part: dict(self._stored.get(part, {})) for part in ("origins", "tables")}
        except (ValueError, AttributeError, TypeError):
            raise PerfcastError(f"{results.ledger} is damaged: get it again, or delete it") from None
        self.notes: dict[Path, str] = {}  # on each folder whose shards were not checked against the files here
        self._origins: dict[Path, str] = {}

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._results.root))

    def _origin(self, folder: Path) -> str:
        """The CPU of the machine that started its measurements: on a cluster, the login node's."""
        if folder not in self._origins:
            is_theirs = self._measure != "here" and any(folder.glob("**/shards/*.parquet"))
            self._origins[folder] = (
                self.content["origins"].get(self._name(folder), self._here) if is_theirs else self._here
            )
            self.content["origins"][self._name(folder)] = self._origins[folder]
        return self._origins[folder]

    def _stored_shards(self, entry: dict[str, Any], shards: Path) -> list[Shard]:
        found = [Shard(shards / Path(name).name, labels) for name, labels in entry.get("shards", [])]
        return found if all(shard.path.exists() for shard in found) else []

    def shards(
        self, table: Path, shards: Path, asked: object, files: int, plan: Callable[[], list[Shard]]
    ) -> list[Shard]:
        """The table's stored shards if they are not ours to measure again, and otherwise those that `plan` gives.

        `shards` is their folder, `asked` their settings, and `files` how many of the user's files are found here.
        """
        folder, asked = machine_folder(shards), redacted(to_jsonable_python(asked))
        entry, is_foreign = self.content["tables"].get(self._name(table), {}), self._origin(folder) != self._here
        stored = self._stored_shards(entry, shards) if entry.get("asked") == asked else []
        if self._measure == "never" and not stored:
            raise PerfcastError(
                f"measure is never, and {table} was not measured with these settings: restore them from manifest.json,"
                " or set measure to auto"
            )
        if stored and self._measure == "auto" and is_foreign:
            self.notes[folder] = f"they are from another machine ({self._origin(folder)})"
        elif stored and self._measure == "auto" and files < entry["files"]:
            self.notes[folder] = f"a file or program that {table.stem} was measured with is missing here"
        elif self._measure != "never":
            stored = plan()
            if not is_foreign or all(shard.path.exists() for shard in stored):
                names = [[shard.path.name, shard.labels] for shard in stored]
                self.content["tables"][self._name(table)] = {"asked": asked, "files": files, "shards": names}
        return stored

    def check_is_ours(self, shard: Path) -> None:
        if (origin := self._origin(folder := machine_folder(shard.parent))) != self._here:
            raise PerfcastError(
                f"{folder} holds another machine's measurements ({origin}), and this config would add to them. Give"
                " this run or machine a name of its own or, if they are yours, add --config measure=here"
            )

    def is_saved(self) -> bool:
        return self.content == self._stored

    def save(self) -> None:
        if not self.is_saved():
            write_json(self._results.ledger, self.content)
