"""Saved traces. A format is a Reader in a file of its own, and a line in FORMATS."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from xopen import xopen

from perfcast.errors import PerfcastError
from perfcast.tracing.formats import addresses, champsim, dinero, lackey
from perfcast.tracing.formats.reader import Reader

FORMATS: dict[str, type[Reader]] = {
    "lackey": lackey.Log,
    "dinero": dinero.Plain,
    "dinero-extended": dinero.Extended,
    "hex": addresses.Hexadecimal,
    "decimal": addresses.Decimal,
    "champsim": champsim.Trace,
}
_HEAD_BYTES = 2**16


class _Whole(io.RawIOBase):
    """Reads that come back full, so that a peek at a pipe sees enough, and fail with a plain message."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        try:
            return self._stream.readinto(buffer)  # type: ignore[attr-defined]
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has errors of its own
            raise PerfcastError(f"the file is damaged or cut short: {error}") from None


@contextmanager
def opened(file: BinaryIO, name: str | None) -> Iterator[tuple[str, Reader, BinaryIO]]:
    """The trace's format, a reader for it, and its bytes, decompressed."""
    if name is not None and name not in FORMATS:
        raise PerfcastError(f"unknown trace format {name!r}: choose from {', '.join(FORMATS)}")
    with xopen(io.BufferedReader(_Whole(file)), "rb", threads=0) as decompressed:
        stream = io.BufferedReader(_Whole(decompressed), _HEAD_BYTES)
        head = stream.peek(_HEAD_BYTES)
        if not head.strip():
            raise PerfcastError("the trace is empty")
        name = name or next((known for known, reader in FORMATS.items() if reader.recognises(head)), None)
        if name is None:
            raise PerfcastError(
                f"not a trace that perfcast reads; it starts with {head[:40]!r}."
                f" Unpack it if it is an archive, or choose --format from {', '.join(FORMATS)}"
            )
        yield name, FORMATS[name](), stream
