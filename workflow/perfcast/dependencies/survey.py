"""Turn what a measurement's commands did into what the measurement depends on."""

import os
import re
import stat
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from perfcast.dependencies.comparison import Comparison
from perfcast.dependencies.dependency import ABSENT, Dependency, Kind, observed
from perfcast.dependencies.environment import BY_VALUE, RUNTIME_FILES
from perfcast.dependencies.events import Action, Event
from perfcast.dependencies.launch import interpreters
from perfcast.dependencies.places import Places
from perfcast.dependencies.python_modules import listing_patterns, with_sources
from perfcast.errors import PerfcastError

Findings = dict[str, set[Dependency]]  # by algorithm. A trace has one, whose name is empty.

_CLOCK_REALTIME_COARSE = 5  # which the kernel stamps files with
_LIBRARY = re.compile(r"lib.*\.so(\.[\d.]+)?")
_USES = {Action.READ, Action.UPDATE, Action.RUN}


class Observation(NamedTuple):
    """One run of a command."""

    events: Sequence[Event]
    program: str  # its first word
    search_path: str  # the PATH that it had
    is_watched: bool = True  # or else the events are only those of starting it


def moment() -> int:
    """A time that is after the stamp of every change so far, and before the stamp of every later one."""
    now = time.time_ns()
    while time.clock_gettime_ns(_CLOCK_REALTIME_COARSE) <= now:
        time.sleep(0.001)
    return now


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None


def _is_since(stamp_ns: int, began_ns: int) -> bool:
    """A stamp in the future comes from another clock, and shows nothing."""
    return began_ns < stamp_ns <= time.time_ns()


def _was_there(path: str, status: os.stat_result, began_ns: int) -> bool:
    """Whether a file is older than the runs and was only written to, as a log is. Python can't ask for a birth time."""
    command = ["stat", "--dereference", "--format=%.9W", "--", path]  # 0 if the file system keeps none
    born = subprocess.run(command, capture_output=True, text=True).stdout
    return status.st_mtime_ns > began_ns and 0 < int(re.sub(r"\D", "", born) or 0) <= began_ns


def _refuse(change: str) -> NoReturn:
    raise PerfcastError(
        f"{change} while a command that uses it was being measured. Run again once it stays as it is or, if the"
        " measurement doesn't depend on it, name it under writes"
    )


class Survey:
    def __init__(
        self,
        settings: str,
        environment: Mapping[str, str],
        overridden: Collection[str],
        writes: Collection[Path],
        also_inherited: Collection[str] = (),
    ) -> None:
        """`settings` is the commands' config as text.

        `environment` is what the workflow would have a command inherit, and `overridden` what it gets otherwise.
        """
        self.environment, self.writes, self.began_ns = environment, writes, time.time_ns()
        self.written: set[str] = set()  # by any of the commands so far
        self._settings, self._overridden = settings, overridden
        self._variables = [name for name in (*BY_VALUE, *also_inherited) if name not in overridden]
        # All that the commands are told.
        self.told = " ".join([settings, *(environment.get(name, "") for name in self._variables if name != "HOME")])

    def findings(self, observations: Mapping[str, Observation], began_ns: int) -> Findings:
        """The dependencies of runs that have just ended, and that all began after `began_ns`."""
        places = Places()
        events = [event for observation in observations.values() for event in observation.events]
        self.written |= {places.name(places.entry(path)) for path in _written(events, began_ns)}
        touched = {places.real(event.path) for event in events if event.action is Action.TOUCH}
        judge = _Judge(self, places, touched, began_ns)
        return {
            algorithm: {*judge.of_paths(observation.events), *self._of_environment(observation, places)}
            for algorithm, observation in observations.items()
        }

    def _may_read(self, variable: str, observation: Observation) -> bool:
        if variable not in RUNTIME_FILES or variable in self._settings or not observation.is_watched:
            return True
        # A launch script may use something else of the runtime's.
        value, runtime = self.environment.get(variable), re.compile(RUNTIME_FILES[variable])
        return any(
            runtime.search(path) or (value and action in _USES and path.startswith(f"{value}/"))
            for action, path, _ in observation.events
        )

    def _of_environment(self, observation: Observation, places: Places) -> Iterator[Dependency]:
        variables = (name for name in self._variables if self._may_read(name, observation))
        wanted: set[tuple[Kind, str]] = {("variable", name) for name in variables}
        # Every search of PATH tries its first folder, which tells a search from a program that is named in full.
        first = next((folder for folder in observation.search_path.split(os.pathsep) if folder.startswith("/")), "")
        first = os.path.normpath(first)
        for action, path, _ in set(observation.events):
            folder, _, name = path.rpartition("/")
            if action in (Action.RUN, Action.FIND, Action.MISS) and "PATH" not in self._overridden:
                if os.path.normpath(folder) == first and path != observation.program:
                    wanted.add(("program", name))
            elif action is Action.READ and "LD_LIBRARY_PATH" not in self._overridden and _LIBRARY.fullmatch(name):
                wanted.add(("library", name))
        return (observed(kind, name, self.environment, places) for kind, name in wanted)

    def changes(self, dependencies: Iterable[Dependency]) -> Iterator[tuple[Dependency, str]]:
        return Comparison(self.environment).changes(dependencies, [*self.written, *self.writes])

    def confirm(self, findings: Findings) -> None:
        """Raise if anything has changed since it was found."""
        for _, change in self.changes(set().union(*findings.values())):
            _refuse(change)


