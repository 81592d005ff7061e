"""The reading end of kernels/tracer/files.c: what a traced program did to files."""

import os
from collections import defaultdict
from pathlib import Path

from perfcast.dependencies.events import Action, Event, opening, outcome

_ACTIONS = {
    "e": Action.READ,
    "x": Action.RUN,
    "s": Action.FIND,
    "k": Action.FOLLOW,
    "l": Action.LIST,
    "w": Action.WRITE,
    "t": Action.TOUCH,
}


def read_events(log: Path) -> list[Event]:
    """The events of one thread after another."""
    events: dict[str, list[Event]] = defaultdict(list)
    for record in os.fsdecode(log.read_bytes()).split("\0\0\0")[:-1]:
        head, path, opened = (record.lstrip("\0") + "\0\0").split("\0")[:3]
        thread, letter, flags, error = head.split()
        events[thread] += outcome(opening(int(flags)) if letter == "o" else _ACTIONS[letter], int(error), path, opened)
    return [event for of_thread in events.values() for event in of_thread]
