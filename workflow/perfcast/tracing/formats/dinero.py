"""Dinero IV's two text formats. As in Dinero, whatever follows a record's fields on its line is a comment."""

import numpy as np
from numpy import uint64

from perfcast.cache.accesses import Accesses
from perfcast.cache.jit import kernel
from perfcast.tracing.formats.text import (
    NEWLINE,
    TextReader,
    at,
    ends_record,
    hexadecimal,
    is_blank,
    is_possible,
    line_end,
    skip_blanks,
)

_DATA, _FETCH, _UNKNOWN = range(3)


def _kinds(data: bytes, fetch: bytes) -> np.ndarray:
    kinds = np.full(256, _UNKNOWN, np.uint8)
    kinds[list(data)], kinds[list(fetch)] = _DATA, _FETCH
    return kinds


class Plain(TextReader):
    RECORD = rb"[0-3][ \t]+(0x)?[0-9a-f]+(\s.*)?"
    EXPECTED = "a Dinero record: 0, 1, 2 or 3, then an address in hexadecimal"
    _KINDS = _kinds(b"013", b"2")

    def parse(self, text: np.ndarray, batch: Accesses) -> tuple[int, int, int]:
        return _parse(text, self._KINDS, False, *batch)


class Extended(TextReader):
    RECORD = rb"[rwim]([ \t]+(0x)?[0-9a-f]+){2}(\s.*)?"
    EXPECTED = "an extended Dinero record: r, w, i or m, then an address and a size of 1 to 1000 in hexadecimal"
    _KINDS = _kinds(b"rwmRWM", b"iI")

    def parse(self, text: np.ndarray, batch: Accesses) -> tuple[int, int, int]:
        return _parse(text, self._KINDS, True, *batch)


@kernel
def _parse(
    text: np.ndarray, kinds: np.ndarray, has_sizes: bool, addresses: np.ndarray, sizes: np.ndarray, fetches: np.ndarray
) -> tuple[int, int, int]:
    start = lines = count = 0
    while start < len(text):
        position = skip_blanks(text, start)
        if not ends_record(text, position):
            kind = kinds[at(text, position)]
            if kind == _UNKNOWN or not is_blank(at(text, position + 1)):
                break
            address, position, is_number = hexadecimal(text, skip_blanks(text, position + 2))
            if not has_sizes:
                address, size = address & ~uint64(3), uint64(4)
            elif is_number and is_blank(at(text, position)):
                size, position, is_number = hexadecimal(text, skip_blanks(text, position))
            else:
                break
            is_whole = at(text, position) == NEWLINE or is_blank(at(text, position))
            if not (is_number and is_whole and is_possible(address, size)):
                break
            addresses[count], sizes[count], fetches[count] = address, size, kind
            count += 1
        start, lines = line_end(text, position) + 1, lines + 1
    return start, lines, count
