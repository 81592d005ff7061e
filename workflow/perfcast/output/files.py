"""Files that appear whole or not at all. Each is written in a staging folder beside its place, and then renamed."""

import errno
import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from perfcast.errors import PerfcastError

STAGING = ".partial-"
_LOCK = ".perfcast-lock"  # in a staging folder. It names the output, and is locked for as long as its writer lives.


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def clear_abandoned(staging_folders: Iterable[Path], output_name: str | None = None) -> None:
    """Remove those of these folders that a killed process left.

    Some cluster file systems lock on one host only, so while other jobs may run, look at one output's folders alone.
    """
    for folder in list(staging_folders):
        with suppress(OSError), (folder / _LOCK).open("r+b") as lock:
            if output_name is None or lock.read() == os.fsencode(output_name):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                lock.close()  # NFS can't remove a folder in which a file is open
                shutil.rmtree(folder)


@contextmanager
def staging(parent: Path, output: Path) -> Iterator[Path]:
    """A path under `parent`, so on its file system, at which to prepare `output`. It is removed afterwards."""
    parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned(parent.glob(f"{STAGING}*"), output.name)
    try:
        with TemporaryDirectory(dir=parent, prefix=STAGING) as scratch, Path(scratch, _LOCK).open("wb", 0) as lock:
            with suppress(OSError):  # some cluster file systems have no locks
                fcntl.flock(lock, fcntl.LOCK_EX)
            lock.write(os.fsencode(output.name))
            yield Path(scratch, output.name or "root")
    except OSError as error:
        is_staged = Path(str(error.filename)).is_relative_to(parent) and STAGING in str(error.filename)
        if is_staged or (error.errno in (errno.ENOSPC, errno.EDQUOT) and not error.filename):
            raise OSError(error.errno, os.strerror(error.errno or 0), str(output)) from None
        raise


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a path to write. It replaces `path` only if the block succeeds."""
    if path.exists() and not path.is_file():
        raise PerfcastError(f"{path} is not a regular file: name a file to write")
    with staging(path.parent, path) as staged:
        yield staged
        staged.replace(path)


def refuse_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """An input is found under any name or link, and need not exist yet."""
    inputs = list(inputs)
    for output in outputs:
        for source in inputs:
            with suppress(OSError):
                if os.path.realpath(source) == os.path.realpath(output) or source.samefile(output):
                    raise PerfcastError(f"the output would replace {source}, which is also an input: name another")


def write_json(path: Path, value: object) -> None:
    with whole_file(path) as staged:
        staged.write_text(json.dumps(value, indent=1, default=os.fspath, allow_nan=False) + "\n")


def copy_file(source: Path, output: Path) -> None:
    with whole_file(output) as staged:
        shutil.copyfile(source, staged)
