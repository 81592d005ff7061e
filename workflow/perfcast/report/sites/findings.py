"""What both the terminal and the page say: each level's totals, a verdict, the worst places and the caveats."""

from collections.abc import Iterator
from dataclasses import dataclass

from perfcast.cache.levels import CAUSES, TLB, Level
from perfcast.report.page.numbers import size
from perfcast.report.page.text import printable
from perfcast.report.sites import advice, wording
from perfcast.report.sites.ranking import LAST_LEVEL_WEIGHT, Code, Ranking, largest, rule
from perfcast.report.sites.wording import counted, listed, share
from perfcast.sites.counts import NO_ADDRESS, RunCounts

PLACES = 5
# A miss in the first level delays an access by some ten cycles, so one in 1,000 instructions is a few percent at most.
_QUIET_COST_PER_THOUSAND = 1
_NEARLY_ALL = 0.9
_THINLY_SPREAD = 0.25  # the share of the worst places together
_MINOR = 0.02  # the share of a place that gets no advice
_SYSTEM_LIBRARIES = ("libc.so", "libc-", "libstdc++.so", "libc++.so", "libgfortran.so")
_STOPS = {
    "time_limit": "The program was stopped at its time limit, so this is not the whole run.",
    "partial_trace": "The trace was cut short, so this is not the whole run.",
}
SOURCE_HINT = "Compile with -g and don't strip the result, or install the package's debug symbols."
LIMITS = (
    "The simulated caches use LRU and virtual addresses, and have no prefetcher. "
    "A real processor hides many of the misses of a sequential walk, so time any change that you make."
)


@dataclass
class LevelTotals:
    name: str
    geometry: str
    weight: int
    accesses: int
    misses: int
    causes: dict[str, int]


@dataclass
class Place:
    number: int  # among the ranking's sites
    code: Code
    function: str
    location: str
    share: str
    cause: str
    reasons: list[advice.Reason]
    is_minor: bool  # If so, its reasons have no evidence and no remedy.


@dataclass
class Findings:
    ranking: Ranking
    extent: str
    levels: list[LevelTotals]
    verdict: str
    places: list[Place]
    rule: str
    notes: list[str]


def find(counts: RunCounts) -> Findings:
    ranking = Ranking(counts)
    work, unit = _work(counts)
    # With no unified level, nothing shows how many of the misses would go all the way to memory.
    is_quiet = 1000 * ranking.cost * LAST_LEVEL_WEIGHT / ranking.weights.max() < _QUIET_COST_PER_THOUSAND * work
    places = [_place(ranking, number, is_quiet) for number in largest(ranking.site_costs, PLACES).tolist()]
    _shorten(places)
    if not ranking.cost:
        verdict = "No access missed." if ranking.accesses.any() else "No access reached the simulated caches."
    elif is_quiet:
        rate = f"one weighted miss in {work // ranking.cost:,} {unit}"
        verdict = f"There is nothing to fix in these caches: the run has {rate}."
    else:
        verdict = f"{_causes(ranking)} {_concentration(ranking, places)}".strip()
    notes = [printable(note) for note in _notes(counts, places)]
    return Findings(ranking, _extent(counts), list(_totals(ranking)), verdict, places, rule(counts.levels), notes)


def _work(counts: RunCounts) -> tuple[int, str]:
    if instructions := sum(process.instructions for process in counts.processes):
        return instructions, "instructions"
    return sum(process.data_accesses for process in counts.processes), "data accesses"


def _extent(counts: RunCounts) -> str:
    instructions = sum(process.instructions for process in counts.processes)
    data_accesses = sum(process.data_accesses for process in counts.processes)
    text = f"{counted(instructions, 'instruction')} and " * bool(instructions)
    text += counted(data_accesses, "data access", "data accesses")
    if len(counts.processes) > 1:
        text += f" in {len(counts.processes):,} processes, each with caches of its own"
    return f"The profile covers {text}."