def _written(events: Iterable[Event], began_ns: int) -> Iterator[str]:
    for action, path, opened in set(events):
        if action is Action.WRITE:
            yield opened or path
        elif action is Action.UPDATE:
            status = _status(opened or path)
            # Some file systems, such as Lustre, keep whole seconds.
            if not status or _is_since(status.st_mtime_ns, began_ns - 10**9 * (status.st_mtime_ns % 10**9 == 0)):
                yield opened or path


class _Judge:
    """Decides what each path was to the runs that have just ended."""

    def __init__(self, survey: Survey, places: Places, touched: set[str], began_ns: int) -> None:
        self._places, self._touched, self._began_ns = places, touched, began_ns
        self._written, self._writes = places.entries(survey.written), places.entries(survey.writes)

    def of_paths(self, events: Sequence[Event]) -> Iterator[Dependency]:
        places, events = self._places, list(with_sources(events))
        patterns = {places.name(folder): pattern for folder, pattern in listing_patterns(events).items()}
        if (temporary := places.name(os.path.realpath(tempfile.gettempdir()))) != ".":
            patterns[temporary] = None  # every program leaves files there
        actions: dict[str, set[Action]] = defaultdict(set)
        for action, path, opened in set(events):
            if action is Action.RUN:
                for interpreter in interpreters(path):
                    actions[places.name(interpreter)].add(action)
            # A link that the command made itself may lead to an input.
            is_through_link = opened and opened != path and places.is_under(path, self._written)
            actions[places.name(opened if is_through_link else path)].add(action)
        for name, done in actions.items():
            if places.is_ignored(name) or places.is_under(name, self._written):
                continue
            if places.is_under(name, self._writes):
                yield Dependency("skipped", name, ABSENT)
                continue
            yield from self._of_path(name, done)
            if Action.LIST in done and (pattern := patterns.get(name, "")) is not None:
                yield self._of_listing(name, pattern)

    def _is_disturbed(self, name: str, status: os.stat_result) -> bool:
        """Whether the file changed after the runs began. Its ctime also shows a file that was moved into its place."""
        if not _is_since(status.st_ctime_ns, self._began_ns) or self._places.real(name) in self._touched:
            return False
        return status.st_nlink == 1 or status.st_mtime_ns > self._began_ns  # conda links its files into new places

    def _of_path(self, name: str, done: set[Action]) -> Iterator[Dependency]:
        status, places = _status(name), self._places
        is_folder = status is not None and stat.S_ISDIR(status.st_mode)
        # What is then opened through such a link is known only by its real path.
        is_followed = Action.FOLLOW in done or (is_folder and Action.READ in done)
        if is_followed and (link := observed("link", name, {}, places)).state != name:
            yield link
        if not status:
            if done & _USES:
                _refuse(f"{name} was removed")
            yield Dependency("existence", name, ABSENT)
        elif stat.S_ISREG(status.st_mode):
            dependency = observed("file" if done & _USES else "existence", name, {}, places)
            # Look again, so that a change while the file was being digested shows too.
            if done & {*_USES, Action.MISS} and self._is_disturbed(name, _status(name) or status):
                _refuse(f"{name} was modified")
            yield dependency

    def _of_listing(self, name: str, pattern: str) -> Dependency:
        listing, places = observed("listing", name, {}, self._places, pattern), self._places
        if (folder := _status(name)) and _is_since(folder.st_mtime_ns, self._began_ns):
            for path in (os.path.join(name, entry) for entry in listing.state.split("/")):
                status = _status(path)
                if not status or not stat.S_ISREG(status.st_mode) or not self._is_disturbed(path, status):
                    continue
                is_left_out = places.is_ignored(path) or places.is_under(path, self._written | self._writes)
                if not is_left_out and not _was_there(path, status, self._began_ns):
                    _refuse(f"{places.name(path)} was added")
        return listing
