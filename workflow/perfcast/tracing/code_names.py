"""Which function a fetch was in, from the definitions that kernels/tracer/code.c writes."""

import numpy as np

from perfcast.cache.arrays import grown
from perfcast.cache.mix_storage import Name
from perfcast.cache.numbering import Numbering
from perfcast.sites.names import readable, unnamed_code
from perfcast.system.jit import kernel
from perfcast.tracing.channel import Channel

_DEFINITION = np.dtype([("address", np.uint64), ("first_event", np.int64), ("names", np.uint64)])
_MOST_ADDRESSES = 2**28


class CodeNames:
    """Only functions that are asked for get a place in `names`."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._applied_bytes = channel, 0
        too_many = f"the program runs code at over {_MOST_ADDRESSES:,} addresses: trace fewer instructions"
        self._addresses = Numbering(1, _MOST_ADDRESSES, too_many)
        self._at_address = np.zeros(0, np.uint64)  # the tool's two numbers of names, in one
        self._tool_names = [b""]
        self._codes_by_key: dict[int, int] = {}
        self._codes: dict[Name, int] = {}

    @property
    def names(self) -> list[Name]:
        return list(self._codes)

    def codes(self, events: np.ndarray, addresses: np.ndarray) -> np.ndarray:
        """For fetches in order, the place of each one's function in `names`. `events` count from the image's first."""
        unread = self._channel.code_from(self._applied_bytes)
        defined = np.frombuffer(unread, _DEFINITION, len(unread) // _DEFINITION.itemsize)
        starts = defined["first_event"].copy()
        starts[: max(0, self._channel.inherited_code_bytes - self._applied_bytes) // _DEFINITION.itemsize] = 0
        count = int(np.searchsorted(starts, events[-1], "right"))
        self._applied_bytes += count * _DEFINITION.itemsize

        numbers = np.empty(count + len(addresses), np.uint32)
        self._addresses.number(np.concatenate([defined["address"][:count], addresses]), numbers)
        self._at_address = grown(self._at_address, len(self._addresses.blocks))
        keys = np.empty(len(events), np.uint64)
        _replay(starts[:count], defined["names"][:count].copy(), events, numbers, self._at_address, keys)

        distinct = np.unique(keys)
        return np.array([self._code(key) for key in distinct.tolist()])[np.searchsorted(distinct, keys)]

    def _code(self, key: int) -> int:
        if key not in self._codes_by_key:
            numbers = key & 0xFFFFFFFF, key >> 32
            if max(numbers) >= len(self._tool_names):
                self._tool_names = [b"", *self._channel.names().split(b"\0")[:-1]]
            object_name, symbol = (self._tool_names[number].decode(errors="replace") for number in numbers)
            # A process that was killed may not have sent its last definitions.
            name = object_name, readable(symbol, is_fortran=False) or unnamed_code("")
            self._codes_by_key[key] = self._codes.setdefault(name, len(self._codes))
        return self._codes_by_key[key]


@kernel
def _replay(
    starts: np.ndarray,
    defined: np.ndarray,
    events: np.ndarray,
    numbers: np.ndarray,
    at_address: np.ndarray,
    keys: np.ndarray,
) -> None:
    """`numbers` are those of the definitions' addresses, and then of the fetches'."""
    applied = 0
    for fetch in range(len(events)):
        while applied < len(starts) and starts[applied] <= events[fetch]:
            at_address[numbers[applied]] = defined[applied]
            applied += 1
        keys[fetch] = at_address[numbers[len(starts) + fetch]]
