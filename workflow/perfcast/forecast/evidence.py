"""What the mixer is shown of each window's past: the match model's candidates, and the regressions' predictions.

None of it has a meaning that belongs to one program, or to one kind of context. So the same weights serve any series.
"""

import numpy as np

from perfcast.forecast.matching import CODE, DISTANCES, JOINT, LEVEL, MISSES, RUNNING, Matcher, Matches, Picks
from perfcast.forecast.regression import PREDICTION, Regression
from perfcast.forecast.series import BINS, UNKNOWN, Context
from perfcast.system.jit import kernel

REGRESSIONS = 3
LOOKED_BACK_AT = ("previous", "last", "predicted")  # the columns in which a candidate reads earlier rows
# The inputs of the regressions. All are differences from the last level, or from a running mean.
_LAGS = 12
_LEVEL_RATES, _CONTEXT_RATE = (0.1, 0.02, 0.003), 0.02  # weights of the newest window in the running means
_MISSES_SCALE, _CODE_SCALE = 0.5, 0.13
_CONSULTED = [JOINT, *map(RUNNING.index, [(LEVEL, 0.05), (LEVEL, 0.5), (LEVEL, 0.01), (MISSES, 0.3), (CODE, 0.3)])]
_WITH_OFFSETS = 2  # of those distances, the first so many also say how far the level has moved since their candidates
_SHARPNESS = 8  # a candidate's weight is its distance to minus this power
_OWN_INPUTS = _LAGS - 1 + len(_CONSULTED) + _WITH_OFFSETS + 1 + len(_LEVEL_RATES)


@kernel
def _subtract_running_means(values: np.ndarray, rates: np.ndarray, means: np.ndarray, counts: np.ndarray) -> None:
    """Each column's mean starts as a plain one. A row that is unknown becomes zeros."""
    for row in range(len(values)):
        if values[row, 0] != values[row, 0]:
            values[row] = 0
            continue
        counts[0] += 1
        for column in range(len(means)):
            means[column] += max(rates[column], 1 / counts[0]) * (values[row, column] - means[column])
            values[row, column] -= means[column]


class Reader:
    """Turns a series, a stretch at a time and in constant memory, into the mixer's columns."""

    def __init__(self, picks: Picks, context: Context) -> None:
        """Only the widths of `context` matter."""
        misses, code = context.misses.shape[1], context.code.shape[1]
        self._matcher = Matcher(picks, misses, code)
        self._past, self._last = np.full(picks.max_lag + 1, np.nan, np.float32), np.float32(BINS / 2)
        self._rates = np.array([*_LEVEL_RATES, *[_CONTEXT_RATE] * (misses + code)])
        self._scales = np.array([*[1] * len(_LEVEL_RATES), *[_MISSES_SCALE] * misses, *[_CODE_SCALE] * code])
        self._means, self._known = np.zeros(len(self._rates)), np.zeros(1)
        # The first is the steadiest, as it has few inputs. The second learns slowly, and the third quickly.
        every = _OWN_INPUTS + misses + code
        self._own = Regression(_OWN_INPUTS, prior=0.05, drift=1e-3)
        self._slow, self._quick = Regression(every, prior=0.05, drift=1e-4), Regression(every, prior=0.02, drift=5e-3)

    def read(self, previous: np.ndarray, context: Context) -> dict[str, np.ndarray]:
        """previous[t] is the level of the window before t, or UNKNOWN, and `context` has a row for that window."""
        values = np.column_stack([previous, *context]).astype(np.float32)
        values[previous == UNKNOWN] = np.nan
        known = np.concatenate([[self._last], values[:, 0]])
        known = known[np.maximum.accumulate(np.where(np.isnan(known), 0, np.arange(len(known))))]
        past = np.concatenate([self._past, values[:, 0]])
        self._past, self._last = past[-len(self._past) :], known[-1]

        lags, distances = self._matcher.read(values)
        np.log(np.add(distances, 0.1, out=distances), out=distances)
        inputs = np.column_stack([*self._from_past(past, Matches(lags, distances)), self._deviations(values)])
        steps = np.diff(past[-len(values) - 1 :]).astype(float)
        regressions = [self._own.read(inputs[:, :_OWN_INPUTS], steps), self._slow.read(inputs, steps)]
        regressions.append(self._quick.read(inputs, steps))
        return {
            "previous": previous.astype(np.float32),
            "last": known[1:],  # an unknown window repeats the one before
            "steps": np.diff(known),
            "lags": lags,
            "distances": distances.astype(np.float16),
            "closest": distances.min(axis=1)[:, :DISTANCES].astype(np.float16),
            "regressions": np.stack(regressions, axis=1),
            "predicted": known[1:] + regressions[1][:, PREDICTION],
        }

    def _from_past(self, past: np.ndarray, matches: Matches) -> list[np.ndarray]:
        """Earlier levels, the mean of what followed each distance's candidates, and a constant."""
        rows = np.arange(len(self._past), len(past))[:, None]
        recent, followers, offsets = (
            np.nan_to_num(past[rows - back] - past[rows])
            for back in (np.arange(1, _LAGS), matches.lags.clip(min=1) - 1, matches.lags)
        )
        weights = np.exp(-_SHARPNESS * matches.distances[..., _CONSULTED]) * (matches.lags > 0)[..., None]
        weights /= weights.sum(axis=1, keepdims=True).clip(min=1e-30)
        means = np.einsum("wc,wcd->wd", followers, weights)
        return [recent, means, np.einsum("wc,wcd->wd", offsets, weights[..., :_WITH_OFFSETS]), np.ones(len(rows))]

    def _deviations(self, values: np.ndarray) -> np.ndarray:
        """Of the level, and then of the context, from their running means."""
        deviations = np.column_stack([values[:, :1].repeat(len(_LEVEL_RATES) - 1, axis=1), values]).astype(float)
        _subtract_running_means(deviations, self._rates, self._means, self._known)
        return deviations * self._scales
