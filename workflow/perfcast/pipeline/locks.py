"""Locks that the kernel holds, and so lets go of when a process is killed."""

import fcntl
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_SNAKEMAKE = Path(".snakemake")
_CPUS = "/sys/devices/system/cpu"  # Every user of a machine can lock this folder, and no other machine shares it.


@contextmanager
def using_the_machine(alone: bool) -> Iterator[None]:
    """Wait until no other job is timing on this machine or, to have it `alone`, until none runs at all."""
    kind = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
    with ExitStack() as held:
        with suppress(OSError):  # a sandbox may have no /sys, or no locks
            descriptor = os.open(os.environ.get("PERFCAST_MACHINE_LOCK", _CPUS), os.O_RDONLY)
            held.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            except BlockingIOError:
                print("perfcast: waiting for another run's job, as timing needs the machine alone", file=sys.stderr)
                fcntl.flock(descriptor, kind)
        yield


class FolderLock:
    """Held, shared, by every workflow in this folder for as long as it lives.

    Snakemake's own locks outlive a workflow that was killed. This one tells when that has happened, and clears them.
    """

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
