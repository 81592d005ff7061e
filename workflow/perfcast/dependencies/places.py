"""How a record names a path, and which paths are never a measurement's input."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from perfcast.layout import build_folder

PRIVATE_FOLDER = ".perfcast-dependencies"
# These appear in the working folder because perfcast runs there.
WORKFLOW_FOLDERS = ("results", "logs")
# The kernel's files, and the system's databases that change by themselves. Data may lie in /dev/shm or /run/media.
_SYSTEM = re.compile(
    r"/(proc|sys|dev(?!/shm/)|run(?!/media/)|var/(run|lock|lib/sss|db/nscd|cache/nscd)|selinux)(/|$)"
    r"|/etc/(ld\.so\.cache|passwd|group|shadow|gshadow|resolv\.conf|hosts|hostname|machine-id|mtab|adjtime)$"
)
_BOOKKEEPING = re.compile(rf"/(\.snakemake|{re.escape(PRIVATE_FOLDER)}|__pycache__|hsperfdata_[^/]*)(/|$)")


def is_inside(name: str) -> bool:
    """Whether a name that `Places.name` gave is in the working folder."""
    return not f"{name}/".startswith(("/", "../"))


class Places:
    """It remembers where folders lead, so it serves for one look at the file system."""

    def __init__(self) -> None:
        self._working_folder = os.getcwd()
        self._prefix = self._working_folder.rstrip("/") + "/"
        self._build_folder = f"{build_folder()}/"
        self._real_folder, self._folder_name = cache(os.path.realpath), cache(self._tidied)
        self.real = cache(self._real)

    def name(self, path: str) -> str:
        """The path relative to the working folder if it leads through there. Symbolic links stay in it."""
        folder, _, last = self._absolute(path).rpartition("/")
        tidy = self._tidied(f"{folder}/{last}") if last in ("", ".", "..") else f"{self._folder_name(folder)}/{last}"
        return "." if tidy == self._prefix[:-1] else (tidy or "/").removeprefix(self._prefix)

    def _absolute(self, path: str) -> str:
        return path if path.startswith("/") else self._prefix + path

    def _tidied(self, path: str) -> str:
        """Without a slash at its end, so the root is empty."""
        tidy = ""
        for part in path.split("/"):
            if part == ".." and self._can_step_out_of(tidy):
                tidy = tidy.rpartition("/")[0]
            elif part not in ("", "."):
                tidy += f"/{part}"
        return tidy

    def _can_step_out_of(self, folder: str) -> bool:
        return folder != self._working_folder and not folder.endswith("/..") and not os.path.islink(folder)

    def entry(self, path: str) -> str:
        """The absolute path with every link resolved but the last part, which may itself be a link."""
        folder, _, last = self._absolute(path).rpartition("/")
        return os.path.normpath(f"{self._real_folder(folder or '/').rstrip('/')}/{last}")

    def _real(self, path: str) -> str:
        return os.path.realpath(path) if os.path.islink(path) else self.entry(path)

    def stays_inside(self, name: str) -> bool:
        """Whether it is in the working folder, and no link leads it out."""
        return is_inside(name) and f"{self.real(name)}/".startswith(self._prefix)

    def is_ignored(self, name: str) -> bool:
        if _BOOKKEEPING.search(f"/{name}"):
            return True
        for path in (self._absolute(name), self.real(name)):
            if path.startswith(self._build_folder):
                return True
            if _SYSTEM.match(path) and not (path.startswith(self._prefix) and _SYSTEM.match(self._prefix)):
                return True
        return False

    def entries(self, paths: Iterable[str | Path]) -> set[str]:
        return {self.entry(os.fspath(path)) for path in paths}

    def is_under(self, name: str, entries: set[str]) -> bool:
        """Whether the name is one of `entries`, lies in one of them, or leads to one."""
        if entries:
            for path in {self._absolute(name), self.entry(name), self.real(name)}:
                while path:
                    if path in entries:
                        return True
                    path = path.rpartition("/")[0]
        return False
