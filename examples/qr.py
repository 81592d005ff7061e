"""qr.py lapack|tsqr ROWS COLUMNS: print the seconds that the R factor of a tall matrix takes."""

import sys
import timeit

import numpy as np

_BLOCK_BYTES = 2**19  # so that a block is factored within the cache


def lapack(matrix: np.ndarray) -> np.ndarray:
    return np.linalg.qr(matrix, mode="r")


def tsqr(matrix: np.ndarray) -> np.ndarray:
    """Factor blocks of rows, stack their R factors, and repeat (Demmel, Grigori, Hoemmen and Langou, 2012)."""
    rows, columns = matrix.shape
    height = max(_BLOCK_BYTES // (8 * columns), 4 * columns)
    if rows <= height:
        return lapack(matrix)
    return tsqr(np.vstack([lapack(matrix[first : first + height]) for first in range(0, rows, height)]))


if __name__ == "__main__":
    factor = {"lapack": lapack, "tsqr": tsqr}[sys.argv[1]]
    tall = np.random.default_rng(0).uniform(-1, 1, (int(sys.argv[2]), int(sys.argv[3])))
    upper = factor(tall)
    if not np.allclose(upper.T @ upper, tall.T @ tall):
        sys.exit("wrong result")
    print(min(timeit.repeat(lambda: factor(tall), number=1, repeat=3)))
