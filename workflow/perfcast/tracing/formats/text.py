"""What text formats share: reading in blocks, scanning numbers, and naming the line that is wrong."""

import codecs
from abc import abstractmethod
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from numpy import uint64

from perfcast.errors import PerfcastError
from perfcast.system.jit import inline
from perfcast.tracing.formats.reader import Reader, Records

_BLOCK_BYTES = 2**21  # also the limit on a line's length
_SHOWN_BYTES = 60

NEWLINE, COMMENT, _SPACE, _TAB, _RETURN, _ZERO, _X = b"\n# \t\r0x"
_NOT_A_DIGIT = 255
_DIGITS = np.array(
    [int(chr(c), 16) if chr(c) in "0123456789abcdefABCDEF" else _NOT_A_DIGIT for c in range(256)], np.uint8
)


def first_lines(head: bytes) -> list[bytes]:
    """The lines at a trace's start that are neither blank nor comments."""
    lines = (line.strip() for line in head.removeprefix(codecs.BOM_UTF8).split(b"\n"))
    return [] if b"\0" in head[:1024] else [line for line in lines if line and line[0] != COMMENT]


def quoted(line: bytes) -> str:
    return repr(line.strip()[:_SHOWN_BYTES].decode(errors="replace"))


def check_encoding(head: bytes) -> None:
    """Refuse text whose lines the parsers would not find."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise PerfcastError("the text is in UTF-16: save it as UTF-8")
    if b"\0" not in head and b"\n" not in head.strip() and b"\r" in head.strip():
        raise PerfcastError("its lines end in a carriage return alone: convert them with tr '\\r' '\\n'")


class TextReader(Reader):
    has_instruction_addresses = False

    @abstractmethod
    def parse(self, text: np.ndarray, batch: Records) -> tuple[int, int, int]:
        """Read whole lines until one is not understood. Returns the bytes, lines and records read.

        The text ends in a newline, which stops every scan.
        """

    @abstractmethod
    def other_line(self, line: bytes, is_last: bool) -> bool:
        """Take a line that `parse` stopped at. Returns whether the format allows it."""

    @abstractmethod
    def complaint(self, line: bytes) -> str:
        """What is wrong with a line that the format doesn't allow."""

    def batches(self, stream: BinaryIO) -> Iterator[Records]:
        # The shortest record is a digit and a newline.
        batch = Records.empty(_BLOCK_BYTES // 2 + 1, self.has_instruction_addresses)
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
                        raise PerfcastError(f"line {lines_read:,}: {self.complaint(line)}")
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
def is_possible(address: uint64, size: uint64, largest_size: uint64) -> bool:
    """Whether the access has a size within the limit, and ends below the top of the address space."""
    return bool(size - uint64(1) < largest_size and address + size > address)
