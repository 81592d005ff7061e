"""Build libperfcast_gemm.so from a stored decision.

A decision may come from a colleague, so nothing in it reaches the C source but as a number or escaped bytes.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from perfcast import __version__
from perfcast.gemm.libraries import LIBRARIES, library_path
from perfcast.gemm.protocol import Library
from perfcast.layout import KERNELS
from perfcast.output.files import copy_file, whole_file
from perfcast.toolchain.compiler import compile_c

_KERNELS = KERNELS / "gemm"
_SOURCES = KERNELS / "library"
_SHARED = ("algorithm.c", "blas.c", "carma.c", "plain.c", "pool.c")
_INPUTS = 9
_PKG_CONFIG = """libdir=${{pcfiledir}}

Name: perfcast_gemm
Description: dgemm and sgemm that pick the fastest algorithm for each shape
Version: {version}
Cflags: -I"${{libdir}}"
Libs: -L"${{libdir}}" -Wl,-rpath,"${{libdir}}" -lperfcast_gemm
"""


def _string(text: object) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in str(text).encode()) + '"'


def _flatten(tree: Any, names: list[str], nodes: list[str]) -> int:
    """Append a tree's nodes, each followed by its low subtree. Returns where it starts."""
    start = len(nodes)
    if isinstance(tree, str):
        nodes.append(f"{{0, LEAF, {names.index(tree)}}}")
        return start
    place, threshold, low, high = tree
    nodes.append("")
    _flatten(low, names, nodes)
    nodes[start] = f"{{{float(threshold).hex()}, {range(_INPUTS).index(place)}, {_flatten(high, names, nodes)}}}"
    return start


def _candidate(name: str, library: Library, threads: int, depth: int) -> str:
    return f"{{{_string(name)}, {LIBRARIES.index(library)}, {int(threads)}, {int(depth)}}}"


def _source(decision: dict[str, Any], paths: dict[str, Path | None]) -> str:
    algorithms = {name: algorithm for part in decision.values() for name, algorithm in part["algorithms"].items()}
    nodes: list[str] = []
    # A precision that wasn't measured has no trees.
    roots = [
        [
            _flatten(decision[precision][tree], list(algorithms), nodes) if precision in decision else -1
            for tree in ("tree", "serial_tree")
        ]
        for precision in ("float64", "float32")
    ]
    machine = next(iter(decision.values()))["machine"]
    tables = {
        "struct node NODES[]": nodes,
        "int ROOTS[2][2]": [f"{{{parallel}, {serial}}}" for parallel, serial in roots],
        "struct candidate CANDIDATES[]": [_candidate(name, **algorithms[name]) for name in algorithms] + ["{0}"],
        "struct pair BACKENDS[BACKEND_COUNT]": [
            f"{{{_string(name)}, {_string(paths[name] or '')}}}" for name in LIBRARIES
        ],
        "struct pair CPU_FIELDS[]": [
            f"{{{_string(key)}, {_string(value)}}}" for key, value in machine["cpu_fields"].items()
        ]
        + ["{0}"],
        "char CPU_NAME[]": [_string(machine["cpu"])],
    }
    return '#include "decision.h"\n' + "".join(
        f"const {name} = {{{', '.join(rows)}}};\n" for name, rows in tables.items()
    )


def build_library(decision: Path, library: Path, header: Path, pkg_config: Path) -> None:
    with TemporaryDirectory() as scratch, whole_file(library) as staged:
        generated = Path(scratch, "decision.c")
        generated.write_text(
            _source(json.loads(decision.read_text()), {name: library_path(name) for name in LIBRARIES})
        )
        arguments = [
            *("-O3", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-plt", f"-I{_KERNELS}", f"-I{_SOURCES}"),
            *(generated, *sorted(_SOURCES.glob("*.c")), *(_KERNELS / name for name in _SHARED)),
            # Its threads outlive any dlclose.
            *("-pthread", "-ldl", "-Wl,-z,nodelete", "-Wl,-soname,libperfcast_gemm.so"),
        ]
        compile_c([*map(str, arguments)], staged)
    copy_file(_SOURCES / "perfcast_gemm.h", header)
    with whole_file(pkg_config) as staged:
        staged.write_text(_PKG_CONFIG.format(version=__version__))
