"""The levels of a cache hierarchy, and the names of what is counted at each."""

from typing import NamedTuple

INSTRUCTION_LEVEL, DATA_LEVEL, TLB = "I1", "D1", "DTLB"
KINDS = ("fetch", "read", "write")
FETCH, READ, WRITE = range(len(KINDS))
CAUSES = ("cold", "capacity", "conflict")


class Level(NamedTuple):
    """One LRU cache. `ways` is 0 if it is fully associative, and otherwise any number of sets is allowed.

    I1 sees fetches, and D1 and DTLB see data. A TLB is a cache whose lines are pages, and its misses go no further.
    Any other level is unified: it sees the accesses that missed in I1 or D1 and in every unified level before it.
    """

    name: str
    cache_bytes: int
    ways: int
    line_bytes: int

    @property
    def lines(self) -> int:
        return self.cache_bytes // self.line_bytes

    @property
    def sets(self) -> int:
        return self.lines // self.ways if self.ways else 1

    @property
    def is_unified(self) -> bool:
        return self.name not in (INSTRUCTION_LEVEL, DATA_LEVEL, TLB)
