"""Factorise 5,000 float64 spectra of 1,000 channels into 40 parts with scikit-learn, and print the residual."""

import warnings

import numpy as np
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning

warnings.simplefilter("ignore", ConvergenceWarning)
rng = np.random.default_rng(0)
spectra = rng.exponential(size=(5000, 40)) @ rng.exponential(size=(40, 1000)) + rng.random((5000, 1000))
print(NMF(40, solver="mu", max_iter=150, tol=0, random_state=0).fit(spectra).reconstruction_err_)
