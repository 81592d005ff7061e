"""Run a float64 ensemble transform Kalman filter in NumPy, and print the final spread of its ensemble.

It has 100 members, 20,000 state variables and 4,000 observations a cycle.
"""

import numpy as np

MEMBERS, STATES, STRIDE = 100, 20_000, 5

rng = np.random.default_rng(0)
anomalies = rng.standard_normal((MEMBERS, STATES))
mean = anomalies.mean(axis=0)
anomalies -= mean
for cycle in range(330):
    observed = slice(cycle % STRIDE, None, STRIDE)
    innovation = rng.standard_normal(STATES // STRIDE) - mean[observed]
    seen = np.ascontiguousarray(anomalies[:, observed])
    # Dividing the prior's precision by 1.1 inflates the ensemble, which keeps it from collapsing.
    values, vectors = np.linalg.eigh(seen @ seen.T + (MEMBERS - 1) / 1.1 * np.eye(MEMBERS))
    mean += ((vectors / values) @ (vectors.T @ (seen @ innovation))) @ anomalies
    anomalies = ((vectors * np.sqrt((MEMBERS - 1) / values)) @ vectors.T) @ anomalies
print(anomalies.std())
