"""One run of a command under strace, to see which files it uses."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from perfcast.dependencies.events import Event
from perfcast.dependencies.strace import read_events, under_strace
from perfcast.errors import PerfcastError
from perfcast.system.watchdog import Watchdog

_START_SECONDS = 1.0  # strace gets at least this long, so that a short timeout isn't taken for a failure to trace


def untimed_run(
    watchdog: Watchdog,
    command: Sequence[str],
    cwd: Path | None,
    env: Mapping[str, str],
    timeout: float,
    way_out: str,
    stdin: Path | None = None,
) -> list[Event]:
    """The command's exit status is ignored. `way_out` tells the user what to do where strace can't trace."""
    with TemporaryDirectory() as logs, TemporaryFile() as errors, (stdin or Path(os.devnull)).open("rb") as source:
        try:
            traced = under_strace(command, Path(logs))
        except PerfcastError as error:
            raise PerfcastError(f"{error}. Otherwise {way_out}") from None
        watchdog.run(traced, cwd, env, max(timeout, _START_SECONDS), source, stderr=errors)
        if any(log.stat().st_size for log in Path(logs).iterdir()):
            return read_events(Path(logs), cwd)
        complaint = os.pread(errors.fileno(), 300, 0).decode(errors="replace").strip()
    raise PerfcastError(f"strace can't see which files {command[0]} reads here ({complaint}): {way_out}")
