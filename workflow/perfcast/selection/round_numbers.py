"""Limits that are easy to read."""

import numpy as np


def roundest(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """For each pair, the number with the fewest digits that is from its low end, and below its high end."""
    with np.errstate(all="ignore"):
        found, finest = np.array(lows, float), np.floor(np.log10(highs - lows))
        # Only one multiple of the coarser step fits, so it is also the multiple of any step that is coarser still.
        for exponent in (finest, finest + 1):
            up, down = 10 ** np.maximum(exponent, 0), 10 ** np.maximum(-exponent, 0)  # 3 / 10 is 0.3, and 3 * 0.1 isn't
            for rounded in (np.floor, np.round):
                candidates = rounded((lows + highs) / 2 * down / up) * up / down
                found = np.where((lows <= candidates) & (candidates < highs), candidates, found)
    return found + 0.0  # which makes -0 a plain 0


def significant_digits(value: float) -> int:
    return len(np.format_float_scientific(abs(value)).partition("e")[0].replace(".", "").strip("0"))
