"""What a trace format provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import BinaryIO

from perfcast.cache.accesses import Accesses


class Reader(ABC):
    @classmethod
    @abstractmethod
    def recognises(cls, head: bytes) -> bool:
        """Whether a trace that starts with these bytes is in this format."""

    @abstractmethod
    def batches(self, stream: BinaryIO) -> Iterator[Accesses]:
        """The trace's accesses. Each batch lasts until the next."""

    def what_is_missing(self) -> str | None:
        """After the last batch: why the trace is not whole, if it isn't."""
        return None
