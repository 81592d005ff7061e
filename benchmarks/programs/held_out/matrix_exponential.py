"""Discretise float64 linear systems of 250 states by Van Loan's method, and print the sum of the covariances' traces.

Each system takes expm and a Cholesky factorisation in SciPy's OpenBLAS, with products in NumPy's between them.
"""

import numpy as np
from scipy import linalg

STATES = 250

rng, total = np.random.default_rng(0), 0.0
for _ in range(100):
    drift = rng.standard_normal((STATES, STATES)) / STATES**0.5 - 1.5 * np.eye(STATES)
    noise = rng.standard_normal((STATES, STATES)) / STATES**0.5
    exponential = linalg.expm(np.block([[-drift, noise @ noise.T], [np.zeros_like(drift), drift.T]]))
    transition = exponential[STATES:, STATES:].T
    factor = linalg.cholesky(transition @ exponential[:STATES, STATES:] + transition @ transition.T)
    total += (factor**2).sum()
print(total)