def _geometry(level: Level) -> str:
    ways = f"{level.ways}-way" if level.ways else "fully assoc."
    if level.name == TLB:
        return f"{level.lines:,} pages of {size(level.line_bytes)}, {ways}"
    return f"{size(level.cache_bytes)}, {ways}, {size(level.line_bytes)} lines"


def _totals(ranking: Ranking) -> Iterator[LevelTotals]:
    columns = ranking.weights.tolist(), ranking.accesses.sum(0).tolist(), ranking.misses.sum(0).tolist()
    for level, weight, accesses, misses in zip(ranking.levels, *columns, strict=True):
        causes = dict(zip(CAUSES, misses, strict=True))
        yield LevelTotals(printable(level.name), _geometry(level), weight, accesses, sum(misses), causes)


def _place(ranking: Ranking, number: int, is_quiet: bool) -> Place:
    code = ranking.site(number)
    return Place(
        number=number,
        code=code,
        function=wording.function_name(code.site.function),
        location=wording.location(code.site),
        share=share(code.cost, ranking.cost),
        cause=advice.main_cause(ranking.cause_costs(code.misses).tolist()),
        reasons=advice.reasons(code, ranking),
        is_minor=is_quiet or code.cost < _MINOR * ranking.cost,
    )


def _shorten(places: list[Place]) -> None:
    """Each remedy is spelled out once, and none is given where it isn't worth the user's time."""
    first_given: dict[str, int] = {}
    for rank, place in enumerate(places, 1):
        for reason in place.reasons:
            if place.is_minor:
                reason.evidence = reason.remedy = ""
            elif (earlier := first_given.setdefault(reason.remedy, rank)) != rank:
                reason.remedy = f"See the advice on {reason.topic} under {earlier}."


def _causes(ranking: Ranking) -> str:
    costs = dict(zip(CAUSES, ranking.cause_costs(ranking.misses).tolist(), strict=True))
    if costs["cold"] >= _NEARLY_ALL * ranking.cost:
        return (
            f"There is little to fix unless the program can touch less memory: {share(costs['cold'], ranking.cost)} "
            "of the weighted misses are cold."
        )
    causes = sorted(filter(costs.__getitem__, costs), key=lambda cause: -costs[cause])
    return f"The weighted misses are {listed([f'{share(costs[cause], ranking.cost)} {cause}' for cause in causes])}."


def _concentration(ranking: Ranking, places: list[Place]) -> str:
    cost = sum(place.code.cost for place in places)
    if len(places) == 1:
        return ""
    text = f"The {len(places)} worst places have {share(cost, ranking.cost)} of the total"
    if cost >= _THINLY_SPREAD * ranking.cost:
        return f"{text}."
    worst = int(ranking.function_costs.argmax())
    text += ", so the misses are spread widely."
    if ranking.function_costs[worst] <= cost:
        return text
    name = wording.function_name(ranking.functions[worst][1])
    return f"{text} The worst function, {name}, has {share(ranking.function_costs[worst], ranking.cost)}."


def _notes(counts: RunCounts, places: list[Place]) -> Iterator[str]:
    if stop := _STOPS.get(counts.facts.get("stopped") or ""):
        yield stop
    yield from counts.facts.get("notes", ())
    sites = [place.code.site for place in places if not place.is_minor]
    if "format" in counts.facts:
        if any(place.code.site.function != NO_ADDRESS for place in places):
            yield "A saved trace has no names or source lines, so each place is the address of an instruction."
        elif places:
            yield "This trace has no addresses of instructions, so its misses can't be told apart by place."
    # Generated code has a region in brackets for its object, and no compiler option would give it lines.
    elif objects := [site.object for site in sites if not site.line and site.object[:1] not in ("[", "")]:
        names = list(dict.fromkeys(map(wording.base_name, objects)))
        yield f"Source lines are missing for {listed(names)}. {SOURCE_HINT}"
    if any(wording.base_name(site.object).startswith(_SYSTEM_LIBRARIES) for site in sites):
        yield (
            "A function of the system's libraries, such as malloc or memset, has the misses of all its callers. "
            "The report's timeline shows when they happen, which may tell you the caller."
        )
