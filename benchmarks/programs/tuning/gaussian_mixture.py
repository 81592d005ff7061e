"""Fit 10 full-covariance Gaussians to 8,000 float64 points of 200 features, and print the mean log-likelihood."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

warnings.simplefilter("ignore", ConvergenceWarning)
rng = np.random.default_rng(0)
points = rng.standard_normal((8_000, 200)) + 0.3 * rng.standard_normal((10, 200))[rng.integers(10, size=8_000)]
model = GaussianMixture(10, max_iter=8, tol=0, init_params="random_from_data", random_state=0).fit(points)
print(model.lower_bound_)
