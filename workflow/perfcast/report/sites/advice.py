"""Why one site or function misses, and what a programmer can do about it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perfcast.cache.levels import CAUSES, FETCH, READ, TLB, WRITE, Level
from perfcast.report.page.numbers import size
from perfcast.report.page.text import printable
from perfcast.report.sites.fitting_size import CAPACITY, Step, steps
from perfcast.report.sites.ranking import Code, Ranking, largest
from perfcast.report.sites.wording import counted, listed, process_name, share

MIXED = "mixed"
DOMINANT = 0.8  # A cause with this share of the cost is the cause. Reasons are given until they cover as much.
_MAX_REASONS = 3
_LEVEL_WORTH_NAMING, _LEVEL_WORTH_SIZING = 0.05, 0.4  # of a reason's cost at its worst level
_PAGE_BYTES = 4096  # Within a page, a virtual address and its physical address choose the same set.

_TARGETS = DATA, CODE, PAGES = "data", "code", "pages"
_OWNERS = {DATA: "", CODE: "the code's ", PAGES: "the TLB's "}
_REMEDIES = {
    (DATA, "cold"): "These are first uses of a cache line, which no larger cache avoids. The only fix is to touch less "
    "memory, by packing the data or reusing buffers.",
    (DATA, "capacity"): "Data is evicted before its next use, so less must be touched in between. Work on smaller "
    "blocks, walk arrays in the order in which they are stored, or keep the fields that the loop needs apart from the "
    "rest.",
    (DATA, "conflict"): "The data would fit, but too much of it falls in the same sets. If rows or arrays lie that "
    "far apart, or a multiple of any large power of two, pad each by one cache line. If none do, the cache may just "
    "be nearly full.",
    (CODE, "cold"): "This code is being run for the first time, so the only fix is to run less code.",
    (CODE, "capacity"): "Code is evicted before it runs again. Try less inlining and unrolling, or profile-guided "
    "optimisation, which packs the hot code together.",
    (CODE, "conflict"): "The code would fit, but too much of it falls in the same sets. Another order of functions, "
    "such as profile-guided optimisation chooses, may help.",
    (PAGES, "cold"): "These are first uses of a page. Only touching less memory, or larger pages, avoids them.",
    (PAGES, "capacity"): "More pages are in use than the TLB holds. Use shorter strides, smaller blocks or huge pages.",
    (PAGES, "conflict"): "The pages would fit in the TLB, but too many fall in the same sets. If rows or arrays lie "
    "that far apart, pad each by one page, or use huge pages.",
}


@dataclass
class Reason:
    """The misses of one cause on one target: data, code or the translation of pages."""

    cause: str
    topic: str  # what the remedy is about, such as "the TLB's capacity misses"
    level: int  # where they cost most
    misses: str  # how many there are, and at which levels
    evidence: str  # what the curve or the geometry adds, if anything
    remedy: str


def main_cause(costs: Sequence[int]) -> str:
    """From the cost of each of CAUSES. It is "" if there are no misses."""
    top = max(costs)
    if not top:
        return ""
    return CAUSES[costs.index(top)] if top >= DOMINANT * sum(costs) else MIXED


def reasons(code: Code, ranking: Ranking) -> list[Reason]:
    """The costliest first."""
    is_tlb = np.array([level.name == TLB for level in ranking.levels])[:, None]
    data = code.misses[READ:].sum(0)
    misses = np.stack([data * ~is_tlb, code.misses[FETCH], data * is_tlb])  # [target, level, cause]
    costs = (ranking.weights @ misses).ravel()
    found, covered = [], 0
    for cell in largest(costs, _MAX_REASONS).tolist():
        target, cause = divmod(cell, len(CAUSES))
        found.append(_reason(code, ranking, _TARGETS[target], cause, misses[target, :, cause]))
        covered += costs[cell]
        if covered >= DOMINANT * code.cost:
            break
    return found


def _reason(code: Code, ranking: Ranking, target: str, cause: int, misses: np.ndarray) -> Reason:
    levels, costs = ranking.levels, misses * ranking.weights
    worst = int(costs.argmax())
    first, *others = np.flatnonzero(costs >= _LEVEL_WORTH_NAMING * costs[worst]).tolist()
    parts = [f"{counted(misses[first], 'miss', 'misses')} in {printable(levels[first].name)}"]
    parts[0] += f" ({_kinds(code.misses[:, first, cause], target)})"
    parts += [f"{misses[level]:,} in {printable(levels[level].name)}" for level in others]
    evidence = ""
    if CAUSES[cause] == "conflict" and target != CODE:
        evidence = " ".join(_shared_sets(levels[level]) for level in dict.fromkeys([first, worst]))
    elif cause == CAPACITY and target == PAGES:
        evidence = f"The TLB covers {size(levels[worst].cache_bytes)}."
    elif cause == CAPACITY and target == DATA:
        sized = [level for level in largest(costs, 2).tolist() if costs[level] >= _LEVEL_WORTH_SIZING * costs[worst]]
        evidence = _sizes_needed(code, levels, sorted(sized))
    topic = f"{_OWNERS[target]}{CAUSES[cause]} misses"
    return Reason(CAUSES[cause], topic, worst, f"{listed(parts)}.", evidence, _REMEDIES[target, CAUSES[cause]])


def _kinds(misses: np.ndarray, target: str) -> str:
    """From one level's misses by kind."""
    if target == CODE:
        return "fetches"
    name, most = ("reads", misses[READ]) if misses[READ] >= misses[WRITE] else ("writes", misses[WRITE])
    return name if most == misses[READ:].sum() else f"{share(most, misses[READ:].sum())} {name}"


