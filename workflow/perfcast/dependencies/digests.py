"""The SHA-256 of a file, which is read again only if it may have changed."""

import hashlib
import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from perfcast.layout import build_folder
from perfcast.output.files import sha256, whole_file

_LARGE_BYTES = 2**22  # the digest of such a file is kept for other processes too
_TICK_NS = 2 * 10**9  # of the coarsest file system's clock


def of_text(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()


def stamp(status: os.stat_result) -> str:
    """What changes whenever a file does. It is empty for a file so new that it could change within the same tick."""
    if time.time_ns() - status.st_ctime_ns < _TICK_NS:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def of_file(path: str | Path) -> str:
    status = os.stat(path)
    if not (file_stamp := stamp(status)):
        return sha256(Path(path))
    return _remembered(os.path.abspath(path), file_stamp, status.st_size >= _LARGE_BYTES)


@cache
def _remembered(path: str, file_stamp: str, is_large: bool) -> str:
    if not is_large:
        return sha256(Path(path))
    note = build_folder() / "digests" / of_text(f"{os.path.realpath(path)} {file_stamp}")
    with suppress(OSError):
        if digest := note.read_text():
            return digest
    digest = sha256(Path(path))
    with suppress(OSError), whole_file(note) as staged:
        staged.write_text(digest)
    return digest
