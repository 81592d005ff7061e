"""Encode batches of sentences with a float32 transformer of MiniLM's size in NumPy, and print the mean magnitude."""

import numpy as np

LAYERS, WIDTH, HEADS, BATCH, TOKENS = 6, 384, 12, 8, 64


def normalise(x: np.ndarray) -> np.ndarray:
    x = x - x.mean(axis=-1, keepdims=True)
    return x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + 1e-5)


def layer(x: np.ndarray, attend: np.ndarray, merge: np.ndarray, up: np.ndarray, down: np.ndarray) -> np.ndarray:
    query, key, value = (x @ attend).reshape(BATCH, TOKENS, 3, HEADS, -1).transpose(2, 0, 3, 1, 4)
    scores = query @ key.swapaxes(-1, -2) * (HEADS / WIDTH) ** 0.5
    scores = np.exp(scores - scores.max(axis=-1, keepdims=True))
    mixed = (scores / scores.sum(axis=-1, keepdims=True)) @ value
    x = normalise(x + mixed.swapaxes(1, 2).reshape(x.shape) @ merge)
    return normalise(x + np.maximum(x @ up, 0) @ down)


rng, total = np.random.default_rng(0), 0.0
shapes = (WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)
layers = [[0.03 * rng.standard_normal(shape, np.float32) for shape in shapes] for _ in range(LAYERS)]
for _ in range(28):
    states = rng.standard_normal((BATCH, TOKENS, WIDTH), np.float32)
    for weights in layers:
        states = layer(states, *weights)
    total += float(np.abs(states.mean(axis=1)).mean())
print(total)
