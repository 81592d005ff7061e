"""The library computes what the BLAS says, under every name."""

import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from library.decision import ALGORITHMS
from perfcast.errors import PerfcastError
from perfcast.gemm.library import GemmLibrary
from perfcast.toolchain.programs import find

NETLIB = next(Path("/usr/lib").glob("*/blas/xblat3d"), Path("/absent/x")).parent


@pytest.mark.skipif(not NETLIB.exists(), reason="Netlib's testers (Debian's libblas-test) are not installed")
@pytest.mark.parametrize("algorithm", ["", *ALGORITHMS])
@pytest.mark.parametrize(
    ("tester", "settings", "passes"),
    [("xblat3d", "dblat3.in", 2), ("xblat3s", "sblat3.in", 2), ("xdcblat3", "din3", 3), ("xscblat3", "sin3", 3)],
)
def test_netlibs_testers(preloaded, tmp_path, algorithm, tester, settings, passes):
    """Every routine, and error exits too. 65 is the largest size that they take, and CARMA recurses at any size."""
    sizes = "0 1 7 65" if algorithm else "0 1 2 7 33 65"
    text = re.sub(r"(?m)^[\d ]+(?= VALUES OF N$)", f"{sizes} ", (NETLIB / settings).read_text())
    text = re.sub(r"(?m)^\d+(?= +NUMBER OF VALUES OF N$)", str(len(sizes.split())), text)
    routines = re.findall(r"(?m)^(\w+) +T PUT F", text)
    assert len(routines) >= 6
    env = {"PERFCAST_GEMM_ALGORITHM": algorithm, "PERFCAST_GEMM_LOG": "calls.csv", "LD_LIBRARY_PATH": str(NETLIB)}
    report = preloaded(NETLIB / tester, input=text, cwd=tmp_path, **env).stdout
    report += "".join(path.read_text() for path in tmp_path.glob("*.out"))
    for routine in routines:
        assert len(re.findall(rf"{routine} +PASSED THE", report)) == passes, report
    assert not re.search(r"FAIL|FATAL|ILLEGAL|SUSPECT|\*\*\*", report), report
    assert pd.read_csv(tmp_path / "calls.csv").m.max() == 65


def test_exports_its_routines_and_nothing_else(library):
    listed = subprocess.run(["nm", "-D", "--defined-only", library], capture_output=True, text=True, check=True).stdout
    names = {
        f"{pre}{name}{post}"
        for pre in ("", "scipy_")
        for post in ("", "64_")
        for routine in ("dgemm", "sgemm", "dsyrk", "ssyrk")
        for name in (f"cblas_{routine}", f"{routine}_")
    }
    assert set(re.findall(r" T (?!_init|_fini)(\w+)", listed)) == names | {
        "__asan_default_options",
        "dlclose",
        "getenv",
        "perfcast_dgemm",
        "perfcast_sgemm",
        "perfcast_gemm_choice",
        "perfcast_gemm_get_num_threads",
        "perfcast_gemm_set_num_threads",
    }


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_matmul_with_any_strides(library, dtype):
    rng, values, loaded = random.Random(0), np.random.default_rng(0), GemmLibrary(library)

    def matrix(rows, columns):
        step, is_flipped = rng.choice([1, 1, 1, 2, -1]), rng.random() < 0.4
        rows, columns = (columns, rows) if is_flipped else (rows, columns)
        part = values.uniform(-1, 1, (rows, 2 * columns + 3)).astype(dtype)[:, ::step][:, :columns]
        return part.T if is_flipped else part

    drawn = [[int(2 ** rng.uniform(-1, 7)) for _ in range(3)] for _ in range(200)]
    for m, k, n in [*drawn, (9001, 3, 17), (5, 70001, 3), (2, 9, 50001)]:
        a, b = matrix(m, k), matrix(k, n)
        bound = (k + 1) * np.finfo(dtype).eps * (np.abs(a) @ np.abs(b))  # the classical one, for each element
        assert (np.abs(loaded.matmul(a, b) - a.astype(np.longdouble) @ b) <= bound).all(), (m, k, n)
    with pytest.raises(PerfcastError, match="can't multiply"):
        loaded.matmul(np.ones((2, 3)), np.ones((2, 3)))


