"""Which of perf's events count misses, and which count the accesses that those are a share of."""

import re
from collections.abc import Iterator, Sequence

from perfcast.errors import PerfcastError

Pair = tuple[str, str]  # misses, accesses

# The name of an event that counts misses, and what its accesses are then called. Branches are not a cache's accesses.
_NAMES = (
    *((r"(?!branch)([\w-]+-(?:load|store))-misses", rf"\1{end}") for end in ("", "s")),
    (r"([\w-]+-prefetch)-misses", r"\1es"),
    *((r"(?!branch)([\w.-]+[-_.])miss(?:es)?", rf"\1{end}") for end in ("references", "reference", "refs", "accesses")),
    (r"(l\d[di]?_(?:cache|tlb))_refill(_rd|_wr)?", r"\1\2"),  # Arm
    (r"(ll_cache)_miss(_rd)?", r"\1\2"),
)
_OPTION = "--events MISSES ACCESSES"


def _renamed(events: Sequence[str], misses: str, accesses: str) -> Iterator[Pair]:
    """Events that differ only in these names. So both have the same PMU and modifiers, and count the same code."""
    name = re.compile(rf"(?<![^/]){misses}(?![^/:, ])", re.IGNORECASE)
    spellings = {event.lower(): event for event in events}
    for event in events:
        renamed = name.sub(accesses, event, 1)
        if renamed.lower() != event.lower() and renamed.lower() in spellings:
            yield event, renamed if renamed in events else spellings[renamed.lower()]


def _named(events: Sequence[str], misses: str, accesses: str) -> list[Pair]:
    """perf adds :u for a user without privileges, and a PMU on a hybrid CPU. The user need not repeat those."""
    if misses == accesses:
        raise PerfcastError(f"--events names {misses} twice: write {_OPTION}")
    if accesses.lower() in (re.sub("miss(es)?", hits, misses.lower()) for hits in ("hit", "hits")):
        raise PerfcastError(
            f"{accesses} counts hits, and a miss rate is misses over all accesses: name an event that counts those,"
            " or give a table whose column accesses is the sum of hits and misses"
        )
    if misses in events and accesses in events:
        return [(misses, accesses)]
    if not (found := list(_renamed(events, re.escape(misses), accesses.replace("\\", r"\\")))):
        raise PerfcastError(f"--events names {misses} and {accesses}, but the events are {', '.join(events)}")
    return found


def paired_by_name(events: Sequence[str]) -> list[Pair]:
    found = dict(pair for names in _NAMES for pair in _renamed(events, *names))
    return [(event, found[event]) for event in events if event in found]


def pairs(events: Sequence[str], named: Sequence[Pair] = ()) -> list[Pair]:
    """Those that the user `named`, or else all that go together by name."""
    if named:
        return list(dict.fromkeys(pair for names in named for pair in _named(events, *names)))
    if not (found := paired_by_name(events)):
        raise PerfcastError(
            f"can't tell by name which are misses and accesses among {', '.join(events)}:"
            f" name two with {_OPTION}, or record with -e cache-misses,cache-references"
        )
    return found
