"""A batch of memory accesses: what every tracer and trace format hands to the engine."""

from typing import NamedTuple

import numpy as np

from perfcast.cache.jit import kernel

MAX_SIZE = 4096  # bytes in one access
_STRIDE = 256  # entries skipped at a time on the way to a boundary


class Accesses(NamedTuple):
    """One entry for each access, in program order.

    `fetches` is 0 for a data access and 1 for an instruction fetch. A fetch may count more: the further
    ones are the instructions that directly follow it and lie wholly in the line where it ends. They hit in
    every cache and change none, so only their number matters.
    """

    addresses: np.ndarray
    sizes: np.ndarray
    fetches: np.ndarray

    @classmethod
    def empty(cls, length: int) -> "Accesses":
        return cls(np.empty(length, np.uint64), np.empty(length, np.uint16), np.empty(length, np.uint8))

    def part(self, start: int, stop: int) -> "Accesses":
        return Accesses(self.addresses[start:stop], self.sizes[start:stop], self.fetches[start:stop])

    def instructions(self) -> int:
        return _total(self.fetches)

    def bytes(self) -> int:
        return _total(self.sizes)

    def data_accesses(self, ends: np.ndarray) -> np.ndarray:
        """How many there are in each part, where `ends` says where the parts end."""
        counts = np.empty_like(ends)
        _count_zeros(self.fetches, ends, counts)
        return counts

    def cut(self, boundaries: np.ndarray) -> tuple["Accesses", np.ndarray]:
        """The same accesses with an entry starting at each boundary, and the positions of those entries.

        Boundaries are rising instruction numbers within this batch.
        """
        if not len(boundaries):
            return self, boundaries
        entries, before = np.empty_like(boundaries), np.empty_like(boundaries)
        _locate(self.fetches, boundaries, entries, before)
        is_inside = before > 0
        positions = entries + np.cumsum(is_inside)
        if not is_inside.any():
            return self, positions
        # The rest of a run of fetches becomes an entry of its own, at the last byte that the run touched.
        runs = entries[is_inside]
        last_bytes = self.addresses[runs] + self.sizes[runs] - 1
        rests = last_bytes, 1, self.fetches[runs] - before[is_inside]
        split = Accesses(*(np.insert(old, runs + 1, new) for old, new in zip(self, rests, strict=True)))
        split.fetches[positions[is_inside] - 1] -= split.fetches[positions[is_inside]]
        return split, positions


@kernel
def _total(values: np.ndarray) -> int:
    total = 0
    for i in range(len(values)):
        total += values[i]
    return total


@kernel
def _count_zeros(values: np.ndarray, ends: np.ndarray, counts: np.ndarray) -> None:
    start = 0
    for part in range(len(ends)):
        part_values, zeros = values[start : ends[part]], np.uint32(0)
        for i in range(len(part_values)):
            zeros = np.uint32(zeros + (part_values[i] == 0))
        counts[part], start = zeros, ends[part]


@kernel
def _locate(fetches: np.ndarray, boundaries: np.ndarray, entries: np.ndarray, before: np.ndarray) -> None:
    """For each boundary, the entry that fetches it, and how many of that entry's fetches come first."""
    i = executed = 0
    for b in range(len(boundaries)):
        while i + _STRIDE < len(fetches) and executed + _total(fetches[i : i + _STRIDE]) <= boundaries[b]:
            executed, i = executed + _total(fetches[i : i + _STRIDE]), i + _STRIDE
        while executed + fetches[i] <= boundaries[b]:
            executed, i = executed + fetches[i], i + 1
        entries[b], before[b] = i, boundaries[b] - executed
