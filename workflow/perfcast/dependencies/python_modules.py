"""Python lists every folder in which it looks for modules, and a new notes.txt there changes nothing that it does."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from perfcast.dependencies.events import Action, Event

_COMPILED = re.compile(r"(.*)/__pycache__/([^/.]+)\.[^/]*\.pyc", re.DOTALL)
_CODE = (".py", ".pyc", ".so")
_SITE_FOLDERS = ("/site-packages", "/dist-packages")
# Before the import system first lists a folder it looks at it three times in a row: is it a zip file, is it a
# folder, and when was it changed? Before it lists the folder again it looks once.
_FIRST_IMPORT_LOOKS = 3


def with_sources(events: Sequence[Event]) -> Iterator[Event]:
    """Python only looks at the size and time of x.py if it has compiled it before, so x.pyc stands for x.py."""
    for event in events:
        compiled = event.action is Action.READ and event.path.endswith(".pyc") and _COMPILED.fullmatch(event.path)
        if compiled and os.path.isfile(source := f"{compiled[1]}/{compiled[2]}.py"):
            yield Event(Action.READ, source)
        else:
            yield event


def _looks_before_listings(events: Sequence[Event]) -> dict[str, set[int]]:
    """For each folder that was listed, how often in a row it had been looked at each time that it was opened.

    The import system lists a folder again once something is written there, and then goes on with its search. Such a
    listing is left out.
    """
    found: dict[str, set[int]] = defaultdict(set)
    written_in: set[str] = set()
    real_paths: dict[str, str] = {}  # a listing is known by its real path, and a look may go through a link
    looked_at, looks, before_opening = "", 0, 0
    for (action, path, opened), following in pairwise([*events, Event(Action.MISS, "")]):
        if action is Action.LIST:
            if following[:2] != (action, path):  # a listing takes several calls
                goes_on = following.action is Action.FIND and (
                    real_paths.get(following.path, following.path) in found or following.path.endswith(_CODE)
                )
                if not (before_opening and path in found and path in written_in and goes_on):
                    found[path].add(before_opening)
                written_in.discard(path)
        elif action is Action.FIND:
            looked_at, looks, before_opening = path, looks + 1 if path == looked_at else 1, 0
        else:
            looked_at, looks, before_opening = "", 0, looks if path == looked_at else 0
            if action is Action.WRITE:
                folder = (opened or path).rpartition("/")[0]
                written_in.add(real_paths.get(folder, folder))
            elif opened:
                real_paths[path] = opened
    return found


def _is_package(folder: str) -> bool:
    return os.path.isfile(f"{folder}/__init__.py")


def listing_patterns(events: Sequence[Event]) -> dict[str, str | None]:
    """For each module folder, a pattern for the names that count, or None if none does.

    A name counts if it could hide a module that was imported. Where the program may have listed the folder for
    itself, a name also counts if it has the suffix of something other than code that was read there.
    """
    if not any("/encodings/__init__.py" in event.path for event in events):  # which every Python imports
        return {}
    listings = _looks_before_listings(events)
    module_folders = {
        folder
        for folder, looks in listings.items()
        if max(looks) >= _FIRST_IMPORT_LOOKS or folder.endswith(_SITE_FOLDERS)
    }
    modules, suffixes = set(), defaultdict(set)
    for path in {event.opened or event.path for event in events if event.action in (Action.READ, Action.UPDATE)}:
        folder, name = os.path.split(path.removesuffix("/__init__.py"))
        if not path.endswith(_CODE):
            if path not in module_folders:
                suffixes[folder].add(os.path.splitext(name)[1])
        elif not _is_package(folder):
            modules.add(re.escape(name.partition(".")[0]))

    patterns: dict[str, str | None] = {}
    for folder in module_folders:
        if 0 in listings[folder] and not suffixes[folder] and not folder.endswith(_SITE_FOLDERS):
            continue  # the program listed it, and nothing shows which names it was after
        choices = [] if _is_package(folder) else [rf"({'|'.join(sorted(modules))})(\.pyc?|(\..*)?\.so)?"]
        if min(listings[folder]) < _FIRST_IMPORT_LOOKS:
            choices += [f".*{re.escape(suffix)}" if suffix else r"[^.]*" for suffix in sorted(suffixes[folder])]
        patterns[folder] = "|".join(choices) or None
    return patterns
