"""The large products of the LAPACK in NumPy's and SciPy's wheels reach the library, and its answers stay right."""

import platform

import pandas as pd
import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernels that it names are x86's")
# The products of the check are einsum's own loops, so only LAPACK's are logged.
FACTORISE = """
import sys, numpy as np, scipy.linalg
linalg, dtype = {"numpy": np.linalg, "scipy": scipy.linalg}[sys.argv[1]], sys.argv[2]
a = np.random.default_rng(0).uniform(-1, 1, (400, 400)).astype(dtype)
(q, r), (left, values, right) = linalg.qr(a), linalg.svd(a)
for first, second in ((q, r), (left * values, right)):
    assert np.abs(np.einsum("ik,kj->ij", first, second) - a).max() < 400 * np.finfo(dtype).eps
"""


@pytest.mark.parametrize("kernels", ["", "Nehalem"])
@pytest.mark.parametrize(("wheel", "precision"), [("numpy", "float64"), ("scipy", "float64"), ("scipy", "float32")])
def test_factorisations_reach_it_and_are_right(python, tmp_path, wheel, precision, kernels):
    log, env = tmp_path / "calls.csv", {"OPENBLAS_CORETYPE": kernels} if kernels else {}
    python(FACTORISE, wheel, precision, PERFCAST_GEMM_LOG=str(log), PERFCAST_GEMM_ALGORITHM="tiled-t2", **env)
    calls = pd.read_csv(log)
    assert set(calls.precision) == {precision}
    assert len(calls.groupby(["transpose_a", "transpose_b"])) >= 3
    work = calls.m * calls.k * calls.n
    assert work.max() > 1e6
    assert (work.min() > 1e6) == (wheel == "scipy")  # NumPy's calls the exported name, so its small products come too


def test_a_product_that_it_declines_has_openblass_own_bits(python, build):
    script = """
import hashlib, itertools, numpy as np
from scipy.linalg import blas
rng, digest = np.random.default_rng(0), hashlib.sha1()
for gemm, size, flips, beta in itertools.product((blas.dgemm, blas.sgemm), (30, 420), range(4), (0, 2)):
    a, b, c = rng.normal(size=(3, size, size))
    digest.update(gemm(1.5, a, b, beta, c, flips % 2, flips // 2).tobytes() + (a @ b).tobytes())
print(digest.hexdigest())
"""
    assert python(script, library=build(tree="fallback")).stdout == python(script, library="").stdout
