"""Snakemake's locks outlive a workflow that was killed. The kernel's don't, so they tell when that has happened."""

import fcntl
import platform
from contextlib import suppress
from pathlib import Path

_SNAKEMAKE = Path(".snakemake")


class FolderLock:
    """Held, shared, by every workflow in this folder for as long as it lives."""

    def __init__(self) -> None:
        _SNAKEMAKE.mkdir(exist_ok=True)
        self._file = (_SNAKEMAKE / "perfcast.lock").open("a+")
        self._file.seek(0)
        with suppress(OSError):  # another workflow is alive, or the file system has no locks
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if self._file.read() in ("", platform.node()):  # some file systems' locks hold on one host only
                for stale in _SNAKEMAKE.glob("locks/*"):
                    stale.unlink()
        with suppress(OSError):
            fcntl.flock(self._file, fcntl.LOCK_SH)

    def sign(self) -> None:
        self._file.truncate(0)
        self._file.write(platform.node())
        self._file.flush()
