"""What a trace format provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from perfcast.cache.events import NO_LABELS, Events, events_of
from perfcast.cache.levels import FETCH


class Records(NamedTuple):
    """A batch of a trace, in order. A record is one instruction or one data access.

    `kinds` are FETCH, READ and WRITE. A modify is one READ, as in Cachegrind, and so is an address with no operation.
    `instruction_addresses` is None unless the trace has a column for them.
    """

    addresses: np.ndarray
    sizes: np.ndarray
    kinds: np.ndarray
    instruction_addresses: np.ndarray | None = None

    @classmethod
    def empty(cls, length: int, has_instruction_addresses: bool = False) -> Records:
        instructions = np.empty(length, np.uint64) if has_instruction_addresses else None
        return cls(np.empty(length, np.uint64), np.empty(length, np.uint16), np.empty(length, np.uint8), instructions)

    def part(self, start: int, stop: int) -> Records:
        instructions = None if self.instruction_addresses is None else self.instruction_addresses[start:stop]
        return Records(self.addresses[start:stop], self.sizes[start:stop], self.kinds[start:stop], instructions)

    def instructions(self) -> int:
        return int(np.count_nonzero(self.kinds == FETCH))

    def events(self, labels: np.ndarray = NO_LABELS) -> Events:
        return events_of(self.addresses, self.sizes, self.kinds == FETCH, labels)


class Reader(ABC):
    layout: str | None = None  # as --layout states it, if the trace is read as columns

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        """Whether a trace that starts with these bytes is in this format."""
        return False

    @abstractmethod
    def batches(self, stream: BinaryIO) -> Iterator[Records]:
        """The trace's records. Each batch lasts until the next."""

    def what_is_missing(self) -> str | None:
        """After the last batch: why the trace is not whole, if it isn't."""
        return None
