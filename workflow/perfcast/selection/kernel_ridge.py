"""Kernel ridge regression, the mean of a Gaussian process, of a value for every algorithm at once.

Times change smoothly with sizes, which trees can follow only in steps. The kernel is Matern's with smoothness 3/2. The
fit is a sum of kernels at a limited number of landmarks (Williams and Seeger, 2001), which bounds its time and size.
"""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save
lazy from scipy.linalg import solve_triangular  # which a stored model doesn't need

_MOST_LANDMARKS, _MOST_INSTANCES, _MOST_TUNING = 700, 20_000, 500
_INVERSE_LENGTHS = (0.85, 2.5, 7.0)  # over the mean distance between instances
_RIDGES = (0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)
_JITTER = 1e-6  # landmarks may coincide


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squares = first @ (-2 * second.T)
    squares += (first**2).sum(axis=1, keepdims=True)
    squares += (second**2).sum(axis=1)
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def _matern(distances: np.ndarray) -> np.ndarray:
    decay = np.exp(-distances)
    decay *= distances + 1
    return decay


def _best_ridge(basis: np.ndarray, eigenvalues: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The errors in leaving out each instance, and the coefficients, with the ridge that has the least such errors.

    The columns of `basis` are orthogonal, with `eigenvalues` as their squared lengths.
    """
    projected, squares = basis.T @ targets, basis**2

    def fit(ridge: float) -> tuple[np.ndarray, np.ndarray]:
        coefficients, leverages = projected / (eigenvalues + ridge)[:, None], squares @ (1 / (eigenvalues + ridge))
        return (targets - basis @ coefficients) / (1 - leverages)[:, None], coefficients

    return min(map(fit, _RIDGES), key=lambda found: (found[0] ** 2).sum())


def _tuned_scale(points: np.ndarray, targets: np.ndarray) -> float:
    distances = _distances(points, points)

    def error(scale: float) -> float:
        eigenvalues, vectors = np.linalg.eigh(_matern(scale * distances) + _JITTER * np.eye(len(points)))
        return (_best_ridge(vectors * np.sqrt(eigenvalues), eigenvalues, targets)[0] ** 2).sum()

    return min((inverse / (distances.mean() or 1) for inverse in _INVERSE_LENGTHS), key=error)


@dataclass(frozen=True)
class KernelRidge:
    scales: np.ndarray  # of the encoded columns
    landmarks: np.ndarray  # encoded
    coefficients: np.ndarray
    means: np.ndarray

    @classmethod
    def fit(cls, encoded: np.ndarray, targets: np.ndarray, importances: np.ndarray) -> tuple[KernelRidge, np.ndarray]:
        """Instances must be in random order. Also returns the first ones' scores, each as if it were left out."""
        encoded, targets, means = encoded[:_MOST_INSTANCES], targets[:_MOST_INSTANCES], targets.mean(axis=0)
        scales, centred = np.sqrt(importances / (importances.sum() or 1)), targets - means
        scales *= _tuned_scale(encoded[:_MOST_TUNING] * scales, centred[:_MOST_TUNING])
        landmarks = encoded[:_MOST_LANDMARKS]
        kernel = _matern(_distances(encoded * scales, landmarks * scales))
        root = np.linalg.cholesky(kernel[: len(landmarks)] + _JITTER * np.eye(len(landmarks)))
        whitening = solve_triangular(root, np.eye(len(root)), lower=True).T
        whitened = kernel @ whitening
        eigenvalues, vectors = np.linalg.eigh(whitened.T @ whitened)
        errors, coefficients = _best_ridge(whitened @ vectors, eigenvalues, centred)
        return cls(scales, landmarks, whitening @ (vectors @ coefficients), means), targets - errors

    def scores(self, encoded: np.ndarray) -> np.ndarray:
        landmarks = self.landmarks * self.scales
        # A few rows of the kernel at a time stay in the cache.
        blocks = np.array_split(encoded * self.scales, len(encoded) // 64 + 1)
        return (
            np.concatenate([_matern(_distances(block, landmarks)) @ self.coefficients for block in blocks]) + self.means
        )

    def save(self, path: Path) -> None:
        path.write_bytes(save({field.name: np.ascontiguousarray(getattr(self, field.name)) for field in fields(self)}))

    @classmethod
    def load(cls, path: Path) -> KernelRidge:
        return cls(**load(path.read_bytes()))
