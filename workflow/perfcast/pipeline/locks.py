"""Locks that the kernel holds, and so lets go of when a process is killed."""

import atexit
import fcntl
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

_CPUS = "/sys/devices/system/cpu"  # Every user of a machine can lock this folder, and no other machine shares it.


@contextmanager
def file_lock(path: Path) -> Iterator[None]:
    with ExitStack() as held:
        with suppress(OSError):  # some cluster file systems have no locks
            held.enter_context(FileLock(path, fallback_to_soft=False))
        yield


@contextmanager
def using_the_machine(alone: bool) -> Iterator[None]:
    """Wait until no other job is timing on this machine or, to have it `alone`, until none runs at all.

    filelock can't do this, as it neither shares a lock nor locks a folder.
    """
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


def _is_dead(sign: Path) -> bool:
    """Some file systems' locks hold on one host only, so another host's workflow may always be alive."""
    with suppress(OSError, Timeout), FileLock(sign, blocking=False, fallback_to_soft=False, preserve_lock_file=True):
        return sign.name.rpartition("-")[0] == platform.node()
    return False


@cache
def sign_in(folder: Path) -> Path:
    """Note in `folder` that this workflow is alive, and give it a private folder there. Both last until it ends.

    Snakemake's locks outlive a workflow that is killed. If only such workflows have signed in, they are removed.
    """
    with file_lock(folder / "signing.lock"):
        signs = list(folder.glob("*.alive"))
        if signs and all(map(_is_dead, signs)):
            unlock = ["-m", "snakemake", "--unlock", "--snakefile", os.devnull, "--workflow-profile", "none", "--quiet"]
            subprocess.run([sys.executable, *unlock], check=False)  # if it fails, Snakemake says what to do
            for sign in signs:
                shutil.rmtree(sign.with_suffix(".recipes"), ignore_errors=True)
                sign.unlink()
        held, sign = ExitStack(), folder / f"{platform.node()}-{os.getpid()}.alive"
        held.enter_context(file_lock(sign))
        held.callback(sign.unlink, missing_ok=True)
        (private := sign.with_suffix(".recipes")).mkdir(0o700, exist_ok=True)
        held.callback(shutil.rmtree, private, ignore_errors=True)
        atexit.register(held.close)
    return private
