"""The BLAS libraries that this installation has, and the algorithms built on them."""

from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from perfcast.errors import PerfcastError

_WHEELS = {"mkl": ("mkl", "libmkl_rt.so"), "openblas": ("scipy-openblas32", "libscipy_openblas")}


class Algorithm(NamedTuple):
    library: str
    threads: int
    depth: int  # levels of CARMA's recursion, or 0 for the library alone


def library_path(name: str) -> Path | None:
    wheel, prefix = _WHEELS[name]
    try:
        files = metadata.files(wheel) or []
    except metadata.PackageNotFoundError:
        return None
    return next((Path(file.locate()).resolve() for file in files if file.name.startswith(prefix)), None)


def full_depth(threads: int) -> int:
    """The fewest levels of recursion that give every thread a leaf, and at least one."""
    return max((threads - 1).bit_length(), 1)


def paper_pair(threads: int) -> dict[str, Algorithm]:
    """MKL, or OpenBLAS where there is no MKL, and CARMA over the same library."""
    library = next((name for name in _WHEELS if library_path(name)), None)
    if library is None:
        raise PerfcastError("neither MKL nor OpenBLAS is installed: run ./run, or reinstall perfcast")
    return {library: Algorithm(library, threads, 0), "carma": Algorithm(library, threads, full_depth(threads))}
