"""A decision that uses both kernels, serially and on two threads."""

ALGORITHMS = {
    "tiled-t1": {"library": "tiled", "threads": 1, "depth": 0},
    "tiled-t2": {"library": "tiled", "threads": 2, "depth": 0},
    "openblas-t1": {"library": "openblas", "threads": 1, "depth": 0},
    "carma-openblas-t2-d1": {"library": "openblas", "threads": 2, "depth": 1},
    "carma-openblas-t2-d2": {"library": "openblas", "threads": 2, "depth": 2},
}
PARALLEL = [name for name, algorithm in ALGORITHMS.items() if algorithm["threads"] > 1]
# Input 8 is m * k * n, input 3 whether A is transposed, and input 0 is m.
TREE = [
    8,
    4000.0,
    [3, 0.5, "tiled-t1", "openblas-t1"],
    [0, 99.5, [0, 59.5, "carma-openblas-t2-d1", "carma-openblas-t2-d2"], "tiled-t2"],
]
# As stored when the library also ran MKL and BLIS.
EARLIER = {
    "algorithms": {
        "mkl-t1": {"library": "mkl", "threads": 1, "depth": 0},
        "blis-t1": {"library": "blis", "threads": 1, "depth": 0},
        "carma-mkl-t2-d1": {"library": "mkl", "threads": 2, "depth": 1},
    },
    "tree": [8, 4000.0, [3, 0.5, "mkl-t1", "blis-t1"], "carma-mkl-t2-d1"],
    "serial_tree": "mkl-t1",
}
