"""ChampSim's binary traces. An instruction is a fetch, then its loads, then its stores, of one byte each."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from perfcast.cache.accesses import Accesses
from perfcast.cache.jit import kernel
from perfcast.errors import PerfcastError
from perfcast.tracing.formats.reader import Reader

# A record is 8 words: the instruction's address, flags and registers, 2 stores and 4 loads. 0 is no access.
_RECORD_BYTES = 64
_ORDER = (0, 4, 5, 6, 7, 2, 3)
_BATCH = 2**15


def _records(data: bytes) -> np.ndarray:
    return np.frombuffer(data, "<u8", len(data) // _RECORD_BYTES * 8).reshape(-1, 8)


def _is_valid(records: np.ndarray) -> np.ndarray:
    """Each record has an instruction's address, and two flags that are 0 or 1."""
    return (records[:, 0] != 0) & (records[:, 1] & np.uint64(0xFEFE) == 0)


class Trace(Reader):
    def __init__(self) -> None:
        self._spare_bytes = 0

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        return len(head) >= _RECORD_BYTES and bool(_is_valid(_records(head)).all())

    def batches(self, stream: BinaryIO) -> Iterator[Accesses]:
        batch, done = Accesses.empty(_BATCH * len(_ORDER)), 0
        batch.sizes[:] = 1
        while data := stream.read(_BATCH * _RECORD_BYTES):
            records, self._spare_bytes = _records(data), len(data) % _RECORD_BYTES
            if not (valid := _is_valid(records)).all():
                raise PerfcastError(f"record {done + valid.argmin() + 1:,} is not a 64-byte ChampSim instruction")
            yield batch.part(0, _unpack(records, batch.addresses, batch.fetches))
            done += len(records)

    def what_is_missing(self) -> str | None:
        return "the trace was cut short in the middle of a record" if self._spare_bytes else None


@kernel
def _unpack(records: np.ndarray, addresses: np.ndarray, fetches: np.ndarray) -> int:
    count = 0
    for record in range(len(records)):
        for word in _ORDER:
            addresses[count], fetches[count] = records[record, word], word == 0
            count += records[record, word] != 0
    return count
