"""What text formats share: reading in blocks, scanning numbers, and naming the line that is wrong."""

import codecs
import re
from abc import abstractmethod
from collections.abc import Iterator
from typing import BinaryIO, ClassVar

import numpy as np
from numpy import uint64

from perfcast.cache.accesses import MAX_SIZE, Accesses
from perfcast.cache.jit import inline
from perfcast.errors import PerfcastError
from perfcast.tracing.formats.reader import Reader

_BLOCK_BYTES = 2**21  # also the limit on a line's length
_SHOWN_BYTES = 60
_FIRST_LINES = 20  # a format is recognised by a record among these, so that a title gets a line number

NEWLINE, COMMENT, _SPACE, _TAB, _RETURN, _ZERO, _X = b"\n# \t\r0x"
_NOT_A_DIGIT = 255
_DIGITS = np.array(
    [int(chr(c), 16) if chr(c) in "0123456789abcdefABCDEF" else _NOT_A_DIGIT for c in range(256)], np.uint8
)


def first_lines(head: bytes) -> list[bytes]:
    """The lines at a trace's start that are neither blank nor comments."""
    lines = (line.strip() for line in head.removeprefix(codecs.BOM_UTF8).split(b"\n"))
    return [] if b"\0" in head[:1024] else [line for line in lines if line and line[0] != COMMENT]


class TextReader(Reader):
    RECORD: ClassVar[bytes]  # a pattern for one record
    EXPECTED: ClassVar[str]

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        return any(re.fullmatch(cls.RECORD, line, re.IGNORECASE) for line in first_lines(head)[:_FIRST_LINES])

    @abstractmethod
    def parse(self, text: np.ndarray, batch: Accesses) -> tuple[int, int, int]:
        """Read whole lines until one is not understood. Returns the bytes, lines and accesses read.

        The text ends in a newline, which stops every scan.
        """

    def other_line(self, line: bytes, is_last: bool) -> bool:
        """Take a line that `parse` stopped at. Returns whether the format allows it."""
        return False

    def batches(self, stream: BinaryIO) -> Iterator[Accesses]:
        batch = Accesses.empty(_BLOCK_BYTES // 2 + 1)  # the shortest record is a digit and a newline
        lines_read = 0
        for block, length, is_last in _blocks(stream):
            text, position, count = np.frombuffer(block, np.uint8, length), 0, 0
            while position < length:
                used, lines, found = self.parse(text[position:], batch.part(count, len(batch.sizes)))
                position, lines_read, count = position + used, lines_read + lines, count + found
                if position < length:
                    line = bytes(block[position : block.index(b"\n", position)])
                    position, lines_read = position + len(line) + 1, lines_read + 1
                    if not self.other_line(line, is_last):
                        shown = line.strip()[:_SHOWN_BYTES].decode(errors="replace")
                        raise PerfcastError(f"line {lines_read:,}: expected {self.EXPECTED}, found {shown!r}")
            yield batch.part(0, count)


def _blocks(stream: BinaryIO) -> Iterator[tuple[bytearray, int, bool]]:
    """A buffer, how much of it is whole lines, and whether it is a last line that had no newline."""
    block = bytearray(_BLOCK_BYTES + 1)
    view = memoryview(block)[:_BLOCK_BYTES]
    rest = stream.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
    while True:
        view[: len(rest)] = rest
        filled = len(rest) + stream.readinto(view[len(rest) :])  # type: ignore[attr-defined]
        whole = block.rfind(b"\n", 0, filled) + 1
        if not whole:
            break
        rest = bytes(view[whole:filled])
        yield block, whole, False
    if filled == _BLOCK_BYTES:
        raise PerfcastError(f"a line is longer than {_BLOCK_BYTES:,} bytes, so this is not a text trace")
    block[filled] = NEWLINE
    yield block, filled + 1, True


@inline
def at(text: np.ndarray, position: int) -> int:
    return text[uint64(position)]


@inline
def is_blank(character: int) -> bool:
    return (character == _SPACE) | (character == _TAB) | (character == _RETURN)


@inline
def skip_blanks(text: np.ndarray, position: int) -> int:
    while is_blank(at(text, position)):
        position += 1
    return position


@inline
def line_end(text: np.ndarray, position: int) -> int:
    while at(text, position) != NEWLINE:
        position += 1
    return position


@inline
def ends_record(text: np.ndarray, position: int) -> bool:
    """Whether only blanks, and perhaps a comment, are left on the line."""
    following = at(text, skip_blanks(text, position))
    return (following == NEWLINE) | (following == COMMENT)


@inline
def hexadecimal(text: np.ndarray, position: int) -> tuple[uint64, int, bool]:
    """A number of up to 64 bits with or without 0x, where it ends, and whether there was one."""
    if at(text, position) == _ZERO and at(text, position + 1) | 32 == _X:
        position += 2
    value, start = uint64(0), position
    while _DIGITS[at(text, position)] != _NOT_A_DIGIT:
        value = value << uint64(4) | uint64(_DIGITS[at(text, position)])
        position += 1
    return value, position, 0 < position - start <= 16


@inline
def decimal(text: np.ndarray, position: int) -> tuple[uint64, int, bool]:
    value, start, fits = uint64(0), position, True
    while _DIGITS[at(text, position)] < 10:
        digit = uint64(_DIGITS[at(text, position)])
        if position - start >= 19:
            fits &= bool(value <= (uint64(2**64 - 1) - digit) // uint64(10))
        value = value * uint64(10) + digit
        position += 1
    return value, position, fits and position > start


@inline
def is_possible(address: uint64, size: uint64) -> bool:
    """Whether the access has a size within the limit, and ends below the top of the address space."""
    return bool(size - uint64(1) < uint64(MAX_SIZE) and address + size > address)
