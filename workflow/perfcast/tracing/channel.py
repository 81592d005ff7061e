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

_HEADER = struct.Struct("5Q4096s")


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        memory = os.memfd_create("perfcast-ring")
        try:
            os.ftruncate(memory, HEADER_BYTES + SLOTS * SLOT_EVENTS * 8)
            self._ring = mmap.mmap(memory, 0)
            with suppress(ConnectionError):
                socket.send_fds(connection, [b"\0"], [memory], socket.MSG_NOSIGNAL)
        finally:
            os.close(memory)
        self.started = self._receive() is not None  # False after a fork that failed
        *_, self.pid, self.parent_pid, program = _HEADER.unpack_from(self._ring)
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
