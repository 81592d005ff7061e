"""report.html for a profile: one file that opens offline, and whose size doesn't grow with the program's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup

from perfcast.report.page import palette
from perfcast.report.page.templates import load
from perfcast.report.sites import advice, charts, source, tables, wording
from perfcast.report.sites.findings import LIMITS, SOURCE_HINT, Findings, find
from perfcast.report.sites.ranking import Ranking, largest
from perfcast.sites.counts import ProcessCounts, RunCounts

_TEMPLATE = load("sites/page.html", "sites/page.css", "sites/sorting.js")
_TIMELINES, _FUNCTIONS = 4, 8
_WORTH_A_CHART = 0.01  # of the run's cost
_COLOURS = (palette.BLUE, palette.VERMILION, palette.GREEN, palette.ORANGE, palette.PINK, palette.SKY, palette.BLACK)
_OTHERS = ("#c4c4c4", "All other functions")


@dataclass
class _Timeline:
    process: str
    legend: list[tuple[str, str]]
    charts: list[charts.Chart]


@dataclass
class _Function:
    number: int
    name: str
    full_name: str
    object: str
    share: str
    process: str  # whose charts these are, if the run has several
    reasons: list[advice.Reason]
    over_time: charts.Chart
    curve: charts.Chart | None


def render(counts: RunCounts, title: str) -> str:
    """The page's text, to be stored as UTF-8. Reads the source files of the costliest lines."""
    findings = find(counts)
    return _TEMPLATE.render(
        title=wording.elided(title, 200),
        findings=findings,
        limits=LIMITS,
        source_hint=SOURCE_HINT,
        is_trace="format" in counts.facts,
        share=wording.share,
        cells=_cells,
        full_name=tables.full_name,
        span=charts.SPAN,
        **(_details(findings) if findings.places else {}),
    )


def _details(findings: Findings) -> dict[str, Any]:
    ranking = findings.ranking
    columns = tables.Columns(ranking)
    listings = source.listings(columns)
    functions = list(_functions(findings))
    return {
        "columns": columns,
        "leaders": tables.LEADERS,
        "function_table": columns.functions(),
        "line_table": columns.lines(),
        "processes": list(tables.processes(ranking)) if len(ranking.processes) > 1 else [],
        "timelines": [
            _timeline(ranking, ranking.processes[number]) for number in _charted(ranking.process_costs, _TIMELINES)
        ],
        "functions": functions,
        "function_anchors": {function.number: f"function{function.number}" for function in functions},
        "listings": listings,
        "line_anchors": {number: anchor for listing in listings for number, anchor in listing.anchors.items()},
    }


def _cells(counts: Iterable[int]) -> Markup:
    """The page has thousands of these cells, and a loop in the template takes several times as long."""
    return Markup("".join([f"<td>{count:,d}</td>" if count else '<td class="zero">0</td>' for count in counts]))


def _charted(costs: np.ndarray, limit: int) -> list[int]:
    first, *others = largest(costs, limit).tolist()
    return [first, *(number for number in others if costs[number] >= _WORTH_A_CHART * costs.sum())]


def _timeline(ranking: Ranking, process: ProcessCounts) -> _Timeline:
    """A function has one colour at every level. The costliest get one, and so does the worst at each level."""
    misses = np.einsum("fpl->fl", process.timeline, dtype=np.int64, casting="same_kind")
    costs = misses @ ranking.weights
    levels = np.flatnonzero(misses.any(0)).tolist()
    costliest = _charted(costs, len(_COLOURS))
    candidates = dict.fromkeys([*costliest[:3], *misses.argmax(0)[levels].tolist(), *costliest])
    named = sorted(list(candidates)[: len(_COLOURS)], key=lambda function: -costs[function])
    stacked = process.timeline[named].astype(np.int64)
    others = process.timeline.sum(0, np.int64) - stacked.sum(0)
    legend = [(colour, _name(*process.functions[at])) for colour, at in zip(_COLOURS, named, strict=False)]
    if others.any():
        stacked, legend = np.concatenate([stacked, others[None]]), [*legend, _OTHERS]
    drawn = [charts.over_time(process, ranking.levels[level], stacked[:, :, level], legend) for level in levels]
    return _Timeline(wording.process_name(process), legend, drawn)


def _name(path: str, function: str) -> str:
    return wording.function_name(function) + f" in {wording.base_name(path)}" * (bool(path) and not function)


def _functions(findings: Findings) -> Iterator[_Function]:
    """The costliest functions, and those of the places that got advice."""
    ranking = findings.ranking
    advised = [int(ranking.function_of_site[place.number]) for place in findings.places if not place.is_minor]
    for number in dict.fromkeys([*_charted(ranking.function_costs, _FUNCTIONS), *advised]):
        code = ranking.function(number)
        reasons = advice.reasons(code, ranking)
        level = reasons[0].level
        name = wording.function_name(code.site.function)
        misses = code.process.timeline[code.function, :, level][None]
        yield _Function(
            number=number,
            name=name,
            full_name=tables.full_name(code.site.function, code.site.object),
            object=wording.location(code.site),
            share=wording.share(code.cost, ranking.cost),
            process=wording.process_name(code.process) * (len(ranking.processes) > 1),
            reasons=reasons,
            over_time=charts.over_time(code.process, ranking.levels[level], misses, [(palette.BLUE, name)]),
            curve=charts.miss_ratio(code, ranking.levels),
        )
