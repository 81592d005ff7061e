"""How much cache a program needs, in plain words."""

import math
from collections.abc import Iterator, Mapping

from perfcast.cache.summary import Need, Summary
from perfcast.output.name_lists import listed
from perfcast.report.page.blocks import Answer
from perfcast.report.page.numbers import Number, plain, size

TOPIC = "Cache size"
AVOIDABLE = 0.001  # misses an access, with which a cache is large enough
ACCESSES = {"instr": "instructions", "data": "data", "both": "instructions and data together"}


def kind(ways: int) -> str:
    return {0: "fully associative", 1: "direct-mapped"}.get(ways, f"{ways}-way") + " LRU cache"


def caption(ways: int) -> str:
    return f"The size at which a {kind(ways)} comes within one miss in so many accesses of an unlimited one."


def _size_range(need: Need) -> str:
    if need.enough is None:
        return f"more than {size(need.too_small)}" if need.too_small else "not known"
    if need.too_small is None:
        return f"{size(need.enough)} or less"
    (low, low_unit), (high, unit) = (size(end).text.split() for end in (need.too_small, need.enough))
    return f"between {low if low_unit == unit else f'{low} {low_unit}'} and {high} {unit}"


def cells(summary: Summary, stream: str, line_bytes: int) -> dict[str, Number]:
    found = {}
    for share in (0.01, AVOIDABLE, 0.0001):
        need = summary.need(stream, line_bytes, share)
        too_small, enough = need.too_small or math.nan, need.enough or math.nan
        found[f"For 1 in {1 / share:,.0f} accesses"] = Number(_size_range(need), enough, "bytes", too_small, enough)
    return found | {"Least miss ratio": plain(summary.curve(stream, line_bytes).min(), ".3g")}


def _unsettled(need: Need, sizes: list[int]) -> str:
    if len(sizes) == 1:
        return f"not known, as only {size(sizes[0])} was simulated"
    if need.too_small == sizes[-1]:
        return f"more than {size(sizes[-1])}, the largest size simulated"
    return f"not known, as a cache above {size(sizes[-1])} may or may not save misses"


def answers(summaries: Mapping[str, tuple[Summary, str]], line_bytes: int, ways: int, subject: str) -> Iterator[Answer]:
    """Each name stands for a summary and one of its streams. `subject` says what was counted."""
    enough: dict[Need, list[str]] = {}
    unsettled: dict[str, list[str]] = {}
    for name, (summary, stream) in summaries.items():
        need = summary.need(stream, line_bytes, AVOIDABLE)
        if need.enough:
            enough.setdefault(need, []).append(name)
        else:
            unsettled.setdefault(_unsettled(need, sorted(summary.curve(stream, line_bytes).index)), []).append(name)
    cache = f"{kind(ways)} with {size(line_bytes)} lines"
    if enough:
        yield Answer(
            TOPIC,
            f"This much cache is enough for {subject}, if it is a {cache}, in that no larger one would save more than"
            f" one miss in {1 / AVOIDABLE:,.0f} accesses:",
            [
                f"{_size_range(need)}: {listed(enough[need])}"
                for need in sorted(enough, key=lambda need: need.enough or 0)
            ],
        )
    if unsettled:
        yield Answer(
            TOPIC,
            f"Where the misses are not seen to level off, the {cache} that is needed for {subject} is:",
            [f"{text}: {listed(names)}" for text, names in unsettled.items()],
        )
    if not ways:
        yield Answer(
            TOPIC,
            "Real caches are set-associative, and can miss far more often than a fully associative one of their size."
            " To simulate one, set --ways (config: cache.ways).",
        )
