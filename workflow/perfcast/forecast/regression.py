"""Linear regressions that learn as they read: Kalman filters whose weights may drift."""

import numpy as np

from perfcast.system.jit import float_inline, kernel

# What a regression says of each window, before it sees that window.
PREDICTION, UNCERTAINTY, LAST_ERROR, RECENT_ERROR, USUAL_ERROR = range(5)
FINDINGS = 5
_RECENT_RATE, _USUAL_RATE = 0.25, 0.03  # weights of the newest error in the two means of errors
_FIRST_ERROR = 4.0  # in bins
_FREEDOM = 3  # of the Student's t that errors are taken to follow, so that one jump can't upset the weights


class Regression:
    def __init__(self, inputs: int, prior: float, drift: float) -> None:
        """`prior` is each weight's variance, and `drift` the share of what is learnt that each window forgets."""
        self._prior, self._drift = prior, drift
        self._weights, self._covariance, self._gain = np.zeros(inputs), prior * np.eye(inputs), np.zeros(inputs)
        self._latest = np.zeros(FINDINGS)
        self._latest[[RECENT_ERROR, USUAL_ERROR]] = _FIRST_ERROR

    def read(self, inputs: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        """As [window, finding]. outcomes[t] is what the window before t should have predicted, or NaN if unknown."""
        found = np.empty((len(inputs), FINDINGS), np.float32)
        state = self._weights, self._covariance, self._gain, self._latest
        _regress(np.ascontiguousarray(inputs, float), outcomes, self._prior, self._drift, *state, found)
        return found


@float_inline
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for place in range(len(first)):
        total += first[place] * second[place]
    return total


@kernel
def _regress(
    inputs: np.ndarray,
    outcomes: np.ndarray,
    prior: float,
    drift: float,
    weights: np.ndarray,
    covariance: np.ndarray,
    gain: np.ndarray,
    latest: np.ndarray,
    found: np.ndarray,
) -> None:
    for window in range(len(inputs)):
        error = outcomes[window] - latest[PREDICTION]
        latest[LAST_ERROR] = error if error == error else 0
        if error == error:
            noise = (1.25 * latest[USUAL_ERROR] + 0.1) ** 2  # a normal error's deviation is 1.25 times its mean size
            noise *= (_FREEDOM + error**2 / (noise + latest[UNCERTAINTY])) / (_FREEDOM + 1)
            trust = 1 / (latest[UNCERTAINTY] + noise)
            for row in range(len(weights)):
                weights[row] = (weights[row] + gain[row] * trust * error) * (1 - drift / 2)
                values, share = covariance[row], gain[row] * trust
                for column in range(len(weights)):
                    values[column] = (values[column] - share * gain[column]) * (1 - drift)
                values[row] += drift * prior
            latest[RECENT_ERROR] += _RECENT_RATE * (abs(error) - latest[RECENT_ERROR])
            latest[USUAL_ERROR] += _USUAL_RATE * (abs(error) - latest[USUAL_ERROR])

        for row in range(len(weights)):
            gain[row] = _dot(covariance[row], inputs[window])
        latest[PREDICTION] = _dot(weights, inputs[window])
        latest[UNCERTAINTY] = max(_dot(gain, inputs[window]), 0)
        for finding in range(FINDINGS):
            found[window, finding] = latest[finding]
