"""GEMM algorithms in words, for a reader who doesn't know their codes."""

from collections.abc import Mapping

from perfcast.gemm.libraries import TILED, Algorithm
from perfcast.report.gemm.kernels import LIBRARY_NAMES

_THREADS = {1: "one thread", 2: "two threads", 4: "four threads"}


def in_words(algorithms: Mapping[str, Algorithm]) -> dict[str, str]:
    """By code. CARMA's depth is given only where a shallower one would have the same name."""
    names = {}
    for code, (library, count, depth) in algorithms.items():
        kernel = "perfcast's kernel" if library == TILED else LIBRARY_NAMES[library]
        threads = _THREADS.get(count, f"{count} threads")
        names[code] = f"CARMA on {threads} over {kernel}" if depth else f"{kernel} on {threads}"
        if any(other[:2] == (library, count) and 0 < other.depth < depth for other in algorithms.values()):
            names[code] = f"{depth}-level {names[code]}"
    return names
