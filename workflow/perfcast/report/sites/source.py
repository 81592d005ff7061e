"""The source around the costliest lines, with each line's misses."""

import stat
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from perfcast.report.page.numbers import size
from perfcast.report.page.text import printable
from perfcast.report.sites import wording
from perfcast.report.sites.findings import PLACES
from perfcast.report.sites.ranking import largest
from perfcast.report.sites.tables import Columns, Row

MAX_FILE_BYTES = 16 * 2**20  # SQLite's amalgamation has 9 MiB.
_MAX_SITES = 20
_WORTH_SHOWING = 0.01  # of the run's cost
_CONTEXT_LINES = 4
_LINE_WIDTH = 240


class Line(NamedTuple):
    number: int
    text: str
    row: Row | None  # summed over every function that has code from this line, if it has a miss
    is_hot: bool
    follows_gap: bool


@dataclass
class Listing:
    number: int  # in the anchors of its lines
    path: str
    warning: str
    lines: list[Line]
    anchors: dict[int, str]  # by the number of each site that is shown


def listings(columns: Columns) -> list[Listing]:
    """The file with the costliest line comes first, and those that can't be shown come last."""
    ranking = columns.ranking
    wanted: dict[str, list[int]] = defaultdict(list)
    for rank, number in enumerate(largest(ranking.site_costs, _MAX_SITES).tolist()):
        site = ranking.sites[number]
        if site.file and site.line and (rank < PLACES or ranking.site_costs[number] >= _WORTH_SHOWING * ranking.cost):
            wanted[site.file].append(number)
    shown: dict[str, dict[int, list[int]]] = {path: {} for path in wanted}  # the sites on each line of each file
    for path, numbers in wanted.items():
        for line in sorted(ranking.sites[number].line for number in numbers):
            shown[path] |= {near: [] for near in range(max(line - _CONTEXT_LINES, 1), line + _CONTEXT_LINES + 1)}
    for number, (_, _, path, line) in enumerate(ranking.sites):
        if path in shown and line in shown[path]:
            shown[path][line].append(number)
    found = [_listing(columns, order, path, wanted[path], shown[path]) for order, path in enumerate(wanted)]
    return sorted(found, key=lambda listing: not listing.lines)


def _listing(columns: Columns, order: int, path: str, wanted: list[int], shown: dict[int, list[int]]) -> Listing:
    sites = [columns.ranking.sites[number] for number in wanted]
    listing = Listing(order, wording.elided(path, 200), "", [], {})
    try:
        texts = _read(Path(path), max(shown))
    except ValueError as error:
        listing.warning = f"The source is not shown, because {error}."
        return listing
    if max(site.line for site in sites) > len(texts):
        listing.warning = "The source is not shown, because this file has fewer lines than the one that was compiled."
        return listing
    if stale := next((site.object for site in sites if _is_newer(path, site.object)), None):
        listing.warning = (
            f"This file is newer than {wording.base_name(stale)}, so the counts may stand beside the wrong lines. "
            "Rebuild the program and profile it again."
        )
    for line, numbers in shown.items():
        if line <= len(texts):
            text = printable(texts[line - 1].rstrip().decode(errors="replace").expandtabs(4)[: 2 * _LINE_WIDTH])
            text = text if len(text) <= _LINE_WIDTH else f"{text[:_LINE_WIDTH]}..."
            row = columns.row(line, "", "", "", columns.by_site[:, numbers].sum(1))
            is_hot = row.cost >= _WORTH_SHOWING * columns.ranking.cost
            listing.lines.append(
                Line(line, text, row if row.cost else None, is_hot, bool(listing.lines) and line - 1 not in shown)
            )
            listing.anchors |= dict.fromkeys(numbers, f"file{order}-line{line}")
    return listing


def _read(path: Path, count: int) -> list[bytes]:
    """The first `count` lines, as a compiler numbers them. A ValueError says why there are none."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("this is not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise ValueError(f"the file is larger than {size(MAX_FILE_BYTES)}")
        with path.open("rb") as file:
            content = file.read(status.st_size)
    except FileNotFoundError:
        raise ValueError("the file is missing") from None
    except OSError as error:
        raise ValueError(f"the file can't be read ({error.strerror})") from None
    if b"\0" in content:
        raise ValueError("the file is not text")
    return content.removesuffix(b"\n").split(b"\n", count)[:count] if content else []


def _is_newer(path: str, than: str) -> bool:
    try:
        return bool(than) and Path(path).stat().st_mtime_ns > Path(than).stat().st_mtime_ns
    except OSError, ValueError:
        return False
