"""Trace one process with Valgrind's own Lackey, whose log streams through a pipe."""

import fcntl
import os
import threading
from contextlib import suppress
from pathlib import Path

from perfcast.errors import PerfcastError
from perfcast.system.processes import exit_code, kill_group
from perfcast.tracing.formats.lackey import Log
from perfcast.tracing.formats.reader import Records
from perfcast.tracing.settings import Program
from perfcast.tracing.valgrind import check_outcome, running
from perfcast.tracing.window_recording import WindowRecording


def run(program: Program, recording: WindowRecording) -> None:
    reading, writing = os.pipe()
    with suppress(PermissionError):
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 2**20)
    options = ["--tool=lackey", "--trace-mem=yes", f"--log-fd={writing}"]
    log = Log(is_valgrinds_alone=True)
    with (
        os.fdopen(reading, "rb") as pipe,
        os.fdopen(writing, "wb") as ours,
        running(program, options, {}, [writing]) as root,
    ):
        ours.close()

        def on_time_limit() -> None:
            recording.stopped = "time_limit"
            kill_group(root)

        timer = threading.Timer(program.time_limit or threading.TIMEOUT_MAX, on_time_limit)
        timer.start()
        try:
            recording.record(map(Records.events, log.batches(pipe)), Path(program.command[0]).name)
            code = None if recording.stopped else exit_code(root)
        finally:
            timer.cancel()
            timer.join()
    check_outcome(program, code, "\n".join(log.messages))
    # A pipe loses nothing, so a count below the footer's only means that the program recovered from faults.
    if not recording.stopped and log.what_is_missing() and log.footer is None:
        raise PerfcastError(
            f"{program.command[0]} replaced itself with another program, which Lackey can't follow: use the fast tracer"
        )
