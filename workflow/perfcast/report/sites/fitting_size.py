"""The cache size at which a function's capacity misses would go, read from its miss-ratio curve."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perfcast.cache.levels import CAUSES, DATA_LEVEL, READ, Level
from perfcast.report.sites.ranking import Code

CAPACITY = CAUSES.index("capacity")


class Step(NamedTuple):
    cache_bytes: int
    percent_removed: int  # rounded down


def on_curve(levels: Sequence[Level]) -> list[int]:
    """The levels that the curves describe, which are those that hold data in lines of D1's size."""
    line_bytes = [level.line_bytes for level in levels if level.name == DATA_LEVEL]
    return [
        number
        for number, level in enumerate(levels)
        if (level.is_unified or level.name == DATA_LEVEL) and level.line_bytes in line_bytes
    ]


def steps(code: Code, levels: Sequence[Level], level: int) -> list[Step]:
    """The smallest size that removes 90% of the misses, after the smallest that removes half if that is much smaller.

    There are none if the curve doesn't explain the misses, as when code crowds the data out of a unified level.
    """
    sizes, cache_bytes = code.process.curve_bytes, levels[level].cache_bytes
    misses = code.function_misses[READ:, level, CAPACITY].sum()
    if level not in on_curve(levels) or not misses or not len(sizes) or not sizes[0] <= cache_bytes < sizes[-1]:
        return []
    curve = code.process.curves[code.function]
    first_larger = np.searchsorted(sizes, cache_bytes, "right")
    not_cold = curve - curve[-1]
    if not_cold[first_larger - 1] < misses / 2:
        return []
    removed = np.floor(100 - 100 * not_cold[first_larger:] / misses)
    found = (np.argmax(removed >= goal) for goal in (50, 90))
    half, most = (Step(int(sizes[first_larger + at]), int(removed[at])) for at in found)
    return [half, most] if 2 * half.cache_bytes <= most.cache_bytes else [most]
