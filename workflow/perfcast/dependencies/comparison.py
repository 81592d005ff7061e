"""Compare recorded dependencies with what is here now."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from perfcast.dependencies import digests
from perfcast.dependencies.dependency import ABSENT, Dependency, Kind, observed, resolved
from perfcast.dependencies.environment import SEARCH_PATHS
from perfcast.dependencies.places import Places


class Elsewhere(NamedTuple):
    """A measurement on another host, whose system files may differ from this one's for ever."""

    began_ns: int
    search_paths: Mapping[str, str]


def _stamp(path: str) -> str:
    try:
        return digests.stamp(os.stat(path))
    except OSError:
        return ""


def _last_change_ns(path: str) -> int:
    """When the file changed, or a link on the way to it. It is 0 if there is no such file."""
    try:
        way = (step for step in (Path(path), *Path(path).parents) if step.is_symlink())
        return max([os.stat(path).st_ctime_ns, *(link.lstat().st_ctime_ns for link in way)])
    except OSError:
        return 0


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(os.fsencode(name))[1:]


class Comparison:
    """It looks at each file once, so it serves for one moment."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment, self._places = environment, Places()
        self._stamp, self._real_entries = cache(_stamp), cache(self._entries)
        self._state, self._last_change_ns = cache(self._observe), cache(_last_change_ns)

    def _observe(self, kind: Kind, name: str, pattern: str) -> str:
        return observed(kind, name, self._environment, self._places, pattern).state

    def _entries(self, paths: tuple[str | Path, ...]) -> set[str]:
        return self._places.entries(paths)

    def changes(
        self,
        dependencies: Iterable[Dependency],
        left_out: Iterable[str | Path],
        stamps: Mapping[str, str] | None = None,
        elsewhere: Elsewhere | None = None,
    ) -> Iterator[tuple[Dependency, str]]:
        """The dependencies that no longer hold, each with a clause that says how."""
        dependencies, entries, stamps = list(dependencies), self._real_entries(tuple(left_out)), stamps or {}
        for dependency in dependencies:
            kind, name, state, pattern = dependency
            if kind == "file":
                if stamps.get(name) == self._stamp(name) or not self._counts(name, elsewhere):
                    continue
                if self._places.is_under(name, entries):  # before it is read, as it may be large
                    continue
            if (now := self._state(kind, name, pattern)) == state:
                continue
            if kind == "variable":
                yield dependency, f"the variable {name} has changed"
            elif kind in SEARCH_PATHS:
                if self._finds_another(dependency, now, dependencies, entries, elsewhere):
                    yield dependency, f"{SEARCH_PATHS[kind]} now leads to another {_printable(name)}"
            elif not self._places.is_under(name, entries) and (
                clause := self._path_change(dependency, now, entries, elsewhere)
            ):
                yield dependency, clause

    def _counts(self, name: str, elsewhere: Elsewhere | None) -> bool:
        """Outside the working folder, another host's file counts only if it was changed here after measuring began."""
        return not elsewhere or self._places.stays_inside(name) or self._last_change_ns(name) > elsewhere.began_ns

    def _finds_another(
        self, lookup: Dependency, now: str, others: list[Dependency], entries: set[str], elsewhere: Elsewhere | None
    ) -> bool:
        path = resolved(lookup.kind, lookup.name, self._environment)
        if path and self._places.is_under(path, entries):
            return False
        if lookup.state == ABSENT and any(other.kind == "file" and other.state == now for other in others):
            return False  # it finds the very file that was found by other means
        if not elsewhere or path != resolved(lookup.kind, lookup.name, elsewhere.search_paths):
            return True
        return path is not None and self._counts(self._places.name(path), elsewhere)

    def _path_change(
        self, dependency: Dependency, now: str, entries: set[str], elsewhere: Elsewhere | None
    ) -> str | None:
        kind, name, state, _ = dependency
        if kind == "skipped":
            return f"{_printable(name)} is no longer under writes"
        if not self._counts(name, elsewhere):
            return None
        if kind != "listing":
            verb = "is gone" if now == ABSENT else "has appeared" if state == ABSENT else "has changed"
            return f"{_printable(name)} {verb}"
        before, after = ({*names.split("/")} - {""} for names in (state, now))
        for entry in [*sorted(after - before), *sorted(before - after)]:
            path = entry if name == "." else os.path.join(name, entry)
            if self._places.is_ignored(path) or self._places.is_under(path, entries):
                continue
            if entry in before:
                return f"{_printable(path)} is gone"
            if self._counts(path, elsewhere):
                return f"{_printable(path)} has appeared"
        return None
