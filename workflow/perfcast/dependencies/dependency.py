"""One thing that a measurement depends on, and how to see what it is now."""

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from perfcast.dependencies import digests
from perfcast.dependencies.environment import SEARCH_PATHS
from perfcast.dependencies.places import WORKFLOW_FOLDERS, Places

Kind = Literal["file", "existence", "listing", "link", "variable", "program", "library", "skipped"]
ABSENT, PRESENT = "", "present"


class Dependency(NamedTuple):
    """What `state` holds depends on the kind.

    file: the digest of its contents.
    existence: ABSENT or PRESENT.
    listing: the folder's names that match `pattern`, joined by slashes.
    link: where the path leads.
    variable: the digest of its value, or ABSENT.
    program, library: the digest of the file that the name finds on PATH or LD_LIBRARY_PATH, or ABSENT.
    skipped: nothing. It was an input, but `writes` named it, so it holds only for as long as `writes` does.
    """

    kind: Kind
    name: str
    state: str
    pattern: str = ""


def resolved(kind: str, name: str, environment: Mapping[str, str]) -> str | None:
    """The file that a program's or a library's name finds."""
    search_path = environment.get(SEARCH_PATHS[kind], "")
    if kind == "program":
        return shutil.which(name, path=search_path)
    folders = re.split("[:;]", search_path) if search_path else []
    return next(filter(os.path.isfile, (os.path.join(folder, name) for folder in folders)), None)


def _contents(path: str | None) -> str:
    if not path or not os.path.isfile(path):
        return ABSENT
    try:
        return digests.of_file(path)
    except PermissionError:  # a program may be run without being readable
        return PRESENT


def _listing(folder: str, pattern: str) -> str:
    with suppress(OSError):
        names = set(os.listdir(folder)) - {*WORKFLOW_FOLDERS * (folder == ".")}
        return "/".join(sorted(filter(re.compile(pattern or ".*", re.DOTALL).fullmatch, names)))
    return ABSENT


def observed(kind: Kind, name: str, environment: Mapping[str, str], places: Places, pattern: str = "") -> Dependency:
    """The dependency as it is now."""
    match kind:
        case "file":
            state = _contents(name)
        case "existence":
            state = PRESENT if os.path.exists(name) else ABSENT
        case "listing":
            state = _listing(name, pattern)
        case "link":
            state = places.name(os.path.realpath(name))
        case "variable":
            state = digests.of_text(environment[name]) if name in environment else ABSENT
        case "program" | "library":
            state = _contents(resolved(kind, name, environment))
        case "skipped":
            state = PRESENT
    return Dependency(kind, name, state, pattern)
