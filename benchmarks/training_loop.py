"""Print the seconds that NumPy takes to train a small network: five small float32 products a step, among other work."""

import time

import numpy as np

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    inputs, targets = rng.standard_normal((64, 64, 96), np.float32), rng.standard_normal((64, 64, 10), np.float32)
    first, second = (0.1 * rng.standard_normal(shape, np.float32) for shape in ((96, 128), (128, 10)))
    start = time.perf_counter()
    for step in range(50_000):
        batch = inputs[step % 64]
        hidden = np.maximum(batch @ first, 0)
        error = (hidden @ second - targets[step % 64]) / 64
        back = (error @ second.T) * (hidden > 0)
        second -= 0.01 * (hidden.T @ error)
        first -= 0.01 * (batch.T @ back)
    print(time.perf_counter() - start)
