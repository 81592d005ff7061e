"""Quantise 100,000 float32 descriptors of 128 features to 256 centres with scikit-learn, and print the inertia."""

import numpy as np
from sklearn.cluster import KMeans

ITERATIONS = 50

points = np.random.default_rng(0).random((100_000, 128), np.float32)
model = KMeans(256, init="random", n_init=1, max_iter=ITERATIONS, tol=0, random_state=0).fit(points)
assert model.n_iter_ == ITERATIONS, "the labels settled early, so the amount of work is not fixed"
print(model.inertia_)
