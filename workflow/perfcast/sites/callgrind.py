"""Write a profile in the Callgrind format, which KCachegrind and callgrind_annotate read.

callgrind_annotate reads only one part of a file, so all processes go in one, and readers add up their equal sites.
"""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from perfcast import __version__
from perfcast.cache.levels import CAUSES, FETCH, INSTRUCTION_LEVEL, KINDS
from perfcast.output.arrow import QUICK_MEMORY, integers
from perfcast.sites.counts import RunCounts
from perfcast.sites.flat import Coded, FlatSites
from perfcast.sites.hierarchy import geometry

_UNKNOWN = "???"
_BATCH_ROWS = 4096
_ACCESS_EVENTS = (("Ir", "Instruction fetches"), ("Dr", "Data reads"), ("Dw", "Data writes"))  # by KINDS
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_ENDINGS = {"time_limit": "The run was stopped at its time limit.", "partial_trace": "The trace is not whole."}


class _Event(NamedTuple):
    name: str
    description: str
    counts: np.ndarray  # by site


def _events(counts: RunCounts, sites: FlatSites) -> Iterator[_Event]:
    """Those that Cachegrind also has get its names. Levels are named in capitals, so no two names can be equal."""
    seen = np.einsum("skl->kl", sites.accesses) > 0
    for kind in np.flatnonzero(seen.any(axis=1)):
        first_level = int(seen[kind].argmax())
        yield _Event(*_ACCESS_EVENTS[kind], sites.accesses[:, kind, first_level])
    misses = np.ascontiguousarray(np.moveaxis(sites.misses, 0, -1))  # as [kind, level, cause, site], to add up fast
    for index, level in enumerate(counts.levels):
        for kind in np.flatnonzero(seen[:, index]):
            letter = "r" if kind == FETCH and level.name == INSTRUCTION_LEVEL else KINDS[kind][0]
            yield _Event(f"{level.name}m{letter}", f"{level.name} {KINDS[kind]} misses", misses[kind, index].sum(0))
    for index in np.flatnonzero(seen.any(axis=0)).tolist():
        name = counts.levels[index].name
        for cause, total in zip(CAUSES, misses[:, index].sum(0), strict=True):
            yield _Event(f"{name}{cause}", f"{name} {cause} misses", total)


def _one_line(text: str) -> str:
    return text if text.isprintable() else _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def _header(counts: RunCounts, title: str, events: list[_Event]) -> list[str]:
    stopped = counts.facts.get("stopped")
    notes = [*([_ENDINGS[stopped]] if stopped else []), *counts.facts.get("notes", ())]
    return [
        "# callgrind format",
        "version: 1",
        f"creator: perfcast {__version__}",
        f"cmd: {_one_line(title)}",
        *(f"desc: {level.name} cache: {geometry(level)}" for level in counts.levels),
        *(f"desc: Note: {_one_line(note)}" for note in notes),
        "positions: line",
        *(f"event: {event.name} : {event.description}" for event in events),
        f"events: {' '.join(event.name for event in events)}",
    ]


def _cost_lines(columns: list[np.ndarray]) -> bytes:
    """Arrow writes numbers ten times as fast as Python does."""
    table = pa.RecordBatch.from_arrays([*map(integers, columns)], names=[*map(str, range(len(columns)))])
    text, options = io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False, delimiter=" ", batch_size=_BATCH_ROWS)
    pyarrow.csv.write_csv(table, text, options, QUICK_MEMORY)
    return text.getvalue()


def _positions(key: str, column: Coded) -> list[bytes]:
    """A line for each row. Every name gets a number, so that one which itself starts with "(1)" is not misread."""
    numbers = [b"%b=(%d)\n" % (key.encode(), code + 1) for code in range(len(column.names))]
    lines = [numbers[code] for code in column.codes.tolist()]
    codes, first_rows = np.unique(column.codes, return_index=True)
    for code, row in zip(codes.tolist(), first_rows.tolist(), strict=True):
        name = _one_line(column.names[code]).strip() or _UNKNOWN
        lines[row] = f"{key}=({code + 1}) {name}\n".encode("utf-8", "surrogateescape")
    return lines


def write_callgrind(path: Path, counts: RunCounts, sites: FlatSites, title: str) -> None:
    events = [*_events(counts, sites)]
    names = (sites.object, sites.file, sites.function)
    rows = np.flatnonzero(np.einsum("skl->s", sites.accesses))
    rows = rows[np.lexsort([column.codes[rows] for column in names[::-1]])]
    costs = _cost_lines([sites.line[rows], *(event.counts[rows] for event in events)])

    # A block is the lines of one function in one file.
    blocks = np.flatnonzero(np.diff([column.codes[rows] for column in names], prepend=-1).any(axis=0))
    line_starts = np.concatenate([[0], np.flatnonzero(np.frombuffer(costs, np.uint8) == ord("\n")) + 1])
    starts = line_starts[blocks].tolist()
    bodies = [costs[start:end] for start, end in zip(starts, [*starts[1:], len(costs)], strict=True)]
    heads = [_positions(key, column.at(rows[blocks])) for key, column in zip(("ob", "fl", "fn"), names, strict=True)]

    totals = " ".join(str(event.counts.sum()) for event in events)
    header = "\n".join([*_header(counts, title, events), f"summary: {totals}", "", ""])
    body = b"".join([part for block in zip(*heads, bodies, strict=True) for part in block])
    path.write_bytes(header.encode("utf-8", "surrogateescape") + body + f"\ntotals: {totals}\n".encode())
