"""The plain reading of a tree in decision.json, which the library must follow."""

import numpy as np

from perfcast.gemm.portfolio import FEATURES


def inputs(shapes):
    m, k, n, a, b = shapes[list(FEATURES)].to_numpy(np.float32).T
    return np.stack([m, k, n, a, b, m * k, m * n, k * n, m * k * n], axis=1)


def walk(tree, values):
    while not isinstance(tree, str):
        place, threshold, low, high = tree
        tree = low if values[place] <= threshold else high
    return tree
