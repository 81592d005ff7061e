"""The paper's weighted SVM for any number of algorithms: one for each pair, each instance weighted by its stake."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from perfcast.selection.svm import Dual, Svm, solve


def _pairs(algorithms: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(algorithms), 2))


def fit_duals(kernel: np.ndarray, regrets: np.ndarray, cost: float) -> list[Dual]:
    """A pair's class 1 is its second algorithm."""
    duals = []
    for first, second in _pairs(regrets.shape[1]):
        lead = regrets[:, first] - regrets[:, second]
        duals.append(solve(kernel, lead > 0, np.abs(lead) / (np.abs(lead).mean() or 1), cost))
    return duals


def votes(kernel: np.ndarray, duals: list[Dual], algorithms: int) -> np.ndarray:
    """For each algorithm, the share of its duels that it loses. A narrow margin counts as part of a loss."""
    coefficients = np.stack([dual.coefficients for dual in duals], axis=1).astype(kernel.dtype)
    margins = np.clip(kernel @ coefficients + np.array([dual.offset for dual in duals], kernel.dtype), -1, 1)
    sides = np.zeros((len(duals), algorithms), kernel.dtype)
    for pair, (first, second) in enumerate(_pairs(algorithms)):
        sides[pair, [first, second]] = 1, -1
    return 0.5 + margins @ sides / (2 * (algorithms - 1))


@dataclass(frozen=True)
class Pairwise:
    """The pairs share their training instances, so one kernel matrix serves them all."""

    vectors: np.ndarray
    gamma: float
    duals: list[Dual]
    algorithms: int

    @classmethod
    def fit(cls, encoded: np.ndarray, regrets: np.ndarray, gamma: float, cost: float) -> Pairwise:
        duals = fit_duals(rbf_kernel(encoded.astype(float), gamma=gamma), regrets, cost)
        return cls(encoded, gamma, duals, regrets.shape[1])

    def scores(self, encoded: np.ndarray) -> np.ndarray:
        kernel = encoded @ (2 * self.gamma * self.vectors.T)
        kernel -= self.gamma * (encoded**2).sum(axis=1, keepdims=True)
        kernel -= self.gamma * (self.vectors**2).sum(axis=1)
        return votes(np.exp(kernel, out=kernel), self.duals, self.algorithms)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        for (first, second), dual in zip(_pairs(self.algorithms), self.duals, strict=True):
            (folder / f"{first}-{second}.libsvm").write_text(Svm.of(dual, self.vectors, self.gamma).text)

    @classmethod
    def load(cls, folder: Path, algorithms: int, width: int) -> Pairwise:
        parts = [Svm.load(folder / f"{first}-{second}.libsvm").parts(width) for first, second in _pairs(algorithms)]
        vectors, rows = np.unique(np.concatenate([support for _, support, _ in parts]), axis=0, return_inverse=True)
        ends = np.cumsum([len(support) for _, support, _ in parts])
        duals = [
            Dual(np.bincount(places, dual.coefficients, len(vectors)), dual.offset)
            for (dual, _, _), places in zip(parts, np.split(rows, ends[:-1]), strict=True)
        ]
        return cls(vectors.astype(np.float32), parts[0][2], duals, algorithms)
