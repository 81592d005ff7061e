"""What a command did to a path. The Valgrind tool and strace both report in these terms."""

import errno
import os
from enum import Enum, auto
from typing import NamedTuple


class Action(Enum):
    READ = auto()  # opened a file to read it, or opened or entered a folder
    UPDATE = auto()  # opened a file to read and write it, and perhaps wrote nothing
    WRITE = auto()  # created, truncated, renamed or deleted it, or opened it only to write
    RUN = auto()
    LIST = auto()
    FIND = auto()  # saw that it exists
    MISS = auto()  # saw that it doesn't
    FOLLOW = auto()  # read a symbolic link
    TOUCH = auto()  # changed its mode, owner, times or number of links


class Event(NamedTuple):
    action: Action
    path: str  # as the command named it, joined to the folder that it started from
    opened: str = ""  # where the kernel found the file, if it was opened


def opening(flags: int) -> Action:
    if flags & os.O_TMPFILE == os.O_TMPFILE or flags & (os.O_PATH | os.O_DIRECTORY) == os.O_PATH:
        return Action.FIND
    if flags & os.O_ACCMODE == os.O_WRONLY or flags & os.O_TRUNC or (flags & os.O_CREAT and flags & os.O_EXCL):
        return Action.WRITE
    return Action.UPDATE if flags & (os.O_RDWR | os.O_CREAT) else Action.READ


def _is_named(path: str) -> bool:
    """The kernel describes a pipe, a socket or a deleted file in other ways than by a path."""
    return path.startswith("/") and not path.endswith(" (deleted)")


def outcome(attempt: Action, error: int, path: str, opened: str = "") -> list[Event]:
    """The event, if there is one, of a system call that ended with this error number, or with 0."""
    if not _is_named(path):
        return []
    if error in (errno.ENOENT, errno.ENOTDIR):
        return [Event(Action.MISS, path)]
    return [] if error else [Event(attempt, path, opened if _is_named(opened) else "")]
