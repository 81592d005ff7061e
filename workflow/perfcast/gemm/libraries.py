"""The BLAS libraries that this installation has, and the algorithms built on them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple, get_args

from perfcast.errors import PerfcastError
from perfcast.gemm.protocol import Library
from perfcast.toolchain.programs import INSTALLED

LIBRARIES: tuple[Library, ...] = get_args(Library)
TILED = "tiled"  # perfcast's own kernel, which stands in the portfolio like one more library
# libperfcast_gemm.so may leave a call to the program's own BLAS, its fallback, if that is one of these and is faster.
FALLBACK, FALLBACKS = "fallback", ("mkl", "openblas")
_WHEELS = {"mkl": ("mkl", "libmkl_rt.so"), "openblas": ("scipy-openblas32", "libscipy_openblas")}

# These are the only inherited variables that a library sees while it is timed.
_KERNEL_VARIABLES = {
    "mkl": ("MKL_ENABLE_INSTRUCTIONS", "MKL_CBWR"),
    "openblas": ("OPENBLAS_CORETYPE",),
    "blis": ("BLIS_ARCH_TYPE",),
}


class Algorithm(NamedTuple):
    library: str
    threads: int
    depth: int  # levels of CARMA's recursion, or 0 for the library alone


def is_usable(algorithm: Algorithm) -> bool:
    """Whether libperfcast_gemm.so can run it in someone else's process.

    MKL makes its symbols global, BLIS brings an OpenMP runtime, and OpenBLAS's own threads would be a second pool.
    """
    is_on_our_threads = algorithm.threads == 1 or algorithm.depth > 0
    return algorithm.library == TILED or (algorithm.library == "openblas" and is_on_our_threads)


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


def kernel_variables(library: str) -> dict[str, str]:
    """The variables in this environment that tell the library which kernels to run."""
    return {name: value for name in _KERNEL_VARIABLES[library] if (value := os.environ.get(name))}


def forced_kernels(libraries: Iterable[str]) -> dict[str, str]:
    """For each library that is told which kernels to run, the variables that tell it."""
    return {
        library: " ".join(f"{name}={value}" for name, value in variables.items())
        for library in libraries
        if (variables := kernel_variables(library))
    }


def present(libraries: Sequence[str]) -> list[str]:
    if installed := [name for name in libraries if library_path(name)]:
        return installed
    raise PerfcastError(f"none of {', '.join(libraries)} is installed: run ./run or `perfcast setup`")


def _full_depth(threads: int) -> int:
    """The fewest levels of recursion that give every thread a leaf, and at least one."""
    return max((threads - 1).bit_length(), 1)


def most_threads(algorithms: Iterable[Algorithm]) -> dict[str, int]:
    """The count that "all threads" meant for each library. They differ where one can't use the whole machine."""
    most: dict[str, int] = {}
    for library, threads, _ in algorithms:
        most[library] = max(threads, most.get(library, 0))
    return most


def role(algorithm: Algorithm, all_threads: int) -> Algorithm:
    """The same for machines of any size: on all threads, the count is 0 and depth is counted from the usual one."""
    if algorithm.threads < all_threads or (all_threads == 1 and not algorithm.depth):
        return algorithm
    return Algorithm(algorithm.library, 0, algorithm.depth and algorithm.depth - _full_depth(all_threads) + 1)


def roles(algorithms: Mapping[str, Algorithm]) -> dict[str, Algorithm]:
    all_threads = most_threads(algorithms.values())
    return {name: role(algorithm, all_threads[algorithm.library]) for name, algorithm in algorithms.items()}


def paper_library() -> str:
    """MKL, or OpenBLAS where there is no MKL."""
    return present(("mkl", "openblas"))[0]


def paper_pair(all_threads: Mapping[str, int]) -> dict[str, Algorithm]:
    """The one library on the threads that it can run, and CARMA over it on as many."""
    ((library, threads),) = all_threads.items()
    return {library: Algorithm(library, threads, 0), "carma": Algorithm(library, threads, _full_depth(threads))}


def portfolio(all_threads: Mapping[str, int]) -> dict[str, Algorithm]:
    """Each library on 1, 4, 16... and all the threads it can run, CARMA over it on the same, and a level deeper.

    The tiled kernel shares its work as CARMA would, so CARMA over it is left out.
    """
    algorithms: dict[str, Algorithm] = {}
    for library, threads in all_threads.items():
        counts = sorted({threads, *(4**power for power in range(threads.bit_length()) if 4**power < threads)})
        algorithms |= {f"{library}-t{count}": Algorithm(library, count, 0) for count in counts}
        if library == TILED:
            continue
        for count, depth in [
            *((count, _full_depth(count)) for count in counts[1:]),
            (threads, _full_depth(threads) + 1),
        ]:
            algorithms[f"carma-{library}-t{count}-d{depth}"] = Algorithm(library, count, depth)
    return algorithms
