"""Output folders, which perfcast may share with the user's own files.

A record in the folder lists each file that perfcast wrote there, with its digest and the command that wrote it. Only
a file that still has its recorded digest is ever replaced or removed.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from perfcast.errors import PerfcastError
from perfcast.output import unrecorded
from perfcast.output.files import STAGING, clear_abandoned, refuse_inputs, sha256, staging, write_json

RECORD = ".perfcast"


class Contents(NamedTuple):
    """What a command writes. `patterns` match the files that it may make, so that a clash is found before it starts."""

    command: str
    patterns: tuple[str, ...] = ()

    def including(self, *patterns: str) -> Contents:
        return Contents(self.command, self.patterns + patterns)


class Entry(NamedTuple):
    name: str
    command: str
    digest: str


def _recorded(folder: Path) -> list[Entry]:
    record = folder / RECORD
    if not record.exists() or (record.is_file() and not record.stat().st_size):
        return [
            Entry(name, command, sha256(folder / name) if is_unchanged else "")
            for name, command, is_unchanged in unrecorded.outputs(folder)
        ]
    try:
        entries = [Entry(*entry) for entry in json.loads(record.read_bytes())["written"]]
        # The folder may be a colleague's, whose record has no say over files outside it.
        return [entry for entry in entries if not entry.name.startswith("/") and ".." not in PurePath(entry.name).parts]
    except ValueError, KeyError, TypeError, AttributeError, IsADirectoryError:
        raise PerfcastError(f"{record} is not a list of perfcast's files: move it, or name another folder") from None


def _is_unchanged(folder: Path, entry: Entry) -> bool:
    path = folder / entry.name
    return path.is_file() and not path.is_symlink() and sha256(path) == entry.digest


def replaceable(folder: Path) -> set[Path]:
    """The files under `folder` that perfcast wrote, and that nobody has changed since."""
    return {folder / entry.name for entry in _recorded(folder) if _is_unchanged(folder, entry)}


def _refuse_clashes(folder: Path, names: Iterable[str], recorded: list[Entry], unchanged: list[Entry]) -> None:
    known, ours = ({entry.name for entry in entries} for entries in (recorded, unchanged))
    for name in sorted({*names} - ours):
        if os.path.lexists(folder / name):
            fault = "has changed since perfcast wrote it" if name in known else "is not known to be perfcast's"
            raise PerfcastError(f"{folder / name} {fault}, and would be replaced: move it, or name another folder")


def _refuse_files_as_folders(folders: Iterable[Path]) -> None:
    for path in folders:
        if os.path.lexists(path) and not path.is_dir():
            raise PerfcastError(f"{path} is not a folder: move it, or name another folder to write")


def _superseded(entries: list[Entry], command: str, names: Iterable[str]) -> list[Entry]:
    """All that this command wrote before, and what any other wrote in the places that it now takes over."""
    places = {PurePath(name).parts[0] for name in names}
    return [entry for entry in entries if entry.command == command or PurePath(entry.name).parts[0] in places]


def _check(folder: Path, command: str, patterns: Collection[str], names: set[str]) -> tuple[list[Entry], list[Entry]]:
    """The record's entries that still hold, and those of them that must make way."""
    parents = {parent for pattern in patterns for parent in PurePath(pattern).parents}
    _refuse_files_as_folders(folder / parent for parent in sorted(parents))
    recorded = _recorded(folder)
    unchanged = [entry for entry in recorded if _is_unchanged(folder, entry)]
    _refuse_clashes(folder, names, recorded, unchanged)
    return unchanged, _superseded(unchanged, command, patterns)


def check_folder(folder: Path, contents: Contents, inputs: Iterable[Path] = ()) -> None:
    """Refuse if writing these contents would replace an input, or a file that isn't perfcast's to replace."""
    inputs = [path for path in inputs if not os.path.isdir(path)]  # noqa: PTH112  a word may be no path
    present = [path for pattern in contents.patterns for path in folder.glob(pattern)]
    refuse_inputs([folder, *present, *(folder / pattern for pattern in contents.patterns)], inputs)
    # glob passes over a link that leads nowhere.
    names = {*contents.patterns, *(str(path.relative_to(folder)) for path in present)}
    _, superseded = _check(folder, contents.command, contents.patterns, names)
    refuse_inputs((folder / entry.name for entry in superseded), inputs)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some cluster file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _merge(staged: Path, folder: Path, command: str, made: list[Entry]) -> None:
    """Old files all go before any new one comes, so that a kill can't leave a model made of both."""
    names = {entry.name for entry in made}
    unchanged, superseded = _check(folder, command, names, names)  # again, as the work may have taken hours
    write_json(staged / RECORD, {"written": [*sorted({*unchanged} - {*superseded}), *made]})
    write_json(folder / RECORD, {"written": unchanged + made})
    for entry in superseded:
        (folder / entry.name).unlink(missing_ok=True)
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staged / name, folder / name)  # a subfolder may be a link to another file system
    for parent in sorted({parent for entry in superseded for parent in PurePath(entry.name).parents[:-1]})[::-1]:
        with suppress(OSError):  # unless it is empty
            (folder / parent).rmdir()
    (staged / RECORD).replace(folder / RECORD)


@contextmanager
def whole_folder(folder: Path, contents: Contents, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a folder to fill. If the block succeeds, its files take the place of this command's earlier ones."""
    check_folder(folder, contents, inputs)
    target = folder.resolve()
    clear_abandoned(target.parent.glob(f"{STAGING}*"), target.name)
    with staging(target if target.exists() else target.parent, target) as staged:
        staged.mkdir()
        yield staged
        for inner_record in list(staged.rglob(RECORD)):
            inner_record.unlink()
        files = sorted(path for path in staged.rglob("*") if path.is_file())
        made = [Entry(str(path.relative_to(staged)), contents.command, sha256(path)) for path in files]
        if target.exists():
            with _locked(target):
                _merge(staged, folder, contents.command, made)
        else:
            write_json(staged / RECORD, {"written": made})
            staged.rename(target)
