"""Build libperfcast_gemm.so from a stored decision.

A decision may come from a colleague, so nothing in it reaches the C source but as a number or escaped bytes.
"""

import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from perfcast import __version__
from perfcast.gemm.libraries import FALLBACK, FALLBACKS, TILED, Algorithm, is_usable, library_path
from perfcast.gemm.tiled_build import tiled_objects
from perfcast.layout import KERNELS
from perfcast.output.c_strings import c_string
from perfcast.output.files import copy_file, whole_file
from perfcast.toolchain.compiler import compile_c

_KERNELS = KERNELS / "gemm"
_SOURCES = KERNELS / "library"
_SHARED = ("carma.c", "plain.c", "pool.c", "scratch.c", "tiled.c")
_INPUTS = 9
_PKG_CONFIG = """libdir=${{pcfiledir}}

Name: perfcast_gemm
Description: dgemm and sgemm that pick the fastest algorithm for each shape
Version: {version}
Cflags: -I"${{libdir}}"
Libs: -L"${{libdir}}" -Wl,-rpath,"${{libdir}}" -lperfcast_gemm
"""


def _flatten(tree: Any, leaf: Callable[[str], int], nodes: list[str]) -> int:
    """Append a tree's nodes, each followed by its low subtree. Returns where it starts."""
    start = len(nodes)
    if isinstance(tree, str):
        nodes.append(f"{{0, LEAF, {leaf(tree)}}}")
        return start
    place, threshold, low, high = tree
    nodes.append("")
    _flatten(low, leaf, nodes)
    nodes[start] = f"{{{float(threshold).hex()}, {range(_INPUTS).index(place)}, {_flatten(high, leaf, nodes)}}}"
    return start


def _candidate(name: str, algorithm: Algorithm) -> str:
    runner = (
        "TILED_KERNEL" if algorithm.library == TILED else "PRIVATE_OPENBLAS" if is_usable(algorithm) else "UNUSABLE"
    )
    return f"{{{c_string(name)}, {runner}, {int(algorithm.threads)}, {int(algorithm.depth)}}}"


def _source(decision: dict[str, Any]) -> str:
    algorithms = {name: Algorithm(**each) for part in decision.values() for name, each in part["algorithms"].items()}
    leaf = [*algorithms, FALLBACK].index
    nodes: list[str] = []

    def roots(precision: str) -> str:
        """In the order of decision.h's kinds of BLAS. A precision that wasn't measured has no trees."""
        if precision not in decision:
            return "{-1, -1, -1}"
        usual, beside = _flatten(decision[precision]["tree"], leaf, nodes), decision[precision].get("beside", {})
        others = [_flatten(beside[blas], leaf, nodes) if blas in beside else usual for blas in FALLBACKS]
        return f"{{{', '.join(map(str, [usual, *others]))}}}"

    first = next(iter(decision.values()))
    candidates = [_candidate(name, algorithm) for name, algorithm in algorithms.items()]
    fields = [f"{{{c_string(key)}, {c_string(value)}}}" for key, value in first["machine"]["cpu_fields"].items()]
    tables = {
        "int ROOTS[2][BLAS_KINDS]": [roots("float64"), roots("float32")],
        "struct node NODES[]": nodes,
        "struct candidate CANDIDATES[]": [*candidates, f"{{{c_string(FALLBACK)}, FALLBACK, 0, 0}}", "{0}"],
        "struct pair CPU_FIELDS[]": [*fields, "{0}"],
        "char CPU_NAME[]": [c_string(first["machine"]["cpu"])],
        "char OPENBLAS_PATH[]": [c_string(str(library_path("openblas") or ""))],
        "char OPENBLAS_CONFIGURATION[]": [c_string(first.get("openblas", ""))],
        "char TILED_INSTRUCTIONS[]": [c_string(first.get("tiled", ""))],
    }
    return '#include "decision.h"\n' + "".join(
        f"const {name} = {{{', '.join(rows)}}};\n" for name, rows in tables.items()
    )


def build_library(decision: Path, library: Path, header: Path, pkg_config: Path) -> None:
    with TemporaryDirectory() as scratch, whole_file(library) as staged:
        generated = Path(scratch, "decision.c")
        generated.write_text(_source(json.loads(decision.read_text())))
        arguments = [
            *("-O3", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-plt", f"-I{_KERNELS}", f"-I{_SOURCES}"),
            *(generated, *sorted(_SOURCES.glob("*.c")), *(_KERNELS / name for name in _SHARED), *tiled_objects()),
            # Its threads outlive any dlclose.
            *("-pthread", "-ldl", "-lm", "-Wl,-z,nodelete", "-Wl,-soname,libperfcast_gemm.so"),
        ]
        compile_c([*map(str, arguments)], staged)
    copy_file(_SOURCES / "perfcast_gemm.h", header)
    with whole_file(pkg_config) as staged:
        staged.write_text(_PKG_CONFIG.format(version=__version__))
