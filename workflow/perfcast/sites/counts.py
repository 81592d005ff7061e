"""What a run through a cache hierarchy counts, before it is stored."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from perfcast.cache.levels import Level

NO_ADDRESS = "[no instruction address]"  # the function of accesses whose instruction a saved trace doesn't give


class Site(NamedTuple):
    """Names are as Valgrind gives them: C++ and Rust are demangled, Fortran is not, and what is unknown is "" or 0.

    `object` is the path of a program or library, or for generated code its region, such as "[code at 0x1c000000]".
    In a saved trace it is the trace's name, and `function` is an instruction's address, such as "0x401200".
    """

    object: str
    function: str
    file: str
    line: int


@dataclass
class ProcessCounts:
    """One process image, which has caches of its own."""

    process: int
    program: str
    instructions: int
    data_accesses: int
    sites: list[Site]  # distinct; some may have no access
    accesses: np.ndarray  # [site, kind, level], by KINDS and the order of the levels
    misses: np.ndarray  # [site, kind, level, cause], by CAUSES
    functions: list[tuple[str, str]]  # each distinct object and function among the sites
    # Misses as [function, period, level]. There are at most 128 periods, and the last may be partial.
    timeline: np.ndarray
    period: int  # instructions in a period, or accesses if the trace has no instruction fetch
    # The function's data accesses that miss as [function, size], in a fully associative cache with D1's lines which
    # all the process's data passes through. There are 8 sizes to a doubling, from D1's size or just below it to the
    # first that has only cold misses. Without D1 there are no sizes.
    curves: np.ndarray
    curve_bytes: np.ndarray


@dataclass
class RunCounts:
    levels: tuple[Level, ...]
    processes: list[ProcessCounts]
    # `stopped` (None, "time_limit" or "partial_trace") and `seconds`; then `tracer`, `valgrind` and `machine` for a
    # program, or `format` for a saved trace.
    facts: dict[str, Any]
