"""Trace a program and all that it starts with perfcast's own Valgrind tool."""

import os
import secrets
import socket
import struct
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from perfcast.errors import PerfcastError
from perfcast.system.processes import exit_code, kill_group
from perfcast.toolchain.programs import find_valgrind
from perfcast.tracing.channel import Channel, slot_count
from perfcast.tracing.recording import Recording
from perfcast.tracing.settings import Program
from perfcast.tracing.tool import tool_folder
from perfcast.tracing.valgrind import check_outcome, running

_POLL_SECONDS = 0.01


def run(program: Program, recording: Recording) -> None:
    name = f"perfcast-{secrets.token_hex(16)}"
    with TemporaryDirectory() as logs, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0{name}".ljust(108, "\0"))
        listener.listen(socket.SOMAXCONN)
        listener.settimeout(_POLL_SECONDS)
        options = [
            *("--tool=perfcast", "--trace-children=yes", f"--socket={name}"),
            *(f"--slots={slot_count()}", *recording.tool_options()),
            f"--log-file={logs.replace('%', '%%')}/%p.log",
            *([f"--file-log={recording.file_log}"] if recording.file_log else []),
        ]
        images = _Images(recording)
        with running(program, options, {"VALGRIND_LIB": str(tool_folder(find_valgrind()))}) as root:
            try:
                while not images.failures and not recording.must_stop(program.time_limit):
                    # Look before accepting: whatever has ended by now has already connected its successors.
                    ended = exit_code(root, wait=False) is not None and not images.any_running()
                    if not images.accept(listener) and ended:
                        break
            finally:
                kill_group(root)
                images.stop()
        messages = "".join(log.read_text(errors="replace") for log in Path(logs).iterdir())
    if images.failures:
        raise images.failures[0]
    check_outcome(program, None if recording.stopped else root.returncode, messages)
    if not recording.stopped and images.lost_an_exec():
        raise PerfcastError(f"{program.command[0]} started a program that Valgrind could not run, such as a 32-bit one")


class _Images:
    """A thread for each process image, which reads its channel into the recording."""

    def __init__(self, recording: Recording) -> None:
        self.failures: list[BaseException] = []
        self._recording = recording
        self._readers: dict[threading.Thread, socket.socket] = {}
        self._processes: dict[int, psutil.Process] = {}
        self._execs: list[int] = []  # the process id of each image that ended in exec
        self._arrivals: list[int] = []  # and of each that began with one, as the very first does

    def accept(self, listener: socket.socket) -> bool:
        try:
            connection, _ = listener.accept()
        except TimeoutError:
            return False
        _, user, _ = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        if os.geteuid() not in (user, 0):  # any user of this machine can reach an abstract socket
            connection.close()
            return True
        reader = threading.Thread(target=self._read, args=(connection,), daemon=True)
        self._readers = {thread: peer for thread, peer in self._readers.items() if thread.is_alive()}
        self._readers[reader] = connection
        reader.start()
        return True

    def _read(self, connection: socket.socket) -> None:
        try:
            with connection, Channel(connection) as channel:
                if not channel.pid:
                    return
                with suppress(psutil.NoSuchProcess):
                    self._processes[channel.pid] = psutil.Process(channel.pid)
                if not channel.is_forked:
                    self._arrivals.append(channel.pid)
                self._recording.record_channel(channel)
                deque(channel.batches(), maxlen=0)  # past max_instructions, the image runs on until it is killed
                if channel.in_exec:
                    self._execs.append(channel.pid)
        except BaseException as error:
            self.failures.append(error)

    def _alive(self) -> list[psutil.Process]:
        alive = []
        for pid, process in list(self._processes.items()):
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
                    continue
            del self._processes[pid]
        return alive

    def any_running(self) -> bool:
        """Whether an image is being read, or a process is between two images."""
        return any(reader.is_alive() for reader in self._readers) or bool(self._alive())

    def lost_an_exec(self) -> bool:
        return len(self._execs) >= len(self._arrivals)

    def stop(self) -> None:
        """Kill the processes that left the program's session too, and read what all had written."""
        for process in self._alive():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for reader, connection in self._readers.items():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            reader.join()
