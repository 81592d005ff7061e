"""sparse.py FORMAT SIZE DENSITY PATTERN: print the seconds that a sparse matrix times 32 vectors takes."""

import sys
import timeit

import numpy as np
from scipy import sparse

_BLOCK = 4

if __name__ == "__main__":
    form, size, density, pattern = sys.argv[1], int(sys.argv[2]) // _BLOCK * _BLOCK, float(sys.argv[3]), sys.argv[4]
    rng, block = np.random.default_rng(0), {"scattered": 1, "blocks": _BLOCK}[pattern]
    places = sparse.random_array((size // block, size // block), density=density, rng=rng)
    original = sparse.kron(places, np.ones((block, block)), format="csr")
    vectors = rng.uniform(-1, 1, (size, 32))
    special = {"dense": original.toarray, "bsr": lambda: original.tobsr((_BLOCK, _BLOCK))}
    matrix = special[form]() if form in special else original.asformat(form)
    if not np.allclose(matrix @ vectors, original.toarray() @ vectors):
        sys.exit("wrong result")
    print(min(timeit.repeat(lambda: matrix @ vectors, number=1, repeat=5)))
