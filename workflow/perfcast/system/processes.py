"""Ending processes: only those that perfcast started, and all of those when it ends itself."""

import ctypes
import os
import signal
import subprocess
from contextlib import suppress

_SET_PARENT_DEATH_SIGNAL = 1
_prctl = ctypes.CDLL(None).prctl


def end_with_parent(parent: int, number: int = signal.SIGKILL) -> None:
    """Have the kernel send this process a signal when `parent` ends, even by `kill -9`."""
    _prctl(_SET_PARENT_DEATH_SIGNAL, int(number))
    if os.getppid() != parent:
        os.kill(os.getpid(), number)


def exit_code(process: subprocess.Popen[bytes], wait: bool = True) -> int | None:
    """As Popen's `wait` and `poll`, but the process keeps its id, which so can't pass to a stranger's process."""
    ended = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | (0 if wait else os.WNOHANG))
    return ended and (ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status)


def kill_group(leader: subprocess.Popen[bytes]) -> None:
    """Kill the group that this process leads, unless it has been waited for, and its id is no longer ours."""
    if leader.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(leader.pid, signal.SIGKILL)
