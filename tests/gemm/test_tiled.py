"""The tiled kernel against NumPy, on every instruction set that this CPU has."""

import ctypes
import itertools
import random
from functools import partial

import numpy as np
import pytest

from gemm.c_kernels import LOWER, UPPER, WHOLE, CAlgorithm, Operands, load_kernels
from perfcast.gemm.tiled_build import INSTRUCTION_SETS

BLOCK_BYTES = 128 << 10, 1 << 20  # the least and the most of A that it keeps packed


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    return load_kernels(tmp_path_factory.mktemp("kernels"))


def cases(dtype, rng, count):
    """Every size of tile, then shapes that span several blocks, each as a whole C or a triangle of one."""
    edges = [(m, rng.randint(1, 20), n) for m, n in itertools.product(range(1, 70, 3), (1, 2, 3, 4, 5, 6, 7, 8, 11))]
    drawn = [[int(2 ** rng.uniform(0, 9)) for _ in range(3)] for _ in range(count)]
    for m, k, n in [*edges, *drawn, (20, 9000, 20), (700, 800, 30), (30, 800, 300), (2000, 30, 9), (250, 600, 250)]:
        yield Operands((m, k, n), dtype, rng)
        if rng.random() < 0.4 or m == n:
            yield Operands((n, k, n), dtype, rng, rng.choice([LOWER, UPPER]))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_each_instruction_set_is_right_and_those_that_fuse_agree(kernels, dtype):
    names = list(INSTRUCTION_SETS)
    runnable = names[: names.index(kernels.tiled_instructions().decode()) + 1]
    for operands in cases(dtype, random.Random(0), 150):
        bits = {}
        for name, block_bytes in itertools.product(runnable, BLOCK_BYTES):
            kernel = getattr(kernels, f"run_{name}_{dtype.__name__}")
            operands.check(result := operands.result(partial(kernel, ctypes.c_size_t(block_bytes))))
            assert bits.setdefault(name == "baseline", result.tobytes()) == result.tobytes()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("threads", [2, 3, 8])
def test_the_threads_that_run_change_no_bit(kernels, dtype, threads):
    tiled, rng = ctypes.addressof(ctypes.c_char.in_dll(kernels, "TILED")), random.Random(threads)
    large = [Operands((n, k, n), dtype, rng, part) for n, k in ((520, 520), (60, 40000)) for part in (WHOLE, UPPER)]
    for operands in [*cases(dtype, rng, 40), *large * (threads == 2)]:
        algorithms = [ctypes.byref(CAlgorithm(tiled, threads, 0, running)) for running in {1, 2, threads}]
        results = [operands.result(partial(kernels.multiply, algorithm)) for algorithm in algorithms]
        operands.check(results[0])
        assert len({result.tobytes() for result in results}) == 1
