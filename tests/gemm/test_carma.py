"""CARMA against NumPy, through the same C sources that the benchmark times."""

import ctypes
import itertools
import random
from functools import partial

import numpy as np
import pytest

from gemm.c_kernels import CAlgorithm, Operands, Product, load_kernels
from perfcast.errors import PerfcastError
from perfcast.gemm import bench
from perfcast.gemm.libraries import Algorithm, library_path
from perfcast.toolchain.compiler import compile_c


@pytest.fixture(scope="module", params=["roomy", "short of memory"])
def kernels(request, tmp_path_factory):
    """With little memory for buffers, splits of k are DFS steps."""
    return load_kernels(tmp_path_factory.mktemp("kernels"), *["-DMAX_BUFFER_BYTES=100"] * (request.param != "roomy"))


@pytest.fixture(params=["mkl", "openblas", "blis"])
def blas(request, kernels):
    if library_path(request.param) is None:
        pytest.skip(f"this machine has no {request.param}")
    return kernels.blas_open(request.param.encode(), bytes(library_path(request.param)))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("threads", "depth"), [(1, 3), (2, 1), (2, 4), (3, 2), (5, 3), (8, 3)])
def test_matches_numpy(kernels, blas, dtype, threads, depth):
    rng = random.Random(threads * depth)
    degenerate = itertools.product([1, 2, 3, 37], repeat=3)
    drawn = [[int(2 ** rng.uniform(0, 7.5)) for _ in range(3)] for _ in range(25)]
    for shape in [*degenerate, *drawn, (5, 2001, 7)]:
        algorithm = CAlgorithm(blas, threads, depth, rng.choice([threads, threads, rng.randint(1, threads)]))
        operands = Operands(shape, dtype, rng)
        operands.check(operands.result(partial(kernels.multiply, ctypes.byref(algorithm))))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 4097, 2), (257, 301, 515)])
def test_the_check_passes_a_right_product_alone(kernels, dtype, shape):
    (m, k, n), rng = shape, np.random.default_rng(0)
    a, b = (np.asfortranarray(rng.uniform(-1, 1, size), dtype) for size in ((m, k), (k, n)))

    def passes(c):
        c = np.asfortranarray(c, dtype)
        product = Product(a.itemsize, 0, 0, m, k, n, 1, 0, a.ctypes.data, b.ctypes.data, c.ctypes.data, m, k, m)
        return kernels.is_product(ctypes.byref(product), (ctypes.c_ushort * 3)(1, 2, 3))

    assert passes(a @ b)
    assert not passes(a[:, :-1] @ b[:-1])
    for error in (0.1, np.nan):
        c = a @ b
        c[-1, -1] += error
        assert not passes(c)


def test_a_wrong_algorithm_is_never_timed(monkeypatch, tmp_path):
    names = "scipy_cblas_dgemm scipy_cblas_sgemm scipy_openblas_set_num_threads".split()  # noqa: SIM905
    source = "".join(f"void {name}(void) {{}}\n" for name in names)
    (tmp_path / "idle.c").write_text(source + 'char *scipy_openblas_get_config(void) { return "MAX_THREADS=2"; }\n')
    compile_c(["-shared", "-fPIC", tmp_path / "idle.c"], tmp_path / "idle.so")
    monkeypatch.setattr(bench, "library_path", lambda _: tmp_path / "idle.so")
    with bench.Bench(["openblas"]) as running:
        running.set_shape(5, 6, 7, "float64")
        with pytest.raises(PerfcastError, match=r"carma computed a wrong product for m, k, n = \(5, 6, 7\)"):
            running.check("carma", Algorithm("openblas", 2, 1))
