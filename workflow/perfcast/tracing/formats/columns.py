"""Text traces with one access on each line, in the columns that a layout states."""

import hashlib
import re
from collections.abc import Callable, Mapping
from functools import cache

import numpy as np
from numpy import uint64

from perfcast.cache.events import MAX_SIZE
from perfcast.cache.levels import READ
from perfcast.system.jit import inline, kernel
from perfcast.tracing.formats.layout import BASES, DINERO, EXTENDED_DINERO, OPERATIONS, ROLES, Column, Layout
from perfcast.tracing.formats.reader import Records
from perfcast.tracing.formats.text import (
    COMMENT,
    NEWLINE,
    TextReader,
    at,
    decimal,
    hexadecimal,
    is_possible,
    line_end,
    quoted,
)

_BLANKS, _SEPARATORS, _ENDS = b' \t\r"', b",;:|", b"#\n"
_IN_FIELD, _BLANK, _SEPARATOR, _END = range(4)
_CLASSES = np.zeros(256, np.uint8)
_CLASSES[list(_BLANKS)], _CLASSES[list(_SEPARATORS)], _CLASSES[list(_ENDS)] = _BLANK, _SEPARATOR, _END
_BETWEEN_FIELDS = re.compile(b"[%b]*[%b][%b]*|[%b]+" % (_BLANKS, _SEPARATORS, _BLANKS, _BLANKS))
NUMBERS = {"dec": re.compile(rb"[0-9]+"), "hex": re.compile(rb"(0x)?[0-9a-f]+")}

_SKIP, _OP, _ADDRESS, _SIZE, _PC = range(len(ROLES))
_SPACE, _NO_KIND = ord(" "), 255
_MOST_HEADINGS = 10
_SPREADSHEET_ERROR = re.compile(rb'\s*"?#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE)!)')
_A, _Z = b"AZ"
_NAMES = {"address": "an address", "size": "a size", "pc": "an instruction's address"}
_BASE_NAMES = {"dec": "decimal", "hex": "hexadecimal"}
_INVALIDATES = "invalidates lines in Dinero, which perfcast can't simulate"
_NOT_ACCESSES = {
    (DINERO.name, b"4"): "flushes the cache in Dinero III, which perfcast can't simulate, or copies back in Dinero IV",
    (DINERO.name, b"5"): _INVALIDATES,
    (EXTENDED_DINERO.name, b"v"): _INVALIDATES,
}


def fields(line: bytes) -> list[bytes]:
    """A line's columns in lower case, cut where the parser cuts them."""
    kept = line.partition(b"#")[0].lstrip(_BLANKS).rstrip(_BLANKS + _SEPARATORS)
    return _BETWEEN_FIELDS.split(kept.lower()) if kept else []


def is_copy_back(row: list[bytes]) -> bool:
    """Dinero's `c` writes dirty lines to memory and keeps them, so it is no access and changes no miss."""
    return len(row) >= 3 and row[0] == b"c" and all(map(NUMBERS["hex"].fullmatch, row[1:3]))


def _could_be_in_record(field: bytes) -> bool:
    return field in OPERATIONS or re.search(rb"[0-9]|^[a-f]+$", field) is not None


def _word_table(operations: Mapping[bytes, int]) -> np.ndarray:
    """A trie, with a row for each prefix. Row 0 is a dead end and row 1 the root.

    A character's column holds the next row, and the newline's the kind of access whose word ends here.
    """
    prefixes = sorted({word[:length] for word in operations for length in range(len(word) + 1)})
    rows = {prefix: row for row, prefix in enumerate(prefixes, 1)}
    table = np.zeros((len(rows) + 1, 256), np.uint8)
    table[:, NEWLINE] = [_NO_KIND, *(operations.get(prefix, _NO_KIND) for prefix in prefixes)]
    for prefix in prefixes[1:]:
        table[rows[prefix[:-1]], [prefix[-1], prefix.upper()[-1]]] = rows[prefix]
    return table


class Columns(TextReader):
    def __init__(self, layout: Layout) -> None:
        self.layout, self.has_instruction_addresses = str(layout), "pc" in layout.roles
        self._layout, self._headings_left = layout, _MOST_HEADINGS

    def parse(self, text: np.ndarray, batch: Records) -> tuple[int, int, int]:
        pcs = batch.addresses[:0] if batch.instruction_addresses is None else batch.instruction_addresses
        used, lines, found = _parser(self._layout)(text, batch.addresses, batch.sizes, batch.kinds, pcs)
        if found:
            self._headings_left = 0
        return used, lines, found

    def other_line(self, line: bytes, is_last: bool) -> bool:
        """A title or a header may come first, if it can't be a damaged record."""
        row = fields(line)
        if not row:
            return not _SPREADSHEET_ERROR.match(line)
        if self._layout.name == EXTENDED_DINERO.name and is_copy_back(row):
            return True
        self._headings_left -= 1
        telling = [field for role, field in zip(self._layout.roles, row, strict=False) if role in ("op", "address")]
        return self._headings_left >= 0 and not any(map(_could_be_in_record, row[:1] + telling))

    def complaint(self, line: bytes) -> str:
        row, shown, layout = fields(line), quoted(line), self._layout
        if not row:
            return f"{shown} starts with a spreadsheet's error, which would make the line a comment: correct that cell"
        if effect := _NOT_ACCESSES.get((layout.name, row[0])):
            return f"the label in {shown} {effect}. Remove such lines to count the misses of a cache that ignores them"
        for number, (column, field) in enumerate(zip(layout.columns, row, strict=False), 1):
            if wanted := self._wanted(column, field):
                title = ". If this is a title, start it with #" if self._headings_left >= 0 else ""
                return f"column {number} of {shown} is not {wanted}. The layout is {layout}{title}"
        if len(row) < len(layout.columns):
            return f"{shown} has too few columns for the layout {layout}"
        if len(row) > len(layout.columns) and not layout.ignores_rest:
            return f"{shown} has too many columns for the layout {layout}. To ignore them, use --layout {layout},..."
        return f"{shown} has a number that is too large, or an access that passes the end of the 64-bit address space"

    def _wanted(self, column: Column, field: bytes) -> str | None:
        """What the column should hold, if this field is something else."""
        if column.role == "op" and field not in self._layout.operations:
            short = sorted(word.decode() for word in self._layout.operations if len(word) == 1)
            words = " and words such as read and store" if self._layout.operations is OPERATIONS else ""
            return f"an operation ({', '.join(short)}{words})"
        if column.base and not NUMBERS[column.base].fullmatch(field):
            return f"{_NAMES[column.role]} in {_BASE_NAMES[column.base]}"
        if column.role == "size":
            size = int(field.lstrip(b"0x")[:20] or b"0", BASES[column.base])
            if not 0 < size <= MAX_SIZE:
                return f"a size of 1 to {MAX_SIZE:,} bytes"
            if size > self._layout.largest_size:
                return (
                    "below 10 like the sizes before it, so their base matters: use --format dinero-extended if it is"
                    " hexadecimal, or --layout op,address:hex,size:dec"
                )
        return None


