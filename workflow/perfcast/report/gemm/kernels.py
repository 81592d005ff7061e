"""Which kernels a BLAS library ran, as they can halve its speed and so double a ratio to it."""

import re
from collections.abc import Collection, Mapping
from typing import Any

LIBRARY_NAMES = {"mkl": "MKL", "openblas": "OpenBLAS", "blis": "BLIS"}


def forced(facts: Mapping[str, Any], libraries: Collection[str] = LIBRARY_NAMES) -> str:
    """Words for any sentence with a ratio to these libraries, such as " with OpenBLAS's kernels forced by ..."."""
    set_up = facts["set_up"]
    if "forced_kernels" in set_up:
        parts = [
            f"{LIBRARY_NAMES[name]}'s kernels forced by {variables}"
            for name, variables in set_up["forced_kernels"].items()
            if name in libraries
        ]
    else:  # format version 1 has the name of OpenBLAS's kernels, but not how they were chosen
        version = set_up.get("libraries", {}).get("openblas", "") if "openblas" in libraries else ""
        parts = [f"OpenBLAS on its {name} kernels" for name in re.findall(r"(\w+) MAX_THREADS", version)]
    return f" with {' and '.join(parts)}" if parts else ""


def setting(facts: Mapping[str, Any], precision: str, libraries: Collection[str] = LIBRARY_NAMES) -> str:
    """The start of a sentence that gives a ratio."""
    return f"In {precision} on {facts['machine']['cpu']}{forced(facts, libraries)}, "
