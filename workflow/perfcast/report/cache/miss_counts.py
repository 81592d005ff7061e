"""The misses of each workload in several results folders, side by side."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from perfcast.cache.summary import CACHE, Summary
from perfcast.report.cache import needs
from perfcast.report.page.blocks import Answer, Block, Finding, Table
from perfcast.report.page.exhibit import MOST_ROWS, Bar, Exhibit, Row
from perfcast.report.page.numbers import change, plain, size
from perfcast.results.config import CacheStudy
from perfcast.results.paths import CacheResults
from perfcast.tables import read_facts


class Counted(NamedTuple):
    workload: str
    folder: str
    cache: str
    part: str  # of the run
    instructions: int
    accesses: int
    misses: int


def counted(label: str, folder: CacheResults, study: CacheStudy, summaries: Mapping[str, Summary]) -> Iterator[Counted]:
    """In the cache and the process of the folder's series."""
    which = study.series
    cache = (
        f"{needs.ACCESSES[which.stream]} in a {size(which.cache_bytes)} {needs.kind(study.ways)}"
        f" with {size(which.line_bytes)} lines"
    )
    for name, summary in summaries.items():
        row = summary.curves.set_index(CACHE).loc[which.stream, which.line_bytes, which.cache_bytes]
        facts, instructions = read_facts(folder.misses(name)), summary.image["instructions"]
        part = f"only {instructions:,} instructions" if facts["stopped"] else "to the end"
        if skipped := facts["settings"]["skip_instructions"]:
            part += f" after the first {skipped:,}"
        yield Counted(name, label, cache, part, instructions, int(row.accesses), int(row.misses))


def _beside(first: Counted, other: Counted) -> str:
    text = f"{other.misses:,} in {other.folder}"
    if other.cache != first.cache:
        return f"{text} (in another cache, so not comparable)"
    if other.part != first.part:
        return f"{text} (over another part of the run, so not comparable)"
    return f"{text} ({change(first.misses, other.misses)})"


def _finding(by_workload: Mapping[str, Sequence[Counted]]) -> Iterator[Finding]:
    changes = [
        (first, other, change(first.misses, other.misses))
        for first, *rest in by_workload.values()
        for other in rest
        if (other.cache, other.part) == (first.cache, first.part)
    ]
    if not changes:
        return
    changes.sort(key=lambda each: -abs(each[1].misses - each[0].misses) / max(each[0].misses, 1))
    first, other, largest = changes[0]
    text = "Of the workloads that were traced alike, "
    if first.misses == other.misses:
        text += "none differs in its number of misses."
    else:
        text += f"{first.workload} changes most: from {first.misses:,} misses in {first.folder} to {other.misses:,} in"
        text += f" {other.folder} ({largest})."
    rows = [
        Row([old.workload, f"{old.folder} to {new.folder}", by], Bar(by.value)) for old, new, by in changes[:MOST_ROWS]
    ]
    note = "Alike means in the same simulated cache, and over the same part of the run."
    note += f" The table has the {len(rows)} largest changes of {len(changes):,}." * (len(changes) > len(rows))
    yield Finding("Did the cache misses change?", text, Exhibit(["Workload", "Folders", "Misses"], rows), note)


def blocks(counts: Sequence[Counted]) -> Iterator[Block]:
    by_workload: dict[str, list[Counted]] = {}
    for count in sorted(counts, key=lambda count: count.workload):
        by_workload.setdefault(count.workload, []).append(count)
    yield Answer(
        "Misses",
        "Each workload's traced part has this many misses, in the cache and the process of its folder's series:",
        [
            f"{name}: " + "; ".join([f"{first.misses:,} in {first.folder}", *(_beside(first, other) for other in rest)])
            for name, (first, *rest) in by_workload.items()
        ],
    )
    yield from _finding(by_workload)
    rows = [(*count[:4], *map(plain, count[4:])) for same in by_workload.values() for count in same]
    columns = ["Workload", "Folder", "Misses of", "Traced", "Instructions", "Accesses", "Misses"]
    yield Table("misses", "Counts in the cache and the process of each series.", pd.DataFrame(rows, columns=columns))
