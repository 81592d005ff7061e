"""Number the lines that a program touches densely, so that a cache can index plain arrays.

Address space is divided into blocks of lines, and blocks are numbered from 1 as they are first touched. A line's number
is its block's, followed by its place in the block, so the hash table is small and neighbours stay neighbours.
"""

import numpy as np
from numpy import uint32, uint64

from perfcast.cache.vectors import CACHED_BYTES, popcount, prefetch
from perfcast.errors import PerfcastError
from perfcast.system.jit import inline, kernel, signed

_SPREAD = uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio
_CHUNK = 512
_ENTRIES_PER_BLOCK = 4  # a sparse hash table makes second probes, which mispredict, rare


class Numbering:
    def __init__(self, lines_in_block: int, max_lines: int, too_many: str) -> None:
        """`too_many` is the error past `max_lines`, which are counted in whole blocks."""
        self._block_shift = lines_in_block.bit_length() - 1
        self._most_blocks, self._too_many = 1 + max_lines // lines_in_block, too_many
        self._used = 1  # block 0 stands for an empty hash entry
        self._blocks = np.zeros(1, uint64)
        self._table = np.zeros(2, uint32)
        self._entries = np.empty(_CHUNK, uint32)

    @property
    def bound(self) -> int:
        """Every number so far is below this."""
        return self._used << self._block_shift

    @property
    def blocks(self) -> np.ndarray:
        """By number, each block's first line, divided by the lines in a block."""
        return self._blocks[: self._used]

    def number(self, lines: np.ndarray, numbers: np.ndarray) -> None:
        done = 0
        while True:
            done, self._used = _number(
                lines, done, self._block_shift, self._table, self._blocks, self._used, self._entries, numbers
            )
            if done == len(lines):
                return
            self._grow()

    def _grow(self) -> None:
        if len(self._blocks) == self._most_blocks:
            raise PerfcastError(self._too_many)
        room = max(4 * len(self._blocks), 2**14)
        self._blocks = np.concatenate([self.blocks, np.empty(min(room, self._most_blocks) - self._used, uint64)])
        self._table = np.zeros(room * _ENTRIES_PER_BLOCK, uint32)
        _rehash(self._table, self.blocks)


@inline
def _first_entry(table: np.ndarray, block: uint64) -> uint64:
    return (block * _SPREAD) >> (uint64(64 - popcount(uint64(len(table) - 1))) & uint64(63))


@inline
def _probe(table: np.ndarray, blocks: np.ndarray, block: uint64, entry: uint64) -> uint64:
    """From `entry` on, the hash entry that holds this block, or the empty one where it belongs."""
    while table[entry] != 0 and blocks[table[entry]] != block:
        entry = (entry + uint64(1)) & uint64(len(table) - 1)
    return entry


@kernel
def _rehash(table: np.ndarray, blocks: np.ndarray) -> None:
    for index in range(1, len(blocks)):
        table[_probe(table, blocks, blocks[index], _first_entry(table, blocks[index]))] = index


@kernel
def _number(
    lines: np.ndarray,
    start: int,
    block_shift: int,
    table: np.ndarray,
    blocks: np.ndarray,
    used: int,
    entries: np.ndarray,
    numbers: np.ndarray,
) -> tuple[int, int]:
    """Number lines from `start` until `blocks` is full. Returns where to go on, and how many blocks are used."""
    shift, place = uint64(block_shift & 63), uint64((1 << block_shift) - 1)
    for first in range(start, len(lines), _CHUNK):
        chunk, numbered = lines[first : first + _CHUNK], numbers[first:]
        for i in range(len(chunk)):
            entries[i] = _first_entry(table, chunk[i] >> shift)
        if table.nbytes > CACHED_BYTES // 4:
            for i in range(len(chunk)):
                prefetch(table, signed(entries[i]))
            for i in range(len(chunk)):
                prefetch(blocks, signed(table[entries[i]]))
        for i in range(uint64(len(chunk))):
            block, index = chunk[i] >> shift, table[entries[i]]
            if blocks[index] != block or not index:
                entry = _probe(table, blocks, block, uint64(entries[i]))
                if table[entry] == 0:
                    if used == len(blocks):
                        return first, used
                    table[entry], blocks[uint64(used)] = used, block
                    used += 1
                index = table[entry]
            numbered[i] = index
        for i in range(len(chunk)):
            numbered[i] = numbered[i] << shift | chunk[i] & place
    return len(lines), used
