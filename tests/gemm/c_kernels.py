"""Call the C sources that the benchmark times, on random operands whose product NumPy knows."""

import ctypes

import numpy as np

from perfcast.gemm.tiled_build import SOURCES, tiled_objects
from perfcast.toolchain.compiler import compile_c

WHOLE, LOWER, UPPER = range(3)
EXPORTS = """#include "gemm.h"
#include "tiled/blocks.h"
void multiply_by(const struct algorithm *algorithm, const struct product *p) { multiply(algorithm, p); }
static _Alignas(LINE_BYTES) char memory[WORKSPACE_BYTES];
#define SERIAL(name) \\
    void run_##name(size_t bytes, const struct product *p) { name(p, (struct workspace){memory, bytes}); }
SERIAL(baseline_float64) SERIAL(baseline_float32)
#ifdef __x86_64__
SERIAL(avx2_float64) SERIAL(avx2_float32) SERIAL(avx512_float64) SERIAL(avx512_float32)
#endif
"""


class Product(ctypes.Structure):
    _fields_ = (
        ("element_bytes", ctypes.c_int),
        *((name, ctypes.c_bool) for name in ("transpose_a", "transpose_b")),
        *((name, ctypes.c_ssize_t) for name in "mkn"),
        *((name, ctypes.c_double) for name in ("alpha", "beta")),
        *((name, ctypes.c_void_p) for name in "abc"),
        *((name, ctypes.c_ssize_t) for name in ("lda", "ldb", "ldc")),
        ("triangle", ctypes.c_int),
        ("diagonal", ctypes.c_ssize_t),
    )


class CAlgorithm(ctypes.Structure):
    _fields_ = (("backend", ctypes.c_void_p), *((name, ctypes.c_int) for name in ("threads", "depth", "running")))


def load_kernels(folder, *flags):
    (folder / "exports.c").write_text(EXPORTS)
    sources = [folder / "exports.c", *(source for source in SOURCES.glob("*.c") if source.name != "bench.c")]
    arguments = ["-shared", "-fPIC", f"-I{SOURCES}", *flags, *sources, *tiled_objects(), "-pthread", "-ldl", "-lm"]
    compile_c(arguments, folder / "kernels.so")
    loaded = ctypes.CDLL(folder / "kernels.so")
    loaded.multiply = loaded.multiply_by
    loaded.blas_open.restype = ctypes.c_void_p
    loaded.is_product.restype = ctypes.c_bool
    loaded.tiled_instructions.restype = ctypes.c_char_p
    return loaded


class Operands:
    """Random transposes, scalars and padding. What a product must not read holds NaN."""

    def __init__(self, shape, dtype, rng, triangle=WHOLE):
        (m, k, n), values = shape, np.random.default_rng(rng.getrandbits(32))
        flip_a, flip_b = rng.random() < 0.4, rng.random() < 0.4
        alpha, beta = rng.choice([1, 1, -0.5]), rng.choice([0, 0, 1, 2])

        def matrix(rows, columns):
            height = rng.choice([rows, rows, rows + 3, -(-rows // 1024) * 1024 if columns < 1000 else rows])
            whole = np.full((height, columns), np.nan, dtype, order="F")
            whole[:rows] = values.uniform(-1, 1, (rows, columns))
            return whole, whole[:rows]

        (self.a, a), (self.b, b) = matrix(*((k, m) if flip_a else (m, k))), matrix(*((n, k) if flip_b else (k, n)))
        self.c, c = matrix(m, n)
        self.c[m:] = 7
        everywhere = np.ones((m, n), bool)
        written = {WHOLE: everywhere, LOWER: np.tril(everywhere), UPPER: np.triu(everywhere)}[triangle]
        product = np.einsum("ik,kj->ij", a.T if flip_a else a, b.T if flip_b else b, dtype=float)
        self.expected = self.c.astype(float)
        self.expected[:m][written] = (beta * c + alpha * product)[written]
        if beta == 0:
            c[written] = np.nan
        self.fields = a.itemsize, flip_a, flip_b, m, k, n, alpha, beta
        self.triangle, self.tolerance = triangle, 2 * (k + 4) * np.finfo(dtype).eps

    def result(self, multiply):
        matrices = self.a, self.b, self.c.copy("F")
        places = *(matrix.ctypes.data for matrix in matrices), *map(len, matrices)
        multiply(ctypes.byref(Product(*self.fields, *places, self.triangle)))
        return matrices[2]

    def check(self, result):
        message = f"{self.fields}, triangle {self.triangle}"
        np.testing.assert_allclose(result, self.expected, rtol=0, atol=self.tolerance, err_msg=message)
