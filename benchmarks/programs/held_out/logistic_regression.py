"""Fit a 100-class logistic regression to 12,000 float64 embeddings of 1,024 features, and print its mean confidence."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

ITERATIONS = 20

warnings.simplefilter("ignore", ConvergenceWarning)
rng = np.random.default_rng(0)
labels = rng.integers(100, size=12_000)
embeddings = rng.uniform(-1, 1, (12_000, 1024)) + 0.05 * rng.standard_normal((100, 1024))[labels]
embeddings /= np.arange(1, 1025) ** 0.3
model = LogisticRegression(max_iter=ITERATIONS, tol=0).fit(embeddings, labels)
assert model.n_iter_ == ITERATIONS, "the solver converged early, so the amount of work is not fixed"
print(model.predict_proba(embeddings).max(axis=1).mean())
