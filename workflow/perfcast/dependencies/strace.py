"""Find the files of a native run with strace."""

import errno
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from pathlib import Path

from perfcast.dependencies.events import Action, Event, opening, outcome
from perfcast.toolchain.programs import find

_OPENS = ("open", "openat", "openat2")
_ENTERS = ("chdir", "fchdir")
_FORKS = ("clone", "clone3", "fork", "vfork")
# What each call does to the paths that it is given, in their order. kernels/tracer/files.c has the same calls.
_ACTIONS: dict[str, tuple[Action | None, ...]] = {
    call: actions
    for calls, actions in [
        (" ".join(_OPENS + _ENTERS), (Action.READ,)),
        ("execve execveat", (Action.RUN,)),
        ("stat lstat newfstatat statx access faccessat faccessat2", (Action.FIND,)),
        ("readlink readlinkat", (Action.FOLLOW,)),
        ("getdents getdents64", (Action.LIST,)),
        ("creat truncate mkdir mkdirat mknod mknodat rmdir unlink unlinkat", (Action.WRITE,)),
        ("rename renameat renameat2", (Action.WRITE, Action.WRITE)),
        ("link linkat", (Action.TOUCH, Action.WRITE)),
        ("symlink symlinkat", (None, Action.WRITE)),
        ("chmod fchmodat chown lchown fchownat utime utimes utimensat", (Action.TOUCH,)),
    ]
    for call in calls.split()
}
# With -xx every byte of a path is written as \x2f is, so no name can look like strace's own punctuation.
_CALL = re.compile(r"(\w+)\((.*)\) += (-?\d+)(?:<([\\x0-9a-f]*)>)?(?: (E\w+))?")
_UNFINISHED_EXEC = re.compile(r"(execve\w*)\((.*) <pid changed")
_PATH = re.compile(r'(?:(AT_FDCWD|\d+)(?:<([\\x0-9a-f]*)>)?(?:, )?)?"([\\x0-9a-f]*)"')
_FLAG = re.compile(r"O_[A-Z]+")
_DESCRIPTOR = re.compile(r"\d+<([\\x0-9a-f]*)>")


def under_strace(command: Sequence[str], logs: Path) -> list[str]:
    """A command line that writes a log for each thread into the folder `logs`.

    With -D the process that is started becomes the command, and strace runs beside it in the same process group.
    """
    calls = ",".join(f"?{call}" for call in (*_ACTIONS, *_FORKS))  # ? allows for calls that this architecture lacks
    options = ["-D", "-ff", "--seccomp-bpf", "-qq", "-ttt", "-y", "-xx", "-e", "signal=none", "-e", f"trace={calls}"]
    return [find("strace"), *options, "-o", str(logs / "thread"), "--", *command]


def _decoded(escaped: str) -> str:
    return os.fsdecode(bytes.fromhex(escaped.replace("\\x", "")))


def _calls(logs: Path) -> Iterator[tuple[str, str, str, str, str, str]]:
    """Each call's thread, name, arguments, result, opened path and error, in the order in which the calls began."""
    lines = [
        (line.partition(" "), log.suffix[1:]) for log in logs.iterdir() for line in log.read_text("latin-1").split("\n")
    ]
    for (_, _, text), thread in sorted(lines, key=lambda line: line[0][0]):
        if call := _CALL.match(text):
            yield thread, call[1], call[2], call[3], _decoded(call[4] or ""), call[5] or ""
        elif call := _UNFINISHED_EXEC.match(text):
            yield thread, call[1], call[2], "0", "", ""


def _paths(call: str, arguments: str, cwd: str) -> list[str]:
    if call.startswith("getdents") or call == "fchdir":
        return [_decoded(folder) for folder in _DESCRIPTOR.findall(arguments)]
    # An empty path stands for a file that is already open, which is news only if it is run.
    return [
        os.path.join(_decoded(folder) or cwd, _decoded(path)).removesuffix("/") or "/"
        if path or call == "execveat"
        else ""
        for _, folder, path in _PATH.findall(arguments)
    ]


def read_events(logs: Path, cwd: Path | None) -> list[Event]:
    """The events of one thread after another."""
    # Threads share a current folder, so each holds its own in a list that others may hold too.
    folders: dict[str, list[str]] = defaultdict(lambda: [os.path.realpath(cwd or ".")])
    events: dict[str, list[Event]] = defaultdict(list)
    for thread, call, arguments, result, opened, error in _calls(logs):
        folder = folders[thread]
        if call in _FORKS:
            folders[result] = folder if "CLONE_FS" in arguments else folder.copy()
            continue
        actions = _ACTIONS.get(call, ())
        if call in _OPENS:
            actions = (opening(reduce(or_, (getattr(os, flag, 0) for flag in _FLAG.findall(arguments)), 0)),)
        for action, path in zip(actions, _paths(call, arguments, folder[0]), strict=False):
            if action:
                events[thread] += outcome(action, getattr(errno, error, -1) if error else 0, path, opened)
            if call in _ENTERS and not error:
                folder[0] = os.path.realpath(path)
    return [event for of_thread in events.values() for event in of_thread]
