"""Number the lines that a program touches densely, so that every cache can index plain arrays.

Address space is divided into blocks, each at least as large as the largest line, and blocks are numbered as
they are first touched. A line's number is its block's, followed by its place in the block. One hash lookup
thus serves every stream and line size: a larger line's number is a smaller one's, shifted.

An access becomes a touch of each of its smallest lines, in rising order. A touch is one uint32:
number << FLAG_BITS | IS_FETCH | IS_JOINED, where a joined touch continues the access of the one before.
"""

import numpy as np
from numpy import uint32, uint64

from perfcast.cache.accesses import Accesses
from perfcast.cache.jit import CACHED_BYTES, inline, kernel, popcount, prefetch
from perfcast.errors import PerfcastError

IS_JOINED, IS_FETCH, FLAG_BITS = 1, 2, 2

_FEWEST_LINES_IN_BLOCK = 16  # whose 32-bit stamps fill one line of the host's cache
_NO_BLOCK = 2**64 - 1
_SPREAD = uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio
_CHUNK = 512
_ENTRIES_PER_BLOCK = 4  # a sparse hash table makes second probes, which mispredict, rare


class Numbering:
    def __init__(self, line_bytes: tuple[int, ...], max_lines: int) -> None:
        self.line_bytes = min(line_bytes)
        self.lines_in_block = max(max(line_bytes) // self.line_bytes, _FEWEST_LINES_IN_BLOCK)
        self._max_lines = max_lines
        self._used = np.ones(1, np.int64)  # block 0 stands for an empty hash entry
        self._blocks = np.full(1, _NO_BLOCK, uint64)
        self._table = np.zeros(2, uint32)
        self._scratch = np.empty((2, _CHUNK), uint64)

    @property
    def blocks(self) -> np.ndarray:
        """Each numbered block's address, divided by the size of a block."""
        return self._blocks[: self._used[0]]

    def most_touches(self, batch: Accesses) -> int:
        return 2 * len(batch.sizes) + batch.bytes() // self.line_bytes

    def touch(self, batch: Accesses, ends: np.ndarray, touches: np.ndarray) -> np.ndarray:
        """Fill `touches`. `ends` says where windows end in the batch, and the result where they end there."""
        shifts = uint64(self.line_bytes.bit_length() - 1), uint64(self.lines_in_block.bit_length() - 1)
        touch_ends = np.empty_like(ends)
        while not _number(
            *batch, ends, *shifts, self._table, self._blocks, self._used, self._scratch, touches, touch_ends
        ):
            self._grow()
        return touch_ends

    def _grow(self) -> None:
        most = 1 + self._max_lines // self.lines_in_block
        if len(self._blocks) == most:
            raise PerfcastError(
                f"the trace touches more than {self._max_lines:,} lines of {self.line_bytes} bytes, counted in"
                f" aligned groups of {self.lines_in_block}: use larger lines, or fewer instructions"
            )
        room = max(4 * len(self._blocks), 2**14)
        self._blocks = np.concatenate([self.blocks, np.empty(min(room, most) - len(self.blocks), uint64)])
        self._table = np.zeros(room * _ENTRIES_PER_BLOCK, uint32)
        _rehash(self._table, self.blocks)


@inline
def _hash_shift(table: np.ndarray) -> uint64:
    return uint64(64 - popcount(uint64(len(table) - 1)))


@kernel
def _probe(table: np.ndarray, blocks: np.ndarray, block: uint64) -> uint64:
    """The hash entry that holds this block, or the empty one where it belongs."""
    entry = (block * _SPREAD) >> _hash_shift(table)
    while table[entry] != 0 and blocks[table[entry]] != block:
        entry = (entry + uint64(1)) & uint64(len(table) - 1)
    return entry


@kernel
def _rehash(table: np.ndarray, blocks: np.ndarray) -> None:
    for index in range(1, len(blocks)):
        table[_probe(table, blocks, blocks[index])] = index


@kernel
def _prepare(batch: Accesses, line_shift: uint64, block_shift: uint64, table: np.ndarray, scratch: np.ndarray) -> None:
    """The work that vectorises: each access's block, its hash entry, and the rest of its first touch."""
    addresses, sizes, fetches = batch
    wanted, rests = scratch[0], scratch[1].view(uint32)[:_CHUNK]
    entries = scratch[1].view(uint32)[_CHUNK:]
    line_shift, block_shift = line_shift & uint64(63), block_shift & uint64(63)
    hash_shift, place = _hash_shift(table) & uint64(63), (uint64(1) << block_shift) - uint64(1)
    for i in range(len(addresses)):
        line, last = addresses[i] >> line_shift, (addresses[i] + uint64(sizes[i]) - uint64(1)) >> line_shift
        wanted[i] = line >> block_shift if line == last else uint64(_NO_BLOCK - 1)
        entries[i] = ((line >> block_shift) * _SPREAD) >> hash_shift
        rests[i] = uint32(uint32(line & place) << FLAG_BITS) | uint32(IS_FETCH if fetches[i] else 0)
    if table.nbytes > CACHED_BYTES // 8:
        for i in range(len(addresses)):
            prefetch(table, np.int64(entries[i]))


@kernel
def _number_simple(
    start: int,
    stop: int,
    scratch: np.ndarray,
    scale: uint32,
    table: np.ndarray,
    blocks: np.ndarray,
    touches: np.ndarray,
) -> int:
    """Number accesses until one spans lines or needs a second probe. Returns where that is."""
    wanted, rests = scratch[0], scratch[1].view(uint32)[:_CHUNK]
    entries = scratch[1].view(uint32)[_CHUNK:]
    i = uint64(start)
    while i < uint64(stop) and blocks[table[entries[i]]] == wanted[i]:
        touches[i] = uint32(table[entries[i]] * scale) + rests[i]
        i += uint64(1)
    return int(np.int64(i))


@kernel
def _number(
    addresses: np.ndarray,
    sizes: np.ndarray,
    fetches: np.ndarray,
    ends: np.ndarray,
    line_shift: uint64,
    block_shift: uint64,
    table: np.ndarray,
    blocks: np.ndarray,
    used: np.ndarray,
    scratch: np.ndarray,
    touches: np.ndarray,
    touch_ends: np.ndarray,
) -> bool:
    """Returns False if `blocks` is full. The batch can then be done again."""
    scale, place = uint32(1 << (block_shift + FLAG_BITS)), (uint64(1) << block_shift) - uint64(1)
    extra = start = 0  # touches beyond one for each access
    for window in range(len(ends)):
        for first in range(start, ends[window], _CHUNK):
            stop = min(first + _CHUNK, ends[window])
            _prepare(
                (addresses[first:stop], sizes[first:stop], fetches[first:stop]), line_shift, block_shift, table, scratch
            )
            i = first
            while True:
                i = first + _number_simple(
                    i - first, stop - first, scratch, scale, table, blocks, touches[first + extra :]
                )
                if i == stop:
                    break
                address, flags = addresses[uint64(i)], uint64(IS_FETCH * (fetches[uint64(i)] != 0))
                line, last = (address >> line_shift, (address + uint64(sizes[uint64(i)]) - uint64(1)) >> line_shift)
                while True:
                    entry = _probe(table, blocks, line >> block_shift)
                    if table[entry] == 0:
                        if used[0] == len(blocks):
                            return False
                        table[entry], blocks[used[0]] = used[0], line >> block_shift
                        used[0] += 1
                    touches[uint64(i + extra)] = table[entry] * scale | (line & place) << uint64(FLAG_BITS) | flags
                    if line == last:
                        break
                    line, flags, extra = line + uint64(1), flags | uint64(IS_JOINED), extra + 1
                i += 1
        touch_ends[window], start = ends[window] + extra, ends[window]
    return True
