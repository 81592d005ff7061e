"""The match model: which earlier moments of a series look most like now.

For every lag it keeps running distances between the recent past and the past that lag earlier, each with a
memory of a different length. The closest lags by each distance are the candidates for what comes next.
"""

from typing import NamedTuple

import numpy as np

from perfcast.forecast.series import UNKNOWN
from perfcast.system.jit import kernel

MAX_LAG = 4096
# Weight of the newest window in each distance between levels. One more compares steps, and one the other series.
_RATES = (1.0, 0.5, 0.2, 0.05, 0.01)
_STEP_RATE, _SIDE_RATE = 0.2, 0.5
DISTANCES = len(_RATES) + 2
_RECENT = 8  # lags that are always candidates
_EACH = 10  # further ones for each distance
CANDIDATES = _RECENT + DISTANCES * _EACH
_FAR = 4.0  # the distance of a lag before anything is known: windows differ by the square root of their gap in bins


class Matches(NamedTuple):
    lags: np.ndarray  # [window, candidate], 0 where there is none
    distances: np.ndarray  # [window, candidate, distance]


class Matcher:
    """Reads a series a stretch at a time, in constant memory."""

    def __init__(self, columns: int) -> None:
        self._past = np.full((columns, MAX_LAG + 2), np.nan, np.float32)
        self._distances = np.full((DISTANCES, MAX_LAG), _FAR, np.float32)

    def read(self, previous: np.ndarray) -> Matches:
        """previous[t] is the window before t: the series' own level, then those of any other series."""
        values = np.where(previous == UNKNOWN, np.nan, previous).astype(np.float32).T
        newest_first = np.ascontiguousarray(np.hstack([values[:, ::-1], self._past]))
        self._past = newest_first[:, : MAX_LAG + 2].copy()
        lags = np.zeros((len(previous), CANDIDATES), np.int16)
        distances = np.zeros((*lags.shape, DISTANCES), np.float32)
        scratch = np.empty(MAX_LAG, np.float32), np.empty(MAX_LAG, np.bool_), np.empty(_EACH, np.float32)
        _match(newest_first, self._distances, lags, distances, *scratch)
        return Matches(lags, distances)


@kernel
def _approach(distances: np.ndarray, gaps: np.ndarray, rate: float) -> None:
    """A window that is unknown on either side leaves a distance as it was."""
    for lag in range(len(distances)):
        change = np.float32(rate) * (gaps[lag] - distances[lag])
        distances[lag] += change if change == change else np.float32(0)


@kernel
def _closest(distances: np.ndarray, is_free: np.ndarray, lags: np.ndarray, best: np.ndarray) -> None:
    """Fill `lags` with the closest free ones, the more recent first among equals, and take them."""
    best[:] = np.inf
    worst = np.float32(np.inf)
    for lag in range(len(distances)):
        if distances[lag] < worst and is_free[lag]:
            place = len(lags) - 1
            while place and distances[lag] < best[place - 1]:
                best[place], lags[place] = best[place - 1], lags[place - 1]
                place -= 1
            best[place], lags[place] = distances[lag], lag + 1
            worst = best[-1]
    for lag in lags:
        if lag:
            is_free[lag - 1] = False


@kernel
def _match(
    newest_first: np.ndarray,
    running: np.ndarray,
    lags: np.ndarray,
    distances: np.ndarray,
    gaps: np.ndarray,
    is_free: np.ndarray,
    best: np.ndarray,
) -> None:
    for window in range(len(lags)):
        start = len(lags) - 1 - window
        levels = newest_first[0, start:]
        for lag in range(MAX_LAG):
            gaps[lag] = np.sqrt(abs(levels[0] - levels[lag + 1]))
            is_free[lag] = levels[lag] == levels[lag] and levels[lag + 1] == levels[lag + 1]
        for number in range(len(_RATES)):
            _approach(running[number], gaps, _RATES[number])
        for lag in range(MAX_LAG):
            gaps[lag] = np.sqrt(abs(levels[0] - levels[1] - levels[lag + 1] + levels[lag + 2]))
        _approach(running[-2], gaps, _STEP_RATE)
        if len(newest_first) == 1:  # with no other series, the last distance joins a short memory and a long one
            for lag in range(MAX_LAG):
                running[-1, lag] = (running[1, lag] + running[3, lag]) / 2
        else:
            gaps[:] = 0
            for column in range(len(newest_first)):
                other = newest_first[column, start:]
                for lag in range(MAX_LAG):
                    gaps[lag] += np.sqrt(abs(other[0] - other[lag + 1])) / np.float32(len(newest_first))
            _approach(running[-1], gaps, _SIDE_RATE)

        for lag in range(_RECENT):
            lags[window, lag], is_free[lag] = (lag + 1) * (levels[lag] == levels[lag]), False
        for number in range(DISTANCES):
            first = _RECENT + number * _EACH
            _closest(running[DISTANCES - 1 - number], is_free, lags[window, first : first + _EACH], best)
        for candidate in range(CANDIDATES):
            for number in range(DISTANCES):
                distances[window, candidate, number] = running[number, lags[window, candidate] - 1]
