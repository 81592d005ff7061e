"""The BLAS libraries that this installation has, and the algorithms built on them."""

import os
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple, get_args

from perfcast.errors import PerfcastError
from perfcast.gemm.protocol import Library
from perfcast.toolchain.programs import INSTALLED

LIBRARIES: tuple[Library, ...] = get_args(Library)
_WHEELS = {"mkl": ("mkl", "libmkl_rt.so"), "openblas": ("scipy-openblas32", "libscipy_openblas")}

_KERNEL_VARIABLES = {
    "mkl": ("MKL_ENABLE_INSTRUCTIONS", "MKL_CBWR"),
    "openblas": ("OPENBLAS_CORETYPE",),
    "blis": ("BLIS_ARCH_TYPE",),
}


class Algorithm(NamedTuple):
    library: str
    threads: int
    depth: int  # levels of CARMA's recursion, or 0 for the library alone


@cache
def library_path(name: str) -> Path | None:
    if name not in _WHEELS:
        return min(INSTALLED.glob(f"lib/lib{name}.so*"), default=None)
    wheel, prefix = _WHEELS[name]
    try:
        files = metadata.files(wheel) or []
    except metadata.PackageNotFoundError:
        return None
    return next((Path(file.locate()).resolve() for file in files if file.name.startswith(prefix)), None)


def installed_version(name: str) -> str | None:
    """Found without loading the library."""
    if (path := library_path(name)) is None:
        return None
    return metadata.version(_WHEELS[name][0]) if name in _WHEELS else path.resolve().name


def forced_kernels(libraries: Iterable[str]) -> dict[str, str]:
    """For each library that is told which kernels to run, the variables that tell it."""
    settings = {
        library: [f"{name}={os.environ[name]}" for name in _KERNEL_VARIABLES[library] if os.environ.get(name)]
        for library in libraries
    }
    return {library: " ".join(assignments) for library, assignments in settings.items() if assignments}


def _present(libraries: Iterable[str]) -> list[str]:
    if present := [name for name in libraries if library_path(name)]:
        return present
    raise PerfcastError(f"none of {', '.join(libraries)} is installed: run ./run or `perfcast setup`")


def _full_depth(threads: int) -> int:
    """The fewest levels of recursion that give every thread a leaf, and at least one."""
    return max((threads - 1).bit_length(), 1)


def role(algorithm: Algorithm, all_threads: int) -> Algorithm:
    """The same for machines of any size: on all threads, the count is 0 and depth is counted from the usual one."""
    if algorithm.threads < all_threads or (all_threads == 1 and not algorithm.depth):
        return algorithm
    return Algorithm(algorithm.library, 0, algorithm.depth and algorithm.depth - _full_depth(all_threads) + 1)


def paper_pair(threads: int) -> dict[str, Algorithm]:
    """MKL, or OpenBLAS where there is no MKL, and CARMA over the same library."""
    library = _present(("mkl", "openblas"))[0]
    return {library: Algorithm(library, threads, 0), "carma": Algorithm(library, threads, _full_depth(threads))}


def portfolio(libraries: Iterable[str], threads: int) -> dict[str, Algorithm]:
    """Each library on 1, 4, 16... and all threads, CARMA over it on the same, and on all a level deeper."""
    counts = sorted({threads, *(4**power for power in range(threads.bit_length()) if 4**power < threads)})
    algorithms: dict[str, Algorithm] = {}
    for library in _present(libraries):
        algorithms |= {f"{library}-t{count}": Algorithm(library, count, 0) for count in counts}
        for count, depth in [
            *((count, _full_depth(count)) for count in counts[1:]),
            (threads, _full_depth(threads) + 1),
        ]:
            algorithms[f"carma-{library}-t{count}-d{depth}"] = Algorithm(library, count, depth)
    return algorithms
