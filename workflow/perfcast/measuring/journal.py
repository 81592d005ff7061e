"""Finished instances are written down at once, so that an interrupted shard carries on where it stopped."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from perfcast.measuring.settings import Instance


class Entry(NamedTuple):
    instance: Instance
    trials: dict[str, list[float]]  # each algorithm's seconds; inf for a run that failed
    spent: float  # seconds that measuring it took


class Journal:
    def __init__(self, shard: Path | None, set_up: Any = None) -> None:
        """Entries from a different `set_up`, such as another CPU, are dropped. Without a shard, none is written."""
        self.entries: list[Entry] = []
        self._path = shard and shard.with_name(f".{shard.name}.journal")
        if self._path:
            header = json.dumps(set_up)
            lines = self._path.read_text().split("\n")[:-1] if self._path.exists() else []  # the last may be cut
            lines = lines if lines[:1] == [header] else [header]
            self.entries = [Entry(*json.loads(line)) for line in lines[1:]]
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a+b") as file:
                file.truncate(sum(len(line) + 1 for line in lines) if self.entries else 0)
                file.write(b"" if self.entries else f"{header}\n".encode())

    def add(self, entry: Entry) -> None:
        self.entries.append(entry)
        if self._path:
            with self._path.open("a") as file:
                print(json.dumps(entry), file=file)

    def table(self) -> pd.DataFrame:
        """One row a trial."""
        return pd.DataFrame(
            {**entry.instance, "algorithm": name, "trial": trial, "seconds": seconds}
            for entry in self.entries
            for name, own in entry.trials.items()
            for trial, seconds in enumerate(own)
        )

    def discard(self) -> None:
        if self._path:
            self._path.unlink()
