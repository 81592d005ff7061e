"""Saved traces. A format is a line in FORMATS, and either a Layout of columns or a Reader in a file of its own."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from xopen import xopen

from perfcast.errors import PerfcastError
from perfcast.tracing.formats import champsim, lackey, recognition, text
from perfcast.tracing.formats.columns import Columns
from perfcast.tracing.formats.layout import DECIMAL_LIST, DINERO, EXTENDED_DINERO, HEXADECIMAL_LIST, Layout
from perfcast.tracing.formats.reader import Reader

FORMATS: dict[str, type[Reader] | Layout] = {
    "lackey": lackey.Log,
    "champsim": champsim.Trace,
    "champsim-cloudsuite": champsim.CloudSuite,
    **{layout.name: layout for layout in (DINERO, EXTENDED_DINERO, HEXADECIMAL_LIST, DECIMAL_LIST)},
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


def _stated(name: str | None, layout: str | None) -> tuple[str, Reader] | None:
    if name is not None and layout is not None:
        raise PerfcastError("give --format or --layout, not both")
    if layout is not None:
        return _in_columns(Layout.parse(layout))
    if name is None:
        return None
    if name not in FORMATS:
        raise PerfcastError(f"unknown trace format {name!r}: choose from {', '.join(FORMATS)}, or give --layout")
    known = FORMATS[name]
    return _in_columns(known) if isinstance(known, Layout) else (name, known())


def _in_columns(layout: Layout) -> tuple[str, Reader]:
    return layout.name, Columns(layout)


def _recognised(head: bytes) -> tuple[str, Reader]:
    for name, known in FORMATS.items():
        if not isinstance(known, Layout) and known.recognises(head):
            return name, known()
    text.check_encoding(head)
    if layout := recognition.recognised(head if len(head) < _HEAD_BYTES else head.rpartition(b"\n")[0]):
        return _in_columns(layout)
    raise PerfcastError(
        f"not a trace that perfcast recognises; it starts with {head[:40]!r}."
        " Unpack it if it is an archive, or state its columns, as in --layout op,address:hex"
    )


@contextmanager
def opened(
    file: BinaryIO, name: str | None = None, layout: str | None = None
) -> Iterator[tuple[str, Reader, BinaryIO]]:
    """The name of the trace's format, a reader for it, and its bytes, decompressed.

    `name` and `layout` are the values of --format and --layout. A layout with no name of its own is called "columns".
    """
    stated = _stated(name, layout)
    with xopen(io.BufferedReader(_Whole(file)), "rb", threads=0) as decompressed:
        stream = io.BufferedReader(_Whole(decompressed), _HEAD_BYTES)
        head = stream.peek(_HEAD_BYTES)
        if not head.strip():
            raise PerfcastError("the trace is empty")
        name, reader = stated or _recognised(head)
        if isinstance(reader, text.TextReader):
            text.check_encoding(head)
        yield name, reader, stream
