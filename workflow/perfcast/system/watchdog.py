"""Run commands that end at their time limit, and that end with this process even if it gets `kill -9`."""

import os
import subprocess
import time
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from threading import Timer
from typing import IO

from perfcast.system.memory_files import memory_file
from perfcast.system.processes import exit_code, kill_group

# It sleeps until its input closes, which is when this process ends. Its output is a file that names a process group.
_SCRIPT = 'read -r line; read -r group <&1; [ -z "$group" ] || kill -s KILL -- "-$group"'
Stream = IO[bytes] | int


class Watchdog:
    """A shell does the killing. Having the kernel do it would need a preexec_fn, and so a slow fork in each trial."""

    def __init__(self) -> None:
        self._group = memory_file("perfcast-group")
        shell = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT],
            stdin=subprocess.PIPE,
            stdout=self._group,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        weakref.finalize(self, os.close, self._group)
        weakref.finalize(self, shell.communicate)

    def run(
        self,
        command: Sequence[str],
        cwd: Path | None,
        env: Mapping[str, str],
        timeout: float,
        stdin: Stream = subprocess.DEVNULL,
        stdout: Stream = subprocess.DEVNULL,
        stderr: Stream = subprocess.DEVNULL,
    ) -> tuple[float, int]:
        """The wall time and the exit status. Whatever the command leaves in its process group is killed."""
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
        )
        os.pwrite(self._group, b"%d\n" % process.pid, 0)
        # Waiting with a timeout would poll, and round the time up to the next poll.
        timer = Timer(timeout, kill_group, [process])
        timer.start()
        try:
            exit_code(process)
            seconds = time.perf_counter() - start
        finally:
            timer.cancel()
            timer.join()
            kill_group(process)
            os.pwrite(self._group, b"\n", 0)
            status = process.wait()
        return seconds, status
