"""Take SciPy's eigh, svd and qr of float64 matrices of order 1,100, and print a sum over their factors."""

import numpy as np
from scipy import linalg

rng, total = np.random.default_rng(0), 0.0
for _ in range(5):
    matrix = rng.standard_normal((1100, 1100))
    values, vectors = linalg.eigh(matrix + matrix.T)
    left, singular, right = linalg.svd(matrix)
    q, r = linalg.qr(matrix)
    total += np.abs(vectors * values).sum() + np.abs(left * singular).sum() + np.abs(right).sum()
    total += np.abs(q).sum() + np.abs(r).sum()
print(total)
