"""Train scikit-learn's MLPClassifier on float64 data of MNIST's width, and print its loss."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

EPOCHS = 12

warnings.simplefilter("ignore", ConvergenceWarning)
rng = np.random.default_rng(0)
labels = rng.integers(10, size=10_000)
images = rng.uniform(-1, 1, (10_000, 784)) + 0.03 * rng.standard_normal((10, 784))[labels]
model = MLPClassifier(
    (256, 128), batch_size=500, learning_rate_init=1e-4, max_iter=EPOCHS, n_iter_no_change=EPOCHS, random_state=0
)
print(model.fit(images, labels).loss_)