THROUGH_WHEELS = """
import numpy as np
from scipy.linalg import blas
rng = np.random.default_rng(0)
for size, dtype, gemm in ((31, np.float64, blas.dgemm), (131, np.float32, blas.sgemm)):
    a, b = rng.uniform(-1, 1, (size, 40)).astype(dtype), rng.uniform(-1, 1, (40, 50)).astype(dtype)
    product, nan = np.einsum("ik,kj->ij", a, b), np.full((size, 50), np.nan, dtype, order="F")
    assert np.allclose(a @ b, product, atol=1e-4)
    assert np.allclose(gemm(2, a, b, 0, nan), 2 * product, atol=1e-4)
    assert np.array_equal(gemm(0, a, b, 3, product), 3 * product)
    assert not gemm(0, a, b, 0, nan).any()
"""


@pytest.mark.parametrize("algorithm", ["", *ALGORITHMS])
def test_numpy_and_scipy_reach_it_once_a_call(preloaded, tmp_path, algorithm):
    """A backend that called back into the library would log its calls too, or never return."""
    env = {"PERFCAST_GEMM_LOG": str(tmp_path / "calls.csv"), "PERFCAST_GEMM_ALGORITHM": algorithm}
    assert preloaded(sys.executable, "-c", THROUGH_WHEELS, **env).stderr == ""
    calls = pd.read_csv(tmp_path / "calls.csv")[["precision", "m", "n", "calls"]].to_numpy().tolist()
    assert calls == [["float64", 50, 31, 1], ["float64", 31, 50, 1], ["float32", 50, 131, 1], ["float32", 131, 50, 1]]


def test_linking_from_c_and_fortran(library, tmp_path):
    (tmp_path / "a.c").write_text(
        """#include <perfcast_gemm.h>
        int main(void) {
            double a[] = {1, 2}, b[] = {3, 4}, c[1];
            perfcast_dgemm(PERFCAST_ROW_MAJOR, 111, 111, 1, 1, 2, 1, a, 2, b, 1, 0, c, 1);
            perfcast_dgemm(PERFCAST_ROW_MAJOR, 111, 111, 1, 1, 2, 1, a, 1, b, 1, 0, c, 1);
            return c[0];
        }"""
    )
    (tmp_path / "a.f90").write_text(
        "real :: c(1)\ncall sgemm('t', 'N', 1, 1, 2, 1., [1., 2.], 2, [3., 4.], 2, 0., c, 1)\n"
        "call exit(int(c(1)))\nend\n"
    )
    described = library.with_name("perfcast_gemm.pc").read_text().replace('"${libdir}"', str(library.parent))
    flags = " ".join(re.findall(r"^(?:Cflags|Libs): (.*)", described, re.MULTILINE)).split()
    for compiler, source, complaint in (("cc", "a.c", b"parameter 9 of perfcast_dgemm"), ("gfortran", "a.f90", b"")):
        subprocess.run([find(compiler), source, *flags], cwd=tmp_path, check=True)
        done = subprocess.run([tmp_path / "a.out"], capture_output=True)
        assert done.returncode == 11
        assert complaint in done.stderr


@pytest.mark.parametrize("algorithm", ["", "tiled-t2", "carma-openblas-t2-d2"])
def test_syrk_through_numpy_and_scipy(python, algorithm):
    """Small integers make every order of summation exact."""
    script = """
import itertools, numpy as np
from scipy.linalg import blas
rng = np.random.default_rng(0)
for dtype, syrk in ((np.float64, blas.dsyrk), (np.float32, blas.ssyrk)):
    for n, k in ((3, 5), (37, 2100), (301, 70)):
        a = rng.integers(-3, 4, (n, k))
        product, a = a @ a.T, a.astype(dtype)
        assert np.array_equal(a @ a.T, product)
        for lower, trans, (beta, fill) in itertools.product((0, 1), (0, 1), ((0, np.nan), (3, 1))):
            c = syrk(2, a.T if trans else a, beta, np.full((n, n), fill, dtype, order="F"), trans, lower)
            half = np.tri(n, dtype=bool) if lower else np.tri(n, dtype=bool).T
            assert np.array_equal(c, np.where(half, 2 * product + beta, fill), equal_nan=True)
"""
    assert python(script, PERFCAST_GEMM_ALGORITHM=algorithm).stderr == ""


def test_sizes_beyond_32_bits(python):
    script = """
import mmap, numpy as np
from numpy.lib.stride_tricks import as_strided
gap = 2**31 + 8
memory = mmap.mmap(-1, 4 * (gap + 8), mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000)  # MAP_NORESERVE
a = as_strided(np.frombuffer(memory, np.float32), (2, 3), (4 * gap, 4))
a[:] = [[1, 2, 3], [4, 5, 6]]
print((a @ np.ones((3, 2), np.float32)).tolist())
"""
    assert python(script).stdout == "[[6.0, 6.0], [15.0, 15.0]]\n"
