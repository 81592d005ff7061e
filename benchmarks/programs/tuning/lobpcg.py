"""Find the 32 lowest states of a dense float64 Hamiltonian of order 4,000, and print the sum of their energies.

SciPy's lobpcg alternates between products in NumPy's OpenBLAS and factorisations in SciPy's.
"""

import warnings

import numpy as np
from scipy.sparse.linalg import lobpcg

warnings.filterwarnings("ignore", "Exited", UserWarning)
rng = np.random.default_rng(0)
coupling = rng.uniform(-0.1, 0.1, (4000, 4000))
hamiltonian = coupling + coupling.T + np.diag(np.arange(4000.0) ** 1.3)
# The tolerance cannot be reached, so every vector takes every iteration. Zero would select the default.
energies, _ = lobpcg(hamiltonian, rng.standard_normal((4000, 32)), largest=False, tol=1e-300, maxiter=100)
print(energies.sum())
