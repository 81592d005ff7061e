"""The reading end of kernels/tracer/channel.h: one process image's ring of events, and its tables."""

import mmap
import os
import socket
import struct
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Self

from perfcast.cache.workers import batches_held
from perfcast.system.memory_files import memory_file
from perfcast.tracing.tool import HEADER_BYTES, MAX_LABELS, MAX_SLOTS, SLOT_EVENTS, SPARE_SLOTS, STAGE_EVENTS

if TYPE_CHECKING:
    from perfcast.cache.events import Events

_HEADER = struct.Struct("6Q4096s")
_TABLES = ("names", "labels", "code")
_CREDENTIALS = struct.Struct("3i")  # process, user and group
_STAGE_LABELS_START = HEADER_BYTES + STAGE_EVENTS * 8
_SLOTS_START = _STAGE_LABELS_START + STAGE_EVENTS * 4
_LABELS_START = _SLOTS_START + MAX_SLOTS * SLOT_EVENTS * 8
_EXECUTIONS_START = _LABELS_START + MAX_SLOTS * SLOT_EVENTS * 4


def slot_count() -> int:
    """More would only crowd the host's cache."""
    return batches_held() + SPARE_SLOTS


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, True)
        self._names, self._labels, self._code = (memory_file(f"perfcast-{table}") for table in _TABLES)
        memory = memory_file("perfcast-ring")
        try:
            os.ftruncate(memory, _EXECUTIONS_START + MAX_LABELS * 8)
            self._ring = mmap.mmap(memory, 0)
            with suppress(ConnectionError):
                for file in (memory, self._names, self._labels, self._code):
                    socket.send_fds(connection, [b"\0"], [file], socket.MSG_NOSIGNAL)
        finally:
            os.close(memory)
        self.pid = self._first_sender()  # 0 after a fork that failed
        *_, self.inherited_code_bytes, self.is_forked, program = _HEADER.unpack_from(self._ring)
        self.program = Path(program.partition(b"\0")[0].decode(errors="replace")).name
        self._batches = self._read()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._batches.close()
        for file in (self._names, self._labels, self._code):
            os.close(file)

    @property
    def in_exec(self) -> bool:
        return bool(_HEADER.unpack_from(self._ring)[3])

    def names(self) -> bytes:
        return os.pread(self._names, os.fstat(self._names).st_size, 0)

    def labels_from(self, offset: int) -> bytes:
        """The last label may not be whole yet."""
        return os.pread(self._labels, os.fstat(self._labels).st_size - offset, offset)

    def code_from(self, offset: int) -> bytes:
        """The last definition may not be whole yet."""
        return os.pread(self._code, os.fstat(self._code).st_size - offset, offset)

    def executions(self, labels: int) -> bytes:
        """How often the accesses of each of the first labels have happened, in 64 bits."""
        return self._ring[_EXECUTIONS_START : _EXECUTIONS_START + 8 * labels]

    def batches(self) -> Iterator[Events]:
        """The events that are still to come, until the image ends. Each batch lasts as long as the engine holds it."""
        return self._batches

    def _read(self) -> Generator[Events]:
        import numpy as np

        from perfcast.cache.events import Events

        slots = slot_count()
        words = np.frombuffer(self._ring, np.uint64, slots * SLOT_EVENTS, _SLOTS_START).reshape(slots, -1)
        labels = np.frombuffer(self._ring, np.uint32, slots * SLOT_EVENTS, _LABELS_START).reshape(slots, -1)
        for taken in count():
            if taken >= batches_held():
                with suppress(ConnectionError):
                    self._connection.send(b"\0", socket.MSG_NOSIGNAL)
            slot, length = taken % slots, self._receive()
            if length is None:
                break
            yield Events(words[slot, :length], labels=labels[slot, :length])
        cursor, first, copied, *_ = _HEADER.unpack_from(self._ring)
        if copied // SLOT_EVENTS == taken:  # else it was killed after it sent a slot and before it began the next
            length, staged = copied % SLOT_EVENTS, (cursor - first) // 8
            yield Events(
                np.concatenate([words[slot, :length], np.frombuffer(self._ring, np.uint64, staged, HEADER_BYTES)]),
                labels=np.concatenate(
                    [labels[slot, :length], np.frombuffer(self._ring, np.uint32, staged, _STAGE_LABELS_START)]
                ),
            )

    def _first_sender(self) -> int:
        """Its process id as the kernel gives it. The id that a process knows may be that of another PID namespace."""
        with suppress(ConnectionResetError):
            message, ancillary, *_ = self._connection.recvmsg(4, socket.CMSG_SPACE(_CREDENTIALS.size))
            if message:
                self._connection.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, False)
                return _CREDENTIALS.unpack(ancillary[0][2])[0]
        return 0

    def _receive(self) -> int | None:
        # A process that ends with our bytes unread resets the connection, after all that it sent is read.
        with suppress(ConnectionResetError):
            if message := self._connection.recv(4, socket.MSG_WAITALL):
                return int.from_bytes(message, "little")
        return None
