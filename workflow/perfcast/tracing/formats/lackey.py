"""Logs of `valgrind --tool=lackey --trace-mem=yes`, with or without Valgrind's own lines."""

import re

import numpy as np

from perfcast.cache.events import MAX_SIZE
from perfcast.cache.levels import FETCH, READ, WRITE
from perfcast.errors import PerfcastError
from perfcast.system.jit import kernel
from perfcast.tracing.formats.reader import Records
from perfcast.tracing.formats.text import (
    NEWLINE,
    TextReader,
    at,
    decimal,
    ends_record,
    first_lines,
    hexadecimal,
    is_blank,
    is_possible,
    line_end,
    quoted,
    skip_blanks,
)

_I, _L, _S, _M, _B, _COMMA = b"ilsmb,"
_KINDS = np.full(256, READ, np.uint8)
_KINDS[_I], _KINDS[_S] = FETCH, WRITE
_RECORD_OR_BANNER = re.compile(rb"[ILSM]\s+(0x)?[0-9a-f]+,\s*\d+|==[\d:. ]+==.*", re.IGNORECASE)
_FIRST_LINES = 20  # a log is recognised by one of these, so that a title gets a line number
# --time-stamp=yes puts a time before the process id.
_VALGRIND_LINE = re.compile(rb"(?:==|--|\*\*)(?:[\d:.]+ )?(\d+)(?:==|--|\*\*)(.*)|vex.*|valgrind: .*", re.DOTALL)
_KEPT_MESSAGES = 10_000
_MIXED = "the log mixes several processes, whose accesses Lackey doesn't tell apart: use perfcast's fast tracer"


class Log(TextReader):
    def __init__(self, is_valgrinds_alone: bool = False) -> None:
        """Where only Valgrind writes to the log, any line that is no record is one of its messages."""
        self._is_valgrinds_alone = is_valgrinds_alone
        self.messages: list[str] = []
        self.footer: int | None = None  # the instructions that Lackey counted
        self._instructions = 0
        self._pid: bytes | None = None
        self._has_banner = self._has_records = self._has_counts = False
        # When the program ends, Valgrind writes an empty message. With --basic-counts=no, no footer follows it.
        self._has_ended = False

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        return any(map(_RECORD_OR_BANNER.fullmatch, first_lines(head)[:_FIRST_LINES]))

    def parse(self, text: np.ndarray, batch: Records) -> tuple[int, int, int]:
        used, lines, found = _parse(text, batch.addresses, batch.sizes, batch.kinds)
        if found:
            self._has_records, self._has_ended = True, False
        self._instructions += batch.part(0, found).instructions()
        return used, lines, found

    def other_line(self, line: bytes, is_last: bool) -> bool:
        match = _VALGRIND_LINE.fullmatch(line)
        if match is None and not self._is_valgrinds_alone:
            self._has_ended = False
            return is_last and self._has_banner  # a record cut in half, which the missing footer reports
        if len(self.messages) < _KEPT_MESSAGES:
            self.messages.append(line.decode(errors="replace"))
        if match and match[1]:
            if self._pid not in (None, match[1]):
                raise PerfcastError(_MIXED)
            self._pid = match[1]
            self._has_banner |= match[2].startswith(b" Lackey,")
            self._has_counts |= match[2].startswith(b" Counted ")
            self._has_ended |= self._has_records and line.startswith(b"==") and not match[2].strip()
            if footer := re.fullmatch(rb" +guest instrs: +(\d[\d,]*)\s*", match[2]):
                self.footer = int(footer[1].replace(b",", b""))
        return True

    def complaint(self, line: bytes) -> str:
        return (
            "expected a Lackey record such as 'I  04021030,4' or ' L 1fff000208,8' (keep program output out with"
            f" --log-file), found {quoted(line)}"
        )

    def what_is_missing(self) -> str | None:
        if self._has_banner and not self._has_records:
            raise PerfcastError("the log has no accesses: run Lackey with --trace-mem=yes")
        if self.footer is None:
            is_whole = not self._has_banner or (self._has_ended and not self._has_counts)
            return None if is_whole else "the log was cut short: it has Lackey's banner and no footer"
        if self._instructions > self.footer:
            raise PerfcastError(_MIXED)
        if self._instructions < self.footer:
            return f"the log has {self._instructions:,} of the {self.footer:,} instructions that its footer counts"
        return None


@kernel
def _parse(text: np.ndarray, addresses: np.ndarray, sizes: np.ndarray, kinds: np.ndarray) -> tuple[int, int, int]:
    start = lines = count = 0
    while start < len(text):
        position = skip_blanks(text, start)
        letter = at(text, position) | 32
        if (letter == _I) | (letter == _L) | (letter == _S) | (letter == _M):
            if is_blank(at(text, position + 1)):
                address, position, has_address = hexadecimal(text, skip_blanks(text, position + 2))
                if not has_address or at(text, position) != _COMMA:
                    break
                size, position, has_size = decimal(text, skip_blanks(text, position + 1))
                size += np.uint64((size == 0) & (letter == _I))  # an instruction that Valgrind can't decode
                if not (has_size and is_possible(address, size, np.uint64(MAX_SIZE))):
                    break
                if at(text, position) != NEWLINE and not ends_record(text, position):
                    break
                slot = np.uint64(count)
                addresses[slot], sizes[slot], kinds[slot] = address, size, _KINDS[np.uint8(letter)]
                count += 1
            elif not (letter == _S and at(text, position + 1) | 32 == _B and is_blank(at(text, position + 2))):
                break  # SB lines mark superblocks
        elif not ends_record(text, position):
            break
        start, lines = line_end(text, position) + 1, lines + 1
    return start, lines, count
