"""Compile the tiled kernel once for each precision and instruction set. kernels/gemm/tiled.c picks one as it runs."""

import platform
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from perfcast.layout import KERNELS
from perfcast.system import machine
from perfcast.toolchain.compiler import cached_build, compile_c

SOURCES = KERNELS / "gemm"
# The last flag overrides a user's -march, which would otherwise give every variant the same vectors.
_X86_FLAGS = {"baseline": ["-mno-avx"], "avx2": ["-mavx2", "-mfma", "-mno-avx512f"], "avx512": ["-mfma", "-mavx512f"]}
INSTRUCTION_SETS = _X86_FLAGS if platform.machine() == "x86_64" else {"baseline": []}
# The kernel says which operations are fused, so that an element's bits don't depend on the loop that computes it.
_FLAGS = ["-c", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off"]


def _build(folder: Path) -> None:
    def compile_variant(instructions: str, element_bytes: int) -> None:
        name = f"{instructions}_float{8 * element_bytes}"
        defined = [f"-DKERNEL={name}", f"-DELEMENT_BYTES={element_bytes}"]
        compile_c(
            [*_FLAGS, *INSTRUCTION_SETS[instructions], *defined, SOURCES / "tiled/blocks.c"], folder / f"{name}.o"
        )

    with ThreadPoolExecutor(machine.usable_cpus()) as threads:
        for compiling in [threads.submit(compile_variant, name, size) for name in INSTRUCTION_SETS for size in (8, 4)]:
            compiling.result()


def tiled_objects() -> list[Path]:
    return sorted(cached_build(SOURCES, _build).glob("*.o"))
