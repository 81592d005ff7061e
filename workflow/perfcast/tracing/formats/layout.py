"""What the columns of a text trace mean: the syntax of --layout, and the layouts that have a name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from perfcast.cache.events import MAX_SIZE
from perfcast.cache.levels import FETCH, READ, WRITE
from perfcast.errors import PerfcastError

ROLES = ("skip", "op", "address", "size", "pc")
BASES = {"dec": 10, "hex": 16}
_REST = "..."
_LARGEST_BLOCK = 2**40


def _operations(fetches: str, reads: str, writes: str) -> dict[bytes, int]:
    kinds = {FETCH: fetches, READ: reads, WRITE: writes}
    return {word.encode(): kind for kind, words in kinds.items() for word in words.split()}


# DRAMsim's fetches are requests to memory and not single instructions, so they are reads here as they are there.
DRAMSIM_WORDS = _operations("", "read ifetch p_fetch p_mem_rd p_lock_rd p_lock_wr", "write p_mem_wr boff")
LOAD_STORE_WORDS = _operations("", "l", "s")
_DINERO_LABELS = _operations("2", "0 3", "1")
_DINERO_LETTERS = _operations("i", "r m", "w")
OPERATIONS = _DINERO_LABELS | _DINERO_LETTERS | LOAD_STORE_WORDS | DRAMSIM_WORDS
OPERATIONS |= _operations("fetch", "rd ld load modify", "wr st store")


class Column(NamedTuple):
    role: str
    base: str = ""
    block_bytes: int = 0  # where an address column holds the numbers of blocks

    def __str__(self) -> str:
        if self.block_bytes:
            return f"block:{self.base}:{self.block_bytes}"
        return f"{self.role}:{self.base}" if self.base else self.role

    @classmethod
    def parse(cls, word: str) -> Column:
        if word in ("skip", "op"):
            return cls(word)
        if match := re.fullmatch(r"(address|size|pc):(hex|dec)", word):
            return cls(match[1], match[2])
        if (match := re.fullmatch(r"block:(hex|dec):([1-9][0-9]{0,12})", word)) and int(match[2]) <= _LARGEST_BLOCK:
            return cls("address", match[1], int(match[2]))
        if word in ROLES:
            raise PerfcastError(f"--layout: give the base, as {word}:hex or {word}:dec")
        raise PerfcastError(
            f"--layout: {word!r} is not a column. Write op, address:hex, size:dec, pc:hex, skip, or block:dec:512 for"
            f" the numbers of 512-byte blocks, with commas between. A number may be hex or dec, and a last {_REST}"
            " ignores further columns"
        )


@dataclass(frozen=True)
class Layout:
    columns: tuple[Column, ...]
    ignores_rest: bool = False
    # The others are beyond the syntax of --layout.
    name: str = "columns"
    word_bytes: int = 1  # with no size column, an access is the aligned word that holds its address
    largest_size: int = MAX_SIZE

    def __str__(self) -> str:
        return ",".join([*map(str, self.columns), *[_REST] * self.ignores_rest])

    @classmethod
    def parse(cls, text: str) -> Layout:
        words = re.split(r"\s*,\s*|\s+", text.strip().lower())
        ignores_rest = words[-1] == _REST
        layout = cls(tuple(map(Column.parse, words[: len(words) - ignores_rest])), ignores_rest)
        if not layout.is_complete():
            raise PerfcastError(f"--layout {text}: name one address or block column, and at most one op, size and pc")
        return layout

    @property
    def roles(self) -> list[str]:
        return [column.role for column in self.columns]

    @property
    def operations(self) -> Mapping[bytes, int]:
        """The kind of access for each word, in lower case, that the op column may hold."""
        return {DINERO.name: _DINERO_LABELS, EXTENDED_DINERO.name: _DINERO_LETTERS}.get(self.name, OPERATIONS)

    def is_complete(self) -> bool:
        named = [role for role in self.roles if role != "skip"]
        return "address" in named and len(set(named)) == len(named)


# As in Dinero IV, whatever follows a record on its line is a comment.
DINERO = replace(Layout.parse("op,address:hex,..."), name="dinero", word_bytes=4)
EXTENDED_DINERO = replace(Layout.parse("op,address:hex,size:hex,..."), name="dinero-extended")
HEXADECIMAL_LIST = replace(Layout.parse("address:hex"), name="hex")
DECIMAL_LIST = replace(Layout.parse("address:dec"), name="decimal")
