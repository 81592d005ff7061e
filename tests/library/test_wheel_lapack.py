"""The large products of the LAPACK in SciPy's wheel reach the library, and its answers stay right."""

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
@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_scipys_factorisations_reach_it_and_are_right(python, tmp_path, precision, kernels):
    log, env = tmp_path / "calls.csv", {"OPENBLAS_CORETYPE": kernels} if kernels else {}
    python(FACTORISE, "scipy", precision, PERFCAST_GEMM_LOG=str(log), PERFCAST_GEMM_ALGORITHM="tiled-t2", **env)
    calls = pd.read_csv(log)
    assert set(calls.precision) == {precision}
    assert len(calls.groupby(["transpose_a", "transpose_b"])) >= 3
    assert (calls.m * calls.k * calls.n).min() > 1e6


def test_an_openblas_that_hides_its_table_is_left_alone(python):
    """The pinned NumPy's is one."""
    script = FACTORISE + "print(hash((q.tobytes(), left.tobytes())))"
    ours, plain = (python(script, "numpy", "float64", PYTHONHASHSEED="0", **more) for more in ({}, {"library": ""}))
    assert ours.stdout == plain.stdout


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
