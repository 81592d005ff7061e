"""Call libperfcast_gemm.so on NumPy arrays, without preloading it. Importing this also shows it to threadpoolctl."""

import ctypes
from pathlib import Path

import numpy as np
import threadpoolctl

from perfcast.errors import PerfcastError

_ROW_MAJOR, _NO_TRANSPOSE, _TRANSPOSE = 101, 111, 112


class _ThreadController(threadpoolctl.LibController):
    """Lets threadpoolctl see and set the library's limit, whether it was preloaded or opened here."""

    user_api = "blas"
    internal_api = "perfcast_gemm"
    filename_prefixes = ("libperfcast_gemm",)
    check_symbols = ("perfcast_gemm_get_num_threads",)

    def get_num_threads(self) -> int:
        return self.dynlib.perfcast_gemm_get_num_threads()

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.perfcast_gemm_set_num_threads(num_threads)

    def get_version(self) -> None:
        """The library has no version apart from perfcast's."""


threadpoolctl.register(_ThreadController)


def _operand(array: np.ndarray) -> tuple[np.ndarray, int, int]:
    """The array or a copy of it, whether it is stored transposed, and its leading dimension."""
    size, (rows, columns), (down, across) = array.itemsize, array.shape, array.strides
    if array.flags.aligned:
        if across == size and down >= size * max(columns, 1) and down % size == 0:
            return array, _NO_TRANSPOSE, down // size
        if down == size and across >= size * max(rows, 1) and across % size == 0:
            return array, _TRANSPOSE, across // size
    return array.copy(), _NO_TRANSPOSE, max(columns, 1)


class GemmLibrary:
    def __init__(self, path: str | Path) -> None:
        library, code, size, pointer = (
            ctypes.CDLL(str(Path(path).resolve())),
            ctypes.c_int,
            ctypes.c_int64,
            ctypes.c_void_p,
        )
        self._gemm = {np.dtype(np.float64): library.perfcast_dgemm, np.dtype(np.float32): library.perfcast_sgemm}
        for function, real in zip(self._gemm.values(), (ctypes.c_double, ctypes.c_float), strict=True):
            function.argtypes = (*[code] * 3, *[size] * 3, real, pointer, size, pointer, size, real, pointer, size)
            function.restype = None
        self._choice = library.perfcast_gemm_choice
        self._choice.argtypes, self._choice.restype = (*[code] * 3, *[size] * 3), ctypes.c_char_p

    def matmul(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """a @ b, for two matrices whose product is float64 or float32."""
        dtype = np.result_type(a, b)
        if dtype not in self._gemm or a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[0]:
            raise PerfcastError(
                f"can't multiply {a.dtype} {a.shape} by {b.dtype} {b.shape}: give two float matrices that fit"
            )
        (m, k), n = a.shape, b.shape[1]
        (a, flip_a, lda), (b, flip_b, ldb) = _operand(np.asarray(a, dtype)), _operand(np.asarray(b, dtype))
        c = np.empty((m, n), dtype)
        self._gemm[dtype](
            _ROW_MAJOR, flip_a, flip_b, m, n, k, 1, a.ctypes.data, lda, b.ctypes.data, ldb, 0, c.ctypes.data, max(n, 1)
        )
        return c

    def choice(
        self, m: int, k: int, n: int, precision: str = "float64", transpose_a: bool = False, transpose_b: bool = False
    ) -> str:
        """The algorithm for a column-major product."""
        return self._choice(np.dtype(precision).itemsize, transpose_a, transpose_b, m, k, n).decode()
