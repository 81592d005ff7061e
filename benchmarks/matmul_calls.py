"""As gemm_calls.c, through numpy.matmul."""

import sys
import time
from collections.abc import Callable

import numpy as np

_LEAST_SECONDS = 0.002


def seconds(a: np.ndarray, b: np.ndarray, c: np.ndarray, calls: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        np.matmul(a, b, c)
    return (time.perf_counter() - start) / calls


def fresh_seconds(a: np.ndarray, b: np.ndarray, c: np.ndarray, calls: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        np.matmul(np.negative(a, a), np.negative(b, b), c).max()
    return (time.perf_counter() - start) / calls


def repeated(arrays: list[np.ndarray], seconds: Callable[..., float] = seconds) -> float:
    a, b, c = arrays
    calls = 1
    seconds(a, b, c)
    while (each := seconds(a, b, c, calls)) * calls < _LEAST_SECONDS:
        calls *= 2
    return each


if __name__ == "__main__":
    memory = np.random.default_rng(0).uniform(-1, 1, (3, 2048**2))
    products = [
        [
            buffer[: rows * columns].reshape(rows, columns)
            for buffer, (rows, columns) in zip(memory, ((m, k), (k, n), (m, n)), strict=True)
        ]
        for m, k, n in np.loadtxt(sys.stdin, int, ndmin=2)
    ]
    alone = list(map(repeated, products))
    mixed = np.median([[seconds(a, b, c) for a, b, c in products] for _ in range(3)], axis=0)
    np.savetxt(
        sys.stdout, np.column_stack([alone, mixed, [repeated(operands, fresh_seconds) for operands in products]])
    )
