"""What `perfcast profile` prints."""

import textwrap
from collections.abc import Iterator

from perfcast.cache.levels import CAUSES
from perfcast.report.sites.advice import MIXED
from perfcast.report.sites.findings import LIMITS, LevelTotals, Place, find
from perfcast.report.sites.wording import share
from perfcast.sites.counts import RunCounts

_WIDTH = 100
_TEXT_COLUMNS = 2


def describe(counts: RunCounts) -> str:
    """Each level's totals, and the worst places with their causes. There is no newline at the end."""
    findings = find(counts)
    closing = [*findings.notes, *[LIMITS] * bool(findings.places)]
    paragraphs = [
        [_wrapped(findings.extent)],
        list(_table(findings.levels)),
        [_wrapped(sentence) for sentence in (findings.verdict, *[findings.rule] * bool(findings.places))],
        *_places(findings.places),
        [_wrapped(sentence) for sentence in closing],
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _wrapped(text: str, lead: str = "") -> str:
    indent = " " * len(lead)
    return textwrap.fill(text, _WIDTH, initial_indent=lead, subsequent_indent=indent, break_on_hyphens=False)


def _table(levels: list[LevelTotals]) -> Iterator[str]:
    rows = [["Level", "Geometry", "Accesses", "Misses", "Ratio", *map(str.capitalize, CAUSES)]]
    for level in levels:
        totals = f"{level.accesses:,}", f"{level.misses:,}", share(level.misses, level.accesses)
        rows.append([level.name, level.geometry, *totals, *(share(n, level.misses) for n in level.causes.values())])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(f"{cell:{'<' if at < _TEXT_COLUMNS else '>'}{widths[at]}}" for at, cell in enumerate(row))


def _places(places: list[Place]) -> Iterator[list[str]]:
    for rank, place in enumerate(places, 1):
        where = f" in {place.location}" * bool(place.location)
        mixed = ", mixed causes" * (place.cause == MIXED)
        lines = [_wrapped(f"{place.function}{where}: {place.share} of the weighted misses{mixed}", f"{rank}. ")]
        for reason in place.reasons:
            lines.append(_wrapped(f"{reason.cause.capitalize()}: {reason.misses}", "   "))
            lines += [_wrapped(text, "     ") for text in (reason.evidence, reason.remedy) if text]
        yield lines
