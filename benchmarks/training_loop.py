"""Train a small network in NumPy, with five small float32 products a step among other work, and print its loss."""

import numpy as np

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    inputs, targets = rng.standard_normal((64, 64, 96), np.float32), rng.standard_normal((64, 64, 10), np.float32)
    first, second = (0.1 * rng.standard_normal(shape, np.float32) for shape in ((96, 128), (128, 10)))
    for step in range(50_000):
        batch = inputs[step % 64]
        hidden = np.maximum(batch @ first, 0)
        error = (hidden @ second - targets[step % 64]) / 64
        back = (error @ second.T) * (hidden > 0)
        second -= 0.01 * (hidden.T @ error)
        first -= 0.01 * (batch.T @ back)
    print(np.square(np.maximum(inputs @ first, 0) @ second - targets).mean())
