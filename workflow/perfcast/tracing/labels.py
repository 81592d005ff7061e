"""What the labels of events stand for: in the fast tracer's tables, and in a saved trace."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from perfcast.cache.arrays import grown
from perfcast.cache.events import Events
from perfcast.cache.levels import FETCH, KINDS
from perfcast.cache.numbering import Numbering
from perfcast.sites.counts import NO_ADDRESS
from perfcast.sites.labels import FILE, FUNCTION, KIND, LABEL_FIELDS, LINE, PARENT, Labels
from perfcast.tracing.channel import Channel

if TYPE_CHECKING:
    from perfcast.tracing.formats.reader import Records

MAX_INSTRUCTION_ADDRESSES = 2**20  # in a saved trace. Each has a timeline and a curve, which take about 10 KB.
_TOOL_FIELDS = 6  # of a Label in kernels/tracer/labels.c: parent, kind, object, function, file and line


class TracerLabels:
    def __init__(self, channel: Channel) -> None:
        self._channel, self._count = channel, 1
        self._table = np.zeros((1, LABEL_FIELDS), np.uint32)
        self._label_functions = np.zeros(1, np.uint32)
        self._functions: dict[int, int] = {}  # by the numbers of their object's name and their own, in one

    def label_functions(self) -> np.ndarray:
        """For each label so far, its function."""
        unread = self._channel.labels_from((self._count - 1) * _TOOL_FIELDS * 4)
        if count := len(unread) // (_TOOL_FIELDS * 4):
            self._add(np.frombuffer(unread, np.uint32, count * _TOOL_FIELDS).reshape(count, -1))
        return self._label_functions[: self._count]

    def _add(self, defined: np.ndarray) -> None:
        start, self._count = self._count, self._count + len(defined)
        self._table, self._label_functions = grown(self._table, self._count), grown(self._label_functions, self._count)
        keys, places = np.unique(defined[:, 2].astype(np.int64) << 32 | defined[:, 3], return_inverse=True)
        numbers = np.array([self._functions.setdefault(key, len(self._functions)) for key in keys.tolist()])
        added = self._table[start : self._count]
        added[:, [PARENT, KIND, FILE, LINE]], added[:, FUNCTION] = defined[:, [0, 1, 4, 5]], numbers[places]
        self._label_functions[start : self._count] = numbers[places]

    def labels(self) -> Labels:
        names = ["", *self._channel.names().decode(errors="replace").split("\0")]
        functions = [(names[key >> 32], names[key & 0xFFFFFFFF]) for key in self._functions]
        executions = np.frombuffer(self._channel.executions(self._count), np.int64)
        return Labels(self._table[: self._count], executions, functions, names)


class SavedTraceLabels:
    """Each instruction address is a function, with a label for each kind of access."""

    def __init__(self, trace_name: str) -> None:
        too_many = f"the trace has over {MAX_INSTRUCTION_ADDRESSES:,} instruction addresses: profile a part of it"
        self._trace_name, self._numbering = trace_name, Numbering(1, MAX_INSTRUCTION_ADDRESSES, too_many)
        self._label_functions, self._executions = np.zeros(0, np.uint32), np.zeros(0, np.int64)

    def labelled(self, batches: Iterable[Records]) -> Iterator[Events]:
        latest = np.zeros(1, np.uint64)
        for records in batches:
            addresses = records.instruction_addresses
            if addresses is None:
                is_fetch = records.kinds == FETCH
                fetched = np.concatenate([latest, records.addresses[is_fetch]])
                addresses, latest = fetched[is_fetch.cumsum()], fetched[-1:]
            numbers = np.empty(len(addresses), np.uint32)
            self._numbering.number(addresses, numbers)
            labels = numbers * len(KINDS) + records.kinds - (len(KINDS) - 1)
            self._executions = grown(self._executions, len(self.label_functions()))
            np.add.at(self._executions, labels, 1)
            yield records.events(labels)

    def label_functions(self) -> np.ndarray:
        count = 1 + len(KINDS) * (len(self._numbering.blocks) - 1)
        if count > len(self._label_functions):
            self._label_functions = (np.maximum(np.arange(2 * count) - 1, 0) // len(KINDS)).astype(np.uint32)
        return self._label_functions[:count]

    def labels(self) -> Labels:
        label_functions = self.label_functions()
        table = np.zeros((len(label_functions), LABEL_FIELDS), np.uint32)
        table[:, FUNCTION], table[:, KIND] = label_functions, (np.arange(len(table)) - 1) % len(KINDS)
        addresses = self._numbering.blocks[1:].tolist()
        functions = [(self._trace_name, hex(address) if address else NO_ADDRESS) for address in addresses]
        return Labels(table, grown(self._executions, len(table))[: len(table)], functions, [""])
