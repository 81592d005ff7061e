"""The cache hierarchy of the machine that this process runs on."""

import os
from pathlib import Path

from perfcast.cache.levels import DATA_LEVEL, INSTRUCTION_LEVEL, TLB, Level
from perfcast.errors import PerfcastError
from perfcast.sites import cpuid
from perfcast.sites.hierarchy import geometry, hierarchy

CPUS = Path("/sys/devices/system/cpu")
_ASSUMED_TLB = cpuid.Tlb(entries=64, ways=0)
_FIRST_LEVELS = {"Instruction": INSTRUCTION_LEVEL, "Data": DATA_LEVEL}


def _field(folder: Path, name: str) -> str:
    """The kernel leaves out the file of a field that it doesn't know."""
    try:
        return (folder / name).read_text().strip()
    except OSError:
        return ""


def _number(folder: Path, name: str) -> int:
    """0 if it is unknown. Only `size` has a unit, which is always K."""
    text = _field(folder, name)
    digits = text.removesuffix("K")
    return int(digits) * (1 if digits == text else 1024) if digits.isdecimal() else 0


def _cache(folder: Path) -> Level:
    depth, kind = _number(folder, "level"), _field(folder, "type")
    size, line = _number(folder, "size"), _number(folder, "coherency_line_size")
    sets, ways = _number(folder, "number_of_sets"), _number(folder, "ways_of_associativity")
    known = {"level": depth, "type": kind, "size": size, "line size": line, "associativity": sets or ways}
    if unknown := [name for name, value in known.items() if not value]:
        raise PerfcastError(f"{folder} doesn't give the cache's {unknown[0]}")
    if kind not in (_FIRST_LEVELS if depth == 1 else ("Unified",)):
        raise PerfcastError(f"its level {depth} is of type {kind}, but only level 1 can be split, and it must be")
    # Where several lines share a tag, a set holds more lines than it has ways, so the number of sets comes first.
    if sets and size % (sets * line) == 0:
        ways = size // (sets * line)
    elif not ways:
        raise PerfcastError(f"{folder} gives a size that is not a whole number of sets")
    return Level(_FIRST_LEVELS[kind] if depth == 1 else f"L{depth}", size, 0 if ways * line == size else ways, line)


def _caches(cpu: int) -> tuple[Level, ...]:
    folder = CPUS / f"cpu{cpu}/cache"
    if not (indexes := sorted(folder.glob("index[0-9]*"), key=lambda index: _number(index, "level"))):
        raise PerfcastError(f"{folder} lists no cache")
    return hierarchy(map(_cache, indexes))


def _is_alike(cpu: int, caches: tuple[Level, ...]) -> bool:
    try:
        return _caches(cpu) == caches
    except PerfcastError:
        return False


def machine_hierarchy() -> tuple[tuple[Level, ...], list[str]]:
    """The levels of the first CPU that this process may run on, and sentences on what is uncertain about them."""
    allowed, page_bytes, notes = sorted(os.sched_getaffinity(0)), os.sysconf("SC_PAGE_SIZE"), []
    cpu, last = allowed[0], allowed[-1]
    try:
        caches = _caches(cpu)
    except PerfcastError as error:
        raise PerfcastError(
            f"cannot tell this machine's caches: {error}.\n"
            "Describe them, as in --level I1=32K,8,64 --level D1=48K,12,64 --level L2=1M,16,64"
        ) from None
    # Cores of one kind are numbered together, and reading hundreds of CPUs would delay the program.
    if last != cpu and not _is_alike(last, caches):
        notes.append(f"This machine's CPUs have different caches. These are CPU {cpu}'s, and CPU {last} has others.")
    if all(level.name != DATA_LEVEL for level in caches):
        return caches, notes
    told = cpuid.data_tlb(cpu) if page_bytes == cpuid.PAGE_BYTES else None
    entries, ways = told or _ASSUMED_TLB
    tlb = Level(TLB, entries * page_bytes, ways, page_bytes)
    if not told:
        notes.append(f"The processor doesn't describe its data TLB, so {TLB} is assumed: {geometry(tlb)}.")
    return hierarchy([*caches, tlb]), notes
