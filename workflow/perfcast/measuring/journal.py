"""Finished instances are written down at once, so that an interrupted shard carries on where it stopped."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from perfcast.dependencies.journal import DependencyJournal
from perfcast.dependencies.survey import Findings, Survey
from perfcast.measuring.settings import Instance
from perfcast.output.files import whole_file


class Entry(NamedTuple):
    instance: Instance
    trials: dict[str, list[float]]  # each algorithm's seconds; inf for a run that failed
    spent: float  # seconds that measuring it took


class Journal:
    def __init__(self, shard: Path | None, set_up: Any = None, survey: Survey | None = None) -> None:
        """Without a shard, nothing is written.

        Entries from a different `set_up`, such as another CPU, are dropped, and so are those whose files have changed.
        """
        self.entries: list[Entry] = []
        self._path, self._survey = shard and shard.with_name(f".{shard.name}.journal"), survey
        self._dependencies = DependencyJournal(self._path, survey) if self._path and survey else None
        if self._path:
            header = json.dumps(set_up)
            lines = self._path.read_text().split("\n")[:-1] if self._path.exists() else []  # the last may be cut
            lines = lines[1:] if lines[:1] == [header] else []
            if self._dependencies:
                lines = list(filter(self._dependencies.resume(lines).__contains__, lines))
            self.entries = [Entry(*json.loads(line)) for line in lines]
            with whole_file(self._path) as staged:
                staged.write_text("".join(f"{line}\n" for line in (header, *lines)))

    @property
    def findings(self) -> Findings:
        """What each algorithm read, over all entries."""
        return self._dependencies.findings if self._dependencies else {}

    def add(self, entry: Entry, findings: Findings) -> None:
        line = json.dumps(entry)
        if self._survey and self._dependencies:
            self._survey.confirm(findings)
            self._dependencies.add(line, findings)
        self.entries.append(entry)
        if self._path:
            with self._path.open("a") as file:
                print(line, file=file)

    def table(self) -> pd.DataFrame:
        """One row a trial."""
        return pd.DataFrame(
            {**entry.instance, "algorithm": name, "trial": trial, "seconds": seconds}
            for entry in self.entries
            for name, trials in entry.trials.items()
            for trial, seconds in enumerate(trials)
        )

    def discard(self) -> None:
        if self._path:
            self._path.unlink()
        if self._dependencies:
            self._dependencies.discard()
