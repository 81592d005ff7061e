"""The reading end of kernels/tracer/channel.h: one process image's ring of events."""

import mmap
import os
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy import uint64

from perfcast.cache.accesses import Accesses
from perfcast.cache.jit import kernel
from perfcast.tracing.tool import HEADER_BYTES, SLOT_EVENTS, SLOTS

_HEADER = struct.Struct("4Q4096s")
_CREDENTIALS = struct.Struct("3i")  # process, user and group


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, True)
        memory = os.memfd_create("perfcast-ring")
        try:
            os.ftruncate(memory, HEADER_BYTES + SLOTS * SLOT_EVENTS * 8)
            self._ring = mmap.mmap(memory, 0)
            with suppress(ConnectionError):
                socket.send_fds(connection, [b"\0"], [memory], socket.MSG_NOSIGNAL)
        finally:
            os.close(memory)
        self.pid = self._first_sender()  # 0 after a fork that failed
        *_, self.is_forked, program = _HEADER.unpack_from(self._ring)
        self.program = Path(program.partition(b"\0")[0].decode(errors="replace")).name

    @property
    def in_exec(self) -> bool:
        return bool(_HEADER.unpack_from(self._ring)[2])

    def batches(self) -> Iterator[Accesses]:
        """The image's accesses until it ends. Each batch lasts until the next."""
        slots = np.frombuffer(self._ring, uint64, offset=HEADER_BYTES).reshape(SLOTS, SLOT_EVENTS)
        batch, slot = Accesses.empty(SLOT_EVENTS), 0
        while (length := self._receive()) is not None:
            _decode(slots[slot, :length], *batch)
            with suppress(ConnectionError):
                self._connection.send(b"\0", socket.MSG_NOSIGNAL)
            yield batch.part(0, length)
            slot = (slot + 1) % SLOTS
        cursor, first, *_ = _HEADER.unpack_from(self._ring)
        last_slot, length = divmod((cursor - first) // 8, SLOT_EVENTS)
        if last_slot == slot:  # else it was killed after it sent a slot and before it began the next
            _decode(slots[slot, :length], *batch)
            yield batch.part(0, length)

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


@kernel
def _decode(events: np.ndarray, addresses: np.ndarray, sizes: np.ndarray, fetches: np.ndarray) -> None:
    for i in range(len(events)):
        addresses[i] = events[i] >> uint64(16)
        fetches[i] = (events[i] >> uint64(10)) & uint64(63)
        sizes[i] = events[i] & uint64(1023)
