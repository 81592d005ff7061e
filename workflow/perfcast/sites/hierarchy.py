"""The hierarchy that a user describes, as `--level NAME=SIZE,WAYS,LINE`, and the rules that every hierarchy obeys."""

import re
from collections.abc import Iterable

from perfcast.cache.levels import DATA_LEVEL, INSTRUCTION_LEVEL, TLB, Level
from perfcast.errors import PerfcastError, naming
from perfcast.user_input.settings import Bytes, Count, Settings

MAX_LEVELS = 8
MAX_LINES = 2**26
ENTRANCES = {INSTRUCTION_LEVEL: "instruction fetches", DATA_LEVEL: "data accesses"}  # and what enters at each
# Any other name would make these unified levels, which is not what their author means.
_MEANT = {"L1I": INSTRUCTION_LEVEL, "IL1": INSTRUCTION_LEVEL, "L1D": DATA_LEVEL, "DL1": DATA_LEVEL}


class _Geometry(Settings):
    SIZE: Bytes
    WAYS: Count
    LINE: Bytes


def _parsed(text: str) -> Level:
    name, equals, geometry = text.partition("=")
    if not equals or len(values := geometry.split(",")) != len(_Geometry.model_fields):
        raise PerfcastError("write NAME=SIZE,WAYS,LINE, such as D1=48K,12,64")
    numbers = _Geometry.parse(dict(zip(_Geometry.model_fields, values, strict=True)))
    return Level(name.strip(), numbers.SIZE, numbers.WAYS, numbers.LINE)


def _checked_name(name: str) -> str:
    if not re.fullmatch("[A-Za-z][A-Za-z0-9]{0,15}", name):  # as the names of events in callgrind.out must be
        raise PerfcastError("a name is up to 16 letters and digits, and starts with a letter")
    if (name := name.upper()) in _MEANT:
        raise PerfcastError(f"the first level is named {_MEANT[name]}, not {name}")
    if "TLB" in name and name != TLB:
        raise PerfcastError(f"the only TLB that can be simulated is the one for data, which is named {TLB}")
    return name


def _check_geometry(level: Level) -> None:
    if level.cache_bytes < 1 or level.ways < 0:
        raise PerfcastError("the size must be positive, and the ways 0 or more")
    if level.line_bytes < 1 or level.line_bytes.bit_count() != 1:
        raise PerfcastError(f"the line size {level.line_bytes} is not a power of two")
    unit = "page" if level.name == TLB else "line"
    if level.cache_bytes % level.line_bytes:
        hint = ". A TLB's size is its entries times its page size: 64 entries are DTLB=256K,0,4K" * (level.name == TLB)
        raise PerfcastError(
            f"{level.cache_bytes:,} bytes is not a whole number of {level.line_bytes}-byte {unit}s{hint}"
        )
    if level.ways and level.lines % level.ways:
        raise PerfcastError(f"its {level.lines:,} {unit}s don't make a whole number of sets with {level.ways} ways")
    if level.lines > MAX_LINES:
        raise PerfcastError(f"it has {level.lines:,} {unit}s, and a level can have at most {MAX_LINES:,}")


def _checked(given: str | Level) -> Level:
    with naming(f"--level {given}" if isinstance(given, str) else given.name):
        level = _parsed(given) if isinstance(given, str) else given
        level = level._replace(name=_checked_name(level.name))
        _check_geometry(level)
    return level


def hierarchy(given: Iterable[str | Level]) -> tuple[Level, ...]:
    """The levels, named in capitals, in the order I1, D1, the unified levels as given, and DTLB."""
    levels = [*map(_checked, given)]
    names = [level.name for level in levels]
    if len(levels) > MAX_LEVELS:
        raise PerfcastError(f"{len(levels)} levels are too many: a hierarchy can have {MAX_LEVELS}")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise PerfcastError(f"the level {repeated[0]} is given twice: give each once")
    if INSTRUCTION_LEVEL not in names and DATA_LEVEL not in names:
        raise PerfcastError(
            "the hierarchy has neither I1 nor D1, through which all accesses enter. --level describes the whole"
            " hierarchy: add one such as --level D1=48K,12,64"
        )
    if TLB in names and DATA_LEVEL not in names:
        raise PerfcastError("data is not simulated without D1, so DTLB would see nothing: add D1, or leave DTLB out")
    places = {INSTRUCTION_LEVEL: -2, DATA_LEVEL: -1, TLB: 1}
    return tuple(sorted(levels, key=lambda level: places.get(level.name, 0)))


def omissions(levels: Iterable[Level]) -> list[str]:
    """Sentences on the accesses that this hierarchy leaves out."""
    names = {level.name for level in levels}
    return [
        f"The hierarchy has no {name}, so {accesses} are not simulated at any level."
        for name, accesses in ENTRANCES.items()
        if name not in names
    ]


def geometry(level: Level) -> str:
    """The level's shape in words, which are equal for levels that behave alike."""
    ways = "fully associative" if level.sets == 1 else f"{level.ways}-way"
    if level.name == TLB:
        return f"{level.lines:,} entries, {ways}, {_exact_size(level.line_bytes)} pages"
    return f"{_exact_size(level.cache_bytes)}, {ways}, {_exact_size(level.line_bytes)} lines"


def _exact_size(count: int) -> str:
    power = max(power for power in range(4) if count % 1024**power == 0)
    return f"{count // 1024**power} {('B', 'KiB', 'MiB', 'GiB')[power]}"
