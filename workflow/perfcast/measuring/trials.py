"""Interleaved trials of several algorithms on one instance."""

import math
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from perfcast.dependencies.survey import Findings, Survey
from perfcast.measuring.journal import Entry, Journal
from perfcast.measuring.settings import Instance
from perfcast.system.progress import Progress

Trials = dict[str, list[float]]


class Subject(ABC):
    """Something that can run its algorithms on an instance."""

    algorithms: list[str]
    set_up: dict[str, Any]  # what must be the same for two timings to be pooled
    survey: Survey | None = None  # if its algorithms read the user's files

    def identity(self, algorithm: str) -> str:
        """What must be the same, besides its name, for this algorithm's earlier timings to be kept."""
        return ""

    @abstractmethod
    def prepare(self, instance: Instance) -> None: ...

    def find_dependencies(self, algorithms: Sequence[str]) -> Findings:
        """What these algorithms read on the prepared instance. The time that this takes counts nowhere."""
        return {}

    @abstractmethod
    def trial(self, algorithm: str) -> float:
        """Seconds on the prepared instance, or inf if the run failed."""

    def clock(self) -> float:
        return time.perf_counter()


def measure(
    subject: Subject,
    instance: Instance,
    names: Sequence[str],
    turn: int,
    go_on: Callable[[Trials], Sequence[str]],
    journal: Journal,
) -> None:
    """Rounds of one trial each, for as long as `go_on` names algorithms. One that fails isn't run again.

    Who goes first rotates with the round and with `turn`, so that drift hits all alike.
    """
    start = subject.clock()
    subject.prepare(instance)
    preparing = subject.clock() - start
    findings = subject.find_dependencies(names)
    start = subject.clock()
    trials: Trials = {name: [] for name in names}
    while names:
        for place in range(len(names)):
            name = names[(turn + place) % len(names)]
            trials[name].append(subject.trial(name))
        names, turn = [name for name in go_on(trials) if math.isfinite(trials[name][-1])], turn + 1
    journal.add(Entry(instance, trials, preparing + subject.clock() - start), findings)


def exhaustive(
    subject: Subject, instances: Sequence[Instance], count: int, journal: Journal, names: Sequence[str] = ()
) -> None:
    """`count` trials of these algorithms, or of all, on every instance."""

    def unfinished(trials: Trials) -> list[str]:
        return [name for name, seconds in trials.items() if len(seconds) < count]

    done = Counter(tuple(entry.instance.values()) for entry in journal.entries)
    with Progress() as progress:
        for turn, instance in enumerate(instances):
            if done[values := tuple(instance.values())]:
                done[values] -= 1
            else:
                measure(subject, instance, names or subject.algorithms, turn, unfinished, journal)
                progress.show(f"{len(journal.entries)} of {len(instances)} instances timed")
