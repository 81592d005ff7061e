"""How hot loops are compiled, and kept between runs."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import binding
from numba import config, njit
from numba.core.caching import FunctionCache

from perfcast.layout import PACKAGE, build_folder

# The kernels allocate nothing, so they need no reference counts, whose atomics would dominate their loops.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
inline = njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
# Part of a kernel that may add in any order, which lets its sums vectorise. It must never meet a NaN. Were it not
# inlined, a process that compiled it and one that loaded it would run different copies, which round differently.
float_inline = njit(
    forceinline=True, no_cpython_wrapper=True, fastmath={"reassoc", "contract", "nnan", "nsz"}, **_OPTIONS
)
# numba keeps `int(x)` unsigned if x is, and makes a float of a signed and an unsigned number.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]


@cache
def _cache_folder(package: str) -> str:
    """Named after every file that the package's kernels may call into, as numba notices edits to their own only.

    It is named after the CPU too, so that unlike nodes which share a home folder never race for one index.
    """
    digest = hashlib.sha256(f"{binding.get_host_cpu_features().flatten()} {config.BOUNDSCHECK}".encode())
    for path in sorted({Path(__file__), *PACKAGE.glob("cache/*.py"), *(PACKAGE / package).rglob("*.py")}):
        digest.update(path.read_bytes())
    return str(build_folder() / f"numba-{digest.hexdigest()[:16]}")


class _QuickCache(FunctionCache):
    """numba imports its whole compiler before it loads a kernel, which takes 0.2 s and which these don't need."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that may run on any thread, and keep it for later processes."""
    users, config.CACHE_DIR = config.CACHE_DIR, _cache_folder(function.__module__.split(".")[1])
    try:
        compiled = njit(function, nogil=True, **_OPTIONS)
        compiled._cache = _QuickCache(function)
        return compiled
    finally:
        config.CACHE_DIR = users
