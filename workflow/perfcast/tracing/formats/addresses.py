"""Lists of addresses, one on a line. Each is a data access of one byte."""

import re

import numpy as np
from numpy import uint64

from perfcast.cache.accesses import Accesses
from perfcast.cache.jit import kernel
from perfcast.errors import PerfcastError
from perfcast.tracing.formats.text import (
    TextReader,
    decimal,
    ends_record,
    first_lines,
    hexadecimal,
    is_possible,
    line_end,
    skip_blanks,
)

# Hexadecimal addresses would show a letter among this many different ones, even at a round stride.
_ENOUGH_FOR_DECIMAL = 64


def _base(head: bytes) -> int:
    """The base in which a list's addresses are written."""
    lines = {line.partition(b"#")[0].strip().lower() for line in first_lines(head)}
    digits = {line for line in lines if line.isdigit()}
    has_letters = any(re.fullmatch(rb"[0-9a-f]+", line) for line in lines - digits)
    has_prefix = any(line.startswith(b"0x") for line in lines)
    if has_letters or (has_prefix and digits <= {b"0"}):
        return 16
    if not has_prefix and len(digits) >= _ENOUGH_FOR_DECIMAL:
        return 10
    raise PerfcastError(
        f"addresses such as {max(digits).decode()} could be decimal or hexadecimal:"
        " use --format decimal or --format hex"
    )


class Hexadecimal(TextReader):
    RECORD = rb"(0x)?[0-9a-f]{1,40}\s*(#.*)?"
    EXPECTED = "an address in hexadecimal"
    BASE = 16

    def __init__(self) -> None:
        self._is_first = True

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        return super().recognises(head) and _base(head) == cls.BASE

    def parse(self, text: np.ndarray, batch: Accesses) -> tuple[int, int, int]:
        used, lines, found = _parse(text, self.BASE, *batch)
        self._is_first &= not found
        return used, lines, found

    def other_line(self, line: bytes, is_last: bool) -> bool:
        """A list saved from a table starts with its column's name."""
        return self._is_first and re.fullmatch(rb'\s*"?addr(ess)?(es)?"?\s*', line, re.IGNORECASE) is not None


class Decimal(Hexadecimal):
    EXPECTED = "an address in decimal (for hexadecimal, use --format hex)"
    BASE = 10


@kernel
def _parse(
    text: np.ndarray, base: int, addresses: np.ndarray, sizes: np.ndarray, fetches: np.ndarray
) -> tuple[int, int, int]:
    start = lines = count = 0
    while start < len(text):
        position = skip_blanks(text, start)
        if not ends_record(text, position):
            address, position, is_number = hexadecimal(text, position) if base == 16 else decimal(text, position)
            if not (is_number and is_possible(address, uint64(1)) and ends_record(text, position)):
                break
            addresses[count], sizes[count], fetches[count] = address, 1, 0
            count += 1
        start, lines = line_end(text, position) + 1, lines + 1
    return start, lines, count
