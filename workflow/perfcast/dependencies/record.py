"""A shard's dependencies as they are stored.

Results folders are shared, so the file beside a shard holds only the digests of files in the working folder, and a
token. The token names the whole record, which stays in the working folder.
"""

import json
import os
import re
import secrets
import socket
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from perfcast.dependencies import digests
from perfcast.dependencies.comparison import Comparison, Elsewhere
from perfcast.dependencies.dependency import Dependency
from perfcast.dependencies.environment import SEARCH_PATHS
from perfcast.dependencies.places import PRIVATE_FOLDER, WORKFLOW_FOLDERS, Places, is_inside
from perfcast.dependencies.survey import Findings, Survey
from perfcast.errors import PerfcastError, reading_stored
from perfcast.output.files import whole_file, write_json

_SEARCHED_BYTES = 2**24  # a larger file is data, and is not searched for the working folder's path


class Shared(NamedTuple):
    token: str
    files: dict[str, str]


class Part(NamedTuple):
    """What one algorithm, or a trace, depends on."""

    host: str  # empty if it was measured on one host and kept on another
    original: str  # the working folder, if the command may name it in full and so read from it even in a copy
    dependencies: list[Dependency]


class Record(NamedTuple):
    began_ns: int
    search_paths: dict[str, str]
    written: list[str]  # the commands' outputs in the folders that they listed
    stamps: dict[str, str]  # a file that still has its stamp need not be read
    parts: dict[str, Part]

    def changes(self, algorithms: Iterable[str], comparison: Comparison, writes: Collection[Path]) -> Iterator[str]:
        """A clause for each thing that has changed for any of these algorithms."""
        merged: dict[tuple[str, str], dict[Dependency, None]] = defaultdict(dict)
        for host, original, dependencies in map(self.parts.__getitem__, algorithms):
            merged[host, original] |= dict.fromkeys(dependencies)
        for (host, original), distinct in merged.items():
            yield from self._changes(Part(host, original, list(distinct)), comparison, writes)

    def _changes(self, part: Part, comparison: Comparison, writes: Collection[Path]) -> Iterator[str]:
        host, original, dependencies = part
        left_out = [*self.written, *map(str, writes)]
        if original and original != os.getcwd() and os.path.isdir(original):
            left_out += [os.path.join(original, name) for name in (*left_out, *WORKFLOW_FOLDERS)]
            dependencies = dependencies + [
                dependency._replace(name=os.path.join(original, dependency.name))
                for dependency in dependencies
                if dependency.kind in ("file", "existence", "listing") and not dependency.name.startswith("/")
            ]
        elsewhere = None if host == socket.gethostname() else Elsewhere(self.began_ns, self.search_paths)
        found = comparison.changes(dependencies, left_out, self.stamps, elsewhere)
        return (change for _, change in found)


def private_folder() -> Path:
    """Made on first use, with a .gitignore, since what it holds names this machine's paths."""
    folder = Path(PRIVATE_FOLDER)
    folder.mkdir(exist_ok=True)
    if not (ignore := folder / ".gitignore").exists():
        ignore.write_text("*\n")
    return folder


def read_shared(shard: Path) -> Shared | None:
    if not (path := shard.with_suffix(".json")).exists():
        return None
    with reading_stored(path):
        shared = Shared(**json.loads(path.read_bytes()))
        if not re.fullmatch("[0-9a-f]{32}", shared.token) or not all(map(is_inside, shared.files.keys())):
            raise ValueError("not as perfcast writes it")
    return shared


def read_private(shared: Shared) -> Record | None:
    """None if the shard was measured in another working folder."""
    if not (path := Path(PRIVATE_FOLDER, f"{shared.token}.json")).exists():
        return None
    try:
        fields = json.loads(path.read_bytes())
        table = [*map(Dependency._make, fields.pop("dependencies"))]
        parts = {
            name: Part(host, original, [table[row] for row in rows])
            for name, (host, original, rows) in fields.pop("parts").items()
        }
        return Record(**fields, parts=parts)
    except ValueError, TypeError, AttributeError, LookupError:
        raise PerfcastError(
            f"{path} is damaged: restore it, or delete it to use its measurement without a full check"
        ) from None


def _write_private(token: str, record: Record) -> None:
    """Algorithms share most dependencies, so each is stored once, in a table whose rows the algorithms list."""
    table: dict[Dependency, int] = {}
    parts = {
        name: [host, original, [table.setdefault(dependency, len(table)) for dependency in dependencies]]
        for name, (host, original, dependencies) in record.parts.items()
    }
    with whole_file(private_folder() / f"{token}.json") as staged:
        staged.write_text(json.dumps(record._asdict() | {"parts": parts, "dependencies": list(table)}))


def _stamps(files: Mapping[str, set[str]]) -> dict[str, str]:
    stamps = {}
    for name, states in files.items():
        if os.path.isfile(name) and os.access(name, os.R_OK):
            stamp = digests.stamp(os.stat(name))
            if stamp and states == {digests.of_file(name)}:
                stamps[name] = stamp
    return stamps


def _users_files(names: Iterable[str], places: Places) -> list[str]:
    """Those in the working folder, apart from Python's environment and the home folder, which may lie there too."""
    private = tuple(f"{places.name(os.path.realpath(folder))}/" for folder in (sys.prefix, Path.home()))
    return [name for name in names if is_inside(name) and not name.startswith(private)]


def _original(survey: Survey, dependencies: Iterable[Dependency], places: Places) -> str:
    """The working folder, if the settings or a file that was read, such as a script, spell it out."""
    folder = os.getcwd()
    files = map(Path, _users_files((name for kind, name, *_ in dependencies if kind == "file"), places))
    contents = (
        file.read_bytes() for file in files if os.access(file, os.R_OK) and file.stat().st_size < _SEARCHED_BYTES
    )
    return folder if folder in survey.told or any(os.fsencode(folder) in content for content in contents) else ""


def store(shard: Path, survey: Survey, findings: Findings, kept: Record | None = None) -> None:
    """Call this before the shard appears. `kept` holds the algorithms whose earlier timings it takes over."""
    survey.confirm(findings)
    places, host = Places(), socket.gethostname()
    parts = {name: Part(host, _original(survey, found, places), sorted(found)) for name, found in findings.items()}
    if kept:
        parts |= {name: part._replace(host=host * (part.host == host)) for name, part in kept.parts.items()}
    written = places.entries([*survey.written, *(kept.written if kept else ())])
    files: dict[str, set[str]] = {}
    listed = set()
    for *_, dependencies in parts.values():
        dependencies[:] = [
            dependency
            for dependency in dependencies
            if dependency.kind in ("variable", *SEARCH_PATHS) or not places.is_under(dependency.name, written)
        ]
        for kind, name, state, _ in dependencies:
            if kind == "file":
                files.setdefault(name, set()).add(state)
            elif kind == "listing":
                listed.add(places.real(name))
    outputs = sorted(places.name(path) for path in written if os.path.dirname(path) in listed)
    search_paths = {name: survey.environment.get(name, "") for name in SEARCH_PATHS.values()}
    token = secrets.token_hex(16)
    _write_private(token, Record(survey.began_ns, search_paths, outputs, _stamps(files), parts))
    shared = Shared(token, {name: min(files[name]) for name in _users_files(files, places)})
    write_json(shard.with_suffix(".json"), shared._asdict())