def _shared_sets(level: Level) -> str:
    stride, unit = level.sets * level.line_bytes, "page" if level.name == TLB else "line"
    exact = f"{stride:,} B" if stride % 1024 else f"{stride // 1024:,} KiB"
    text = f"In {printable(level.name)}, addresses a multiple of {exact} apart share a set of "
    text += f"{counted(level.ways, unit)}."
    if level.is_unified and stride > _PAGE_BYTES:
        text += " A real cache at this level picks sets by physical address, so its conflicts may differ."
    return text


def _sizes_needed(code: Code, levels: Sequence[Level], numbers: list[int]) -> str:
    found = {number: sizes for number in numbers if (sizes := steps(code, levels, number))}
    if not found:
        return ""
    here, in_function = (misses[READ:, :, CAPACITY].sum(0) for misses in (code.process_misses, code.function_misses))
    scope = ["the whole function"] * any(here[number] < in_function[number] for number in found)
    scope += [process_name(code.process)] * (code.processes > 1)
    text = f"For {' in '.join(scope)}, " if scope else "For this code, "
    text += " ".join(_gains(levels[number], sizes) for number, sizes in found.items())
    least = min(found, key=lambda number: here[number] / in_function[number])
    if here[least] < DOMINANT * in_function[least]:
        text += f" This place has {share(here[least], in_function[least])} of those in "
        text += f"{printable(levels[least].name)}, and may need another size."
    return text


def _gains(level: Level, sizes: list[Step]) -> str:
    def at(step: Step) -> str:
        factor = step.cache_bytes / level.cache_bytes
        times = f"{factor:,.0f}" if factor >= 10 else f"{factor:.{1 if factor >= 1.1 else 2}f}".removesuffix(".0")
        return f"at {size(step.cache_bytes)} ({times}x its size)"

    def fewer(step: Step, if_all: str) -> str:
        return if_all if step.percent_removed == 100 else f"{step.percent_removed}% fewer"

    first, *later = sizes
    text = f"{printable(level.name)} would have {fewer(first, 'no')} capacity misses {at(first)}"
    return text + "".join(f", and {fewer(step, 'none')} {at(step)}" for step in later) + "."
