"""Functions' names as their authors wrote them.

Valgrind demangles C++ and Rust, and drops Rust's hashes. It leaves Fortran's mangling, symbol versions, ABI tags and
the suffixes of the copies that a compiler makes of a function. Those copies count as the function itself.
"""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from perfcast.sites.counts import ProcessCounts, RunCounts, Site

_UNKNOWN_CODE = "[unknown code]"
_FORTRAN_MAIN = "(main program)"  # `main` is another function, which calls it
_FORTRAN_FILE = re.compile(r"\.(?:f|for|ftn|fpp|f77|f90|f95|f03|f08|f18)\Z", re.IGNORECASE)
_VERSION = re.compile(r"(?<=[^@\s])@@?[A-Za-z_][\w.]*\Z")
_TAG = re.compile(r" \[clone \.[\w.]+\]|\[abi:\w+\]")
# Only known suffixes go, since other languages, such as Go, have dots within names.
_COPY = re.compile(
    r"(?:\.(?:constprop|isra|part|cold|lto_priv|localalias|_omp_fn|llvm|__uniq|specialized)(?:\.\d+)*)+\Z"
)
_NESTED = re.compile(r"(\w+)\.\d+")
_IN_MODULE = re.compile(r"__([a-z][a-z0-9_.]*)_MOD_(\w+)")  # a submodule is written module.submodule


def is_region(object_name: str) -> bool:
    """Whether it stands for generated code, which has no file."""
    return object_name.startswith("[code at ")


def unnamed_code(object_name: str) -> str:
    """What stands for the function of code that has no symbol."""
    if not object_name:
        return _UNKNOWN_CODE
    return object_name if is_region(object_name) else f"[code in {object_name.rpartition('/')[2]}]"


def readable(symbol: str, is_fortran: bool) -> str:
    """`is_fortran` says that the function has Fortran source, without which a final _ may be part of its name."""
    name = _VERSION.sub("", symbol) if "@" in symbol else symbol
    if "[" in name:
        name = _TAG.sub("", name)
    if "." in name:
        name = _COPY.sub("", name)
        name = nested[1] if (nested := _NESTED.fullmatch(name)) else name
    if name == "MAIN__":
        return _FORTRAN_MAIN
    if in_module := _IN_MODULE.fullmatch(name):
        return f"{in_module[1].replace('.', '::')}::{in_module[2]}"
    return (name.removesuffix("_") if is_fortran else name) or symbol


def _merged[Key: Hashable](keys: Sequence[Key], *counts: np.ndarray) -> tuple[list[Key], list[np.ndarray]]:
    """The distinct keys, and each array with the rows of equal keys added up."""
    first: dict[Key, int] = {}
    first_rows = np.array([first.setdefault(key, row) for row, key in enumerate(keys)], np.intp)
    if len(first) == len(keys):
        return [*first], [*counts]
    is_first = first_rows == np.arange(len(keys))
    repeats = np.flatnonzero(~is_first)
    targets = (np.cumsum(is_first) - 1)[first_rows[repeats]]
    sums = [array[is_first] for array in counts]
    for total, array in zip(sums, counts, strict=True):
        np.add.at(total, targets, array[repeats])
    return [*first], sums


def _renamed(counts: ProcessCounts) -> ProcessCounts:
    fortran_files = {file for file in {site.file for site in counts.sites} if _FORTRAN_FILE.search(file)}
    fortran = {site[:2] for site in counts.sites if site.file in fortran_files}
    names = {key: readable(key[1], key in fortran) or unnamed_code(key[0]) for key in counts.functions}
    changed = {old for (_, old), new in names.items() if new != old}
    sites = [
        Site(site.object, names[site.object, site.function], site.file, site.line) if site.function in changed else site
        for site in counts.sites
    ]
    sites, (accesses, misses) = _merged(sites, counts.accesses, counts.misses)
    functions = [(key[0], names[key]) for key in counts.functions]
    functions, (timeline, curves) = _merged(functions, counts.timeline, counts.curves)
    return replace(
        counts, sites=sites, accesses=accesses, misses=misses, functions=functions, timeline=timeline, curves=curves
    )


def with_readable_names(counts: RunCounts) -> RunCounts:
    """Sites and functions whose names become equal are merged, so every total stays as it was."""
    if "format" in counts.facts:  # a saved trace has addresses or nothing, and its accesses are not code in an object
        return counts
    return replace(counts, processes=[*map(_renamed, counts.processes)])
