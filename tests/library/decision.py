"""A decision that uses every library of this machine, serially and under CARMA."""

from perfcast.gemm.libraries import LIBRARIES, library_path, portfolio

PRESENT = [name for name in LIBRARIES if library_path(name)]
ALGORITHMS = {
    name: algorithm._asdict()
    for name, algorithm in portfolio(dict.fromkeys(PRESENT, 2)).items()
    if algorithm.threads == 1 or algorithm.depth
}
FIRST, LAST = PRESENT[0], PRESENT[-1]
# Input 8 is m * k * n, input 3 whether A is transposed, and input 0 is m.
TREES = {
    "tree": [
        8,
        4000.0,
        [3, 0.5, f"{FIRST}-t1", f"{LAST}-t1"],
        [0, 99.5, "carma-openblas-t2-d1", f"carma-{LAST}-t2-d2"],
    ],
    "serial_tree": "openblas-t1",
}
