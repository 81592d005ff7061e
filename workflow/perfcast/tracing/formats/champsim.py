"""ChampSim's binary traces. An instruction is a fetch, then its loads, then its stores, of one byte each."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from perfcast.cache.levels import FETCH, READ, WRITE
from perfcast.errors import PerfcastError
from perfcast.system.jit import kernel
from perfcast.tracing.formats.reader import Reader, Records

_BATCH = 2**15
_LOADS = 4


def _is_valid(instructions: np.ndarray) -> np.ndarray:
    """Each has an address, and two flags that are 0 or 1."""
    return (instructions[:, 0] != 0) & (instructions[:, 1] & np.uint64(0xFEFE) == 0)


class Trace(Reader):
    """An instruction is 8 words: its address, its flags and registers, 2 stores and 4 loads. 0 is no access."""

    BYTES, FIRST_STORE, FIRST_LOAD = 64, 2, 4

    def __init__(self) -> None:
        self._spare_bytes = 0

    @classmethod
    def _instructions(cls, data: bytes) -> np.ndarray:
        words = cls.BYTES // 8
        return np.frombuffer(data, "<u8", len(data) // cls.BYTES * words).reshape(-1, words)

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        return len(head) >= cls.BYTES and bool(_is_valid(cls._instructions(head)).all())

    def batches(self, stream: BinaryIO) -> Iterator[Records]:
        batch, done = Records.empty(_BATCH * self.BYTES // 8), 0
        batch.sizes[:] = 1
        while data := stream.read(_BATCH * self.BYTES):
            instructions, self._spare_bytes = self._instructions(data), len(data) % self.BYTES
            if not (valid := _is_valid(instructions)).all():
                raise PerfcastError(
                    f"record {done + valid.argmin() + 1:,} is not a {self.BYTES}-byte ChampSim instruction"
                    f" (--format champsim has {Trace.BYTES} bytes, and champsim-cloudsuite {CloudSuite.BYTES})"
                )
            yield batch.part(0, _unpack(instructions, self.FIRST_STORE, self.FIRST_LOAD, batch.addresses, batch.kinds))
            done += len(instructions)

    def what_is_missing(self) -> str | None:
        return "the trace was cut short in the middle of a record" if self._spare_bytes else None


class CloudSuite(Trace):
    """Here it is 12 words: the address, 2 of flags and registers, 4 stores, 4 loads, and address-space ids."""

    BYTES, FIRST_STORE, FIRST_LOAD = 96, 3, 7


@kernel
def _unpack(
    instructions: np.ndarray, first_store: int, first_load: int, addresses: np.ndarray, kinds: np.ndarray
) -> int:
    count = np.uint64(0)
    for i in range(len(instructions)):
        addresses[count], kinds[count] = instructions[i, 0], FETCH
        count += np.uint64(1)
        for kind, first, length in ((READ, first_load, _LOADS), (WRITE, first_store, first_load - first_store)):
            for word in range(first, first + length):
                address = instructions[i, np.uint64(word)]
                addresses[count], kinds[count] = address, kind
                count += np.uint64(address != 0)
    return int(count)
