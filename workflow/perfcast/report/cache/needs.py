"""How much cache a program needs, in plain words."""

import math
from collections.abc import Mapping

from perfcast.cache.summary import Need, Summary
from perfcast.output.name_lists import listed
from perfcast.report.page.blocks import Finding
from perfcast.report.page.exhibit import Bar, Exhibit, Row
from perfcast.report.page.numbers import Number, plain, size

TOPIC = "Cache size"
AVOIDABLE = 0.001  # misses an access, with which a cache is large enough
ACCESSES = {"instr": "instructions", "data": "data", "both": "instructions and data together"}


def kind(ways: int) -> str:
    return {0: "fully associative", 1: "direct-mapped"}.get(ways, f"{ways}-way") + " LRU cache"


def a_cache(ways: int) -> str:
    """With its article, which is "an" before 8, 11, 18 and 80 to 89."""
    return f"{'an' if str(ways).startswith('8') or ways in (11, 18) else 'a'} {kind(ways)}"


def caption(ways: int) -> str:
    return f"The size at which {a_cache(ways)} comes within one miss in so many accesses of an unlimited one."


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


def _few(names: list[str]) -> str:
    return " and ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1:,} others"


def _row(text: str, need: Need, names: list[str]) -> Row:
    """The bar reaches the size that is enough. Without one, no length would be true."""
    return Row([listed(names), text], Bar(need.enough) if need.enough else None)


def finding(
    summaries: Mapping[str, tuple[Summary, str]], line_bytes: int, ways: int, subject: str, column: str
) -> Finding:
    """Each name stands for a summary and one of its streams. `subject` says what was counted, and `column` of what."""
    found: dict[tuple[str, Need], list[str]] = {}
    for name, (summary, stream) in summaries.items():
        need, sizes = summary.need(stream, line_bytes, AVOIDABLE), sorted(summary.curve(stream, line_bytes).index)
        found.setdefault((_size_range(need) if need.enough else _unsettled(need, sizes), need), []).append(name)
    order = sorted(found, key=lambda key: (key[1].enough or math.inf, key[1].too_small or 0))
    ends = [
        f"{key[0]}{',' * (not key[1].enough)} for {_few(found[key])}" for key in dict.fromkeys([order[0], order[-1]])
    ]
    text = f"The cache needed for {subject} is {', and '.join(ends)}, if it is {a_cache(ways)} with {size(line_bytes)}"
    text += " lines."
    note = f"A cache is enough if no larger one would save more than one miss in {1 / AVOIDABLE:,.0f} accesses."
    if not ways:
        note += (
            " Real caches are set-associative, and can miss far more often than a fully associative one of their size."
            " To simulate one, set --ways (config: cache.ways)."
        )
    least = min((need.enough for _, need in found if need.enough), default=1)
    exhibit = Exhibit([column, "Cache needed"], [_row(*key, found[key]) for key in order], least / 2, is_log=True)
    return Finding("How much cache is enough?", text, exhibit, note)
