"""Interleaved trials of several algorithms on one instance."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from perfcast.measuring.journal import Entry, Journal
from perfcast.measuring.settings import Instance
from perfcast.system.progress import Progress

Trials = dict[str, list[float]]


class Subject(ABC):
    """Something that can run its algorithms on an instance."""

    algorithms: list[str]
    set_up: dict[str, Any]  # what must be the same for two timings to be pooled

    def identity(self, algorithm: str) -> str:
        """What must be the same, besides its name, for this algorithm's earlier timings to be kept."""
        return ""

    @abstractmethod
    def prepare(self, instance: Instance) -> None: ...

    @abstractmethod
    def trial(self, algorithm: str) -> float:
        """Seconds on the prepared instance, or inf if the run failed."""

    def clock(self) -> float:
        return time.perf_counter()


def measure(
    subject: Subject, instance: Instance, names: Sequence[str], turn: int, go_on: Callable[[Trials], Sequence[str]]
) -> Entry:
    """Rounds of one trial each, for as long as `go_on` names algorithms. One that fails isn't run again.

    Who goes first rotates with the round and with `turn`, so that drift hits all alike.
    """
    start = subject.clock()
    subject.prepare(instance)
    trials: Trials = {name: [] for name in names}
    while names:
        for place in range(len(names)):
            name = names[(turn + place) % len(names)]
            trials[name].append(subject.trial(name))
        names, turn = [name for name in go_on(trials) if math.isfinite(trials[name][-1])], turn + 1
    return Entry(instance, trials, subject.clock() - start)


def exhaustive(
    subject: Subject, instances: Sequence[Instance], count: int, journal: Journal, names: Sequence[str] = ()
) -> None:
    """`count` trials of these algorithms, or of all, on every instance."""

    def unfinished(trials: Trials) -> list[str]:
        return [name for name, own in trials.items() if len(own) < count]

    with Progress() as progress:
        for turn in range(len(journal.entries), len(instances)):
            journal.add(measure(subject, instances[turn], names or subject.algorithms, turn, unfinished))
            progress.show(f"{turn + 1} of {len(instances)} instances timed")
