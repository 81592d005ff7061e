"""Arrays of zeros for the engine's tables."""

import numpy as np


def aligned_zeros(length: int, kind: type) -> np.ndarray:
    """They start a line of the host's cache, so that no vector of them straddles two."""
    size = np.dtype(kind).itemsize
    spare: np.ndarray = np.zeros(length + 64 // size, kind)
    return spare[-spare.ctypes.data % 64 // size :][:length]


def grown(values: np.ndarray, length: int) -> np.ndarray:
    """With at least that many rows. Pages of zeros are left untouched, so they take no memory."""
    if length <= len(values):
        return values
    larger = np.zeros((2 * length, *values.shape[1:]), values.dtype)
    np.copyto(larger[: len(values)], values, where=values != 0)
    return larger
