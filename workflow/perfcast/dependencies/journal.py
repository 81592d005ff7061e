"""The dependencies of each entry in a timing journal. They name private paths, so they are kept apart from it."""

import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from perfcast.dependencies import digests
from perfcast.dependencies.dependency import Dependency
from perfcast.dependencies.record import private_folder
from perfcast.dependencies.survey import Findings, Survey
from perfcast.errors import reading_stored


class DependencyJournal:
    """Instances read much the same files, so a line holds only how each algorithm's differ from its last ones."""

    def __init__(self, journal: Path, survey: Survey) -> None:
        self.findings: Findings = {}  # of all the entries that count
        self._survey = survey
        self._path = private_folder() / f"{digests.of_text(os.path.relpath(journal))[:32]}.journal"
        self._last: Findings = {}
        self._written: set[str] = set()

    def resume(self, entries: Collection[str]) -> set[str]:
        """Those of the timing journal's lines whose dependencies are known and still hold."""
        text = self._path.read_bytes() if entries and self._path.exists() else b""
        whole = text[: text.rfind(b"\n") + 1]  # the last line may be cut
        with self._path.open("ab") as file:
            file.truncate(len(whole))
        by_key = {digests.of_text(entry): entry for entry in entries}
        seen: set[Dependency] = set()
        with reading_stored(self._path):
            for _, findings in self._replay(whole):
                seen.update(*findings.values())
        self._survey.written |= self._written
        changed, holding = {dependency for dependency, _ in self._survey.changes(seen)}, set()
        for key, findings in self._replay(whole):
            if key in by_key and all(map(changed.isdisjoint, findings.values())):
                holding.add(by_key[key])
                self._count(findings)
        return holding

    def _replay(self, text: bytes) -> Iterator[tuple[str, Findings]]:
        self._last = {}
        for key, written, differences in map(json.loads, text.splitlines()):
            self._written.update(written)
            for algorithm, rows in differences.items():
                self._last[algorithm] = self._last.get(algorithm, set()) ^ {Dependency(*row) for row in rows}
            yield key, {algorithm: self._last[algorithm] for algorithm in differences}

    def _count(self, findings: Findings) -> None:
        for algorithm, dependencies in findings.items():
            self.findings.setdefault(algorithm, set()).update(dependencies)

    def add(self, entry: str, findings: Findings) -> None:
        differences = {name: [*found ^ self._last.get(name, set())] for name, found in findings.items()}
        with self._path.open("a") as file:
            print(json.dumps([digests.of_text(entry), [*self._survey.written - self._written], differences]), file=file)
        self._last |= findings
        self._written |= self._survey.written
        self._count(findings)

    def discard(self) -> None:
        self._path.unlink()