@inline
def _class_at(text: np.ndarray, position: int) -> int:
    return _CLASSES[at(text, position)]


@inline
def _skip_blanks(text: np.ndarray, position: int) -> int:
    while _class_at(text, position) == _BLANK:
        position += 1
    return position


@inline
def _is_rest_empty(text: np.ndarray, position: int) -> bool:
    """Whether only blanks, empty columns and perhaps a comment are left on the line."""
    while (_class_at(text, position) == _BLANK) | (_class_at(text, position) == _SEPARATOR):
        position += 1
    return _class_at(text, position) == _END


@inline
def _operation(text: np.ndarray, position: int, words: np.ndarray) -> tuple[int, int]:
    """The kind of access that a field names, and where the field ends."""
    if _class_at(text, position) == _IN_FIELD and at(text, position + 1) == _SPACE:  # one letter, for speed
        return words[words[1, at(text, position)], NEWLINE], position + 1
    row = np.uint8(1)
    while _class_at(text, position) == _IN_FIELD:
        row = words[row, at(text, position)]
        position += 1
    return words[row, NEWLINE], position


@inline
def _next_column(text: np.ndarray, position: int) -> int:
    if at(text, position) == _SPACE and _class_at(text, position + 1) == _IN_FIELD:  # the usual case, for speed
        return position + 1
    position = _skip_blanks(text, position)
    if _class_at(text, position) == _SEPARATOR:
        position = _skip_blanks(text, position + 1)
    return position


@cache
def _parser(layout: Layout) -> Callable[..., tuple[int, int, int]]:
    """Compiled for one layout, since a loop that looks up each column's role takes half as long again."""
    roles = tuple(map(ROLES.index, layout.roles))
    bases = tuple(BASES.get(column.base, 0) for column in layout.columns)
    words, ignores_rest = _word_table(layout.operations), layout.ignores_rest
    block_bytes = max(column.block_bytes for column in layout.columns) or 1
    unit, largest_address = uint64(block_bytes), uint64((2**64 - 1) // block_bytes)
    word_bytes, largest_size = uint64(layout.word_bytes), uint64(layout.largest_size)

    def parse(
        text: np.ndarray, addresses: np.ndarray, sizes: np.ndarray, kinds: np.ndarray, pcs: np.ndarray
    ) -> tuple[int, int, int]:
        start = lines = count = 0
        while start < len(text):
            position = start
            if _class_at(text, start) != _IN_FIELD:
                position = _skip_blanks(text, start)
                if _is_rest_empty(text, position):
                    if at(text, position) == COMMENT and _A <= at(text, position + 1) <= _Z:
                        break  # it may be a spreadsheet's error, such as #N/A
                    start, lines = line_end(text, position) + 1, lines + 1
                    continue
            address, size, kind, slot = uint64(0), word_bytes, np.uint8(READ), uint64(count)
            for column in range(len(roles)):
                role, base = roles[column], bases[column]
                if column:
                    position = _next_column(text, position)
                if base:
                    value, position, is_right = hexadecimal(text, position) if base == 16 else decimal(text, position)
                    is_right &= _class_at(text, position) != _IN_FIELD
                    if role == _ADDRESS:
                        address = value
                    elif role == _SIZE:
                        size = value
                    else:
                        pcs[slot] = value
                else:
                    is_right = _class_at(text, position) != _END
                    found, position = _operation(text, position, words)
                    if role == _OP:
                        kind, is_right = found, found != _NO_KIND
                if not is_right:
                    return start, lines, count
            if at(text, position) != NEWLINE:
                if not (ignores_rest or _is_rest_empty(text, position)):
                    break
                position = line_end(text, position)
            first = address * unit & ~(word_bytes - uint64(1))
            if address > largest_address or not is_possible(first, size, largest_size):
                break
            addresses[slot], sizes[slot], kinds[slot] = first, size, kind
            start, lines, count = position + 1, lines + 1, count + 1
        return start, lines, count

    # Numba names its cache's files after the function, and two layouts must never race for one file.
    parse.__qualname__ = f"parse_{hashlib.sha256(repr(layout).encode()).hexdigest()[:16]}"
    return kernel(parse)
