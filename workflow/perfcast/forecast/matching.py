"""The match model: which earlier moments of a series look most like now.

For every lag it keeps running distances between the recent past and the past that lag earlier. They differ in what they
compare, and in the length of their memory. The closest lags by each distance are the candidates for what comes next.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perfcast.system.jit import inline, kernel

# What a distance compares. Without a context, the code's place is taken by the misses, and theirs by the level.
LEVEL, STEP, MISSES, CODE = range(4)
# Each distance but the last, with the weight of the newest window in it. The last, JOINT, is a mean of others.
RUNNING = (
    *((LEVEL, 1.0), (LEVEL, 0.5), (LEVEL, 0.2), (LEVEL, 0.05), (LEVEL, 0.01), (STEP, 0.2)),
    *((MISSES, 1.0), (MISSES, 0.3), (MISSES, 0.05), (CODE, 1.0), (CODE, 0.3), (CODE, 0.05)),
)
JOINT = len(RUNNING)
DISTANCES = JOINT + 1
_COMPARED, _RATES = np.array([compared for compared, _ in RUNNING]), np.array([rate for _, rate in RUNNING], np.float32)
_IN_JOINT = tuple(map(RUNNING.index, [(LEVEL, 0.5), (LEVEL, 0.05), (MISSES, 0.3), (CODE, 0.3)]))
_FAR = 4.0  # the distance of a lag before anything is known: windows differ by the square root of their gap in bins
_BLOCK = 64  # lags that are passed over at once if none is close


class Picks(NamedTuple):
    """How many candidates there are, and how far back they may lie."""

    recent: int  # the shortest lags, which always are
    closest: Sequence[int]  # further ones, by each distance
    max_lag: int  # a multiple of 64


class Matches(NamedTuple):
    lags: np.ndarray  # [window, candidate], 0 where there is none
    # [window, candidate, distance], and then the joint distances of the lags that are one shorter and one longer
    distances: np.ndarray


class Matcher:
    """Reads a series a stretch at a time, in constant memory."""

    def __init__(self, picks: Picks, misses_columns: int = 0, code_columns: int = 0) -> None:
        self._picks, self._code_start = picks, 1 + misses_columns
        self._past = np.full((self._code_start + code_columns, picks.max_lag + 2), np.nan, np.float32)
        self._distances = np.full((DISTANCES, picks.max_lag), _FAR, np.float32)
        self._windows = 0

    def read(self, previous: np.ndarray) -> Matches:
        """previous[t] is the window before t: its level, and then the columns of its context. NaN is unknown."""
        recent, closest, max_lag = self._picks.recent, np.array(self._picks.closest), self._picks.max_lag
        newest_first = np.empty((len(self._past), len(previous) + max_lag + 2), np.float32)
        np.concatenate([previous.T[:, ::-1], self._past], axis=1, out=newest_first)
        self._past = newest_first[:, : max_lag + 2].copy()
        lags = np.zeros((len(previous), recent + closest.sum()), np.int16)
        distances = np.zeros((*lags.shape, DISTANCES + 2), np.float32)
        gaps, is_free = np.empty((CODE + 1, max_lag), np.float32), np.empty(max_lag, np.bool_)
        scratch = gaps, is_free, np.empty(closest.max(), np.float32)
        state = self._windows, self._distances
        _match(newest_first, self._code_start, *state, recent, closest, lags, distances, *scratch)
        self._windows += len(previous)
        return Matches(lags, distances)


@inline
def _square(value: np.float32) -> np.float32:
    return value * value


@inline
def _context_gaps(columns: np.ndarray, start: int, otherwise: np.ndarray, gaps: np.ndarray) -> None:
    """The square root of the root mean square difference, between the window at `start` and each before it."""
    if not len(columns):
        for lag in range(len(gaps)):
            gaps[lag] = otherwise[lag]
        return
    gaps[:] = 0
    in_fours = len(columns) // 4 * 4  # which spares three quarters of the loads and stores of `gaps`
    for column in range(0, in_fours, 4):
        a, b = columns[column][start:], columns[column + 1][start:]
        c, d = columns[column + 2][start:], columns[column + 3][start:]
        a0, b0, c0, d0 = a[0], b[0], c[0], d[0]
        for lag in range(len(gaps)):
            first_pair = _square(a0 - a[lag + 1]) + _square(b0 - b[lag + 1])
            gaps[lag] += first_pair + (_square(c0 - c[lag + 1]) + _square(d0 - d[lag + 1]))
    for column in range(in_fours, len(columns)):
        newest, earlier = columns[column, start], columns[column][start + 1 :]
        for lag in range(len(gaps)):
            gaps[lag] += _square(newest - earlier[lag])
    share = np.float32(1 / len(columns))
    for lag in range(len(gaps)):
        gaps[lag] = np.sqrt(np.sqrt(gaps[lag] * share))


@inline
def _approach(running: np.ndarray, gaps: np.ndarray, reach: int, has_context: bool) -> None:
    """A window that is unknown on either side leaves a distance as it was."""
    for number in range(JOINT):
        distances, newest, rate = running[number], gaps[_COMPARED[number]], _RATES[number]
        for lag in range(reach):
            change = rate * (newest[lag] - distances[lag])
            distances[lag] += change if change == change else np.float32(0)
    short, long, joint = running[_IN_JOINT[0]], running[_IN_JOINT[1]], running[JOINT]
    misses, code = (running[_IN_JOINT[2]], running[_IN_JOINT[3]]) if has_context else (short, long)
    for lag in range(reach):
        joint[lag] = ((short[lag] + long[lag]) + (misses[lag] + code[lag])) * np.float32(0.25)


@inline
def _count_closer(distances: np.ndarray, limit: float) -> np.int32:
    count = np.int32(0)
    for lag in range(len(distances)):
        count += np.int32(distances[lag] < limit)
    return count


@inline
def _closest(distances: np.ndarray, is_free: np.ndarray, lags: np.ndarray, best: np.ndarray) -> None:
    """Fill `lags` with the closest free ones, the more recent first among equals, and take them."""
    best[:] = np.inf
    worst = np.float32(np.inf)
    for first in range(0, len(distances), _BLOCK):
        if not _count_closer(distances[first : first + _BLOCK], worst):
            continue
        for lag in range(first, first + _BLOCK):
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
    code_start: int,
    windows_before: int,
    running: np.ndarray,
    recent: int,
    closest: np.ndarray,
    lags: np.ndarray,
    distances: np.ndarray,
    gaps: np.ndarray,
    is_free: np.ndarray,
    best: np.ndarray,
) -> None:
    level_gaps, step_gaps, max_lag = gaps[LEVEL], gaps[STEP], len(is_free)
    for window in range(len(lags)):
        start = len(lags) - 1 - window
        reach = min(max_lag, ((windows_before + window) // _BLOCK + 1) * _BLOCK)  # longer lags lie before the series
        levels = newest_first[0][start:]
        newest, step = levels[0], levels[0] - levels[1]
        for lag in range(reach):
            is_free[lag] = (levels[lag] == levels[lag]) & (levels[lag + 1] == levels[lag + 1])
        if newest == newest:
            for lag in range(reach):
                level_gaps[lag] = np.sqrt(abs(newest - levels[lag + 1]))
            for lag in range(reach):
                step_gaps[lag] = np.sqrt(abs(step - levels[lag + 1] + levels[lag + 2]))
            _context_gaps(newest_first[1:code_start], start, level_gaps, gaps[MISSES][:reach])
            _context_gaps(newest_first[code_start:], start, gaps[MISSES], gaps[CODE][:reach])
            _approach(running, gaps, reach, len(newest_first) > 1)

        for lag in range(recent):
            lags[window, lag], is_free[lag] = (lag + 1) * (levels[lag] == levels[lag]), False
        first = recent
        for number in range(JOINT, -1, -1):
            if closest[number]:
                chosen = lags[window][first : first + closest[number]]
                _closest(running[number][:reach], is_free, chosen, best[: closest[number]])
                first += closest[number]
        for candidate in range(first):
            place = (lags[window, candidate] - 1) % max_lag
            for number in range(DISTANCES):
                distances[window, candidate, number] = running[number, place]
            distances[window, candidate, DISTANCES] = running[JOINT, max(place - 1, 0)]
            distances[window, candidate, DISTANCES + 1] = running[JOINT, min(place + 1, max_lag - 1)]
