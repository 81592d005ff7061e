"""Measured traits of a workload, which may explain how predictable it is."""

import numpy as np
import pandas as pd

from perfcast.forecast.series import to_levels

TRAITS = ("code_bytes", "functions", "phase_windows", "periodicity", "curve_slope", "miss_ratio")
_FEWEST_PERIODS = 4  # in a run, for a cycle to count


def periodicity(rates: np.ndarray) -> float:
    """The most that the autocorrelation of log rates climbs back after a fall: 1 for a pure cycle, near 0 for none.

    A trend or a single step has a high autocorrelation too, but one that only falls.
    """
    levels = to_levels(rates)
    if len(levels) < 2 * _FEWEST_PERIODS or not np.ptp(levels):
        return np.nan
    power = np.abs(np.fft.rfft(levels - levels.mean(), 2 * len(levels))) ** 2
    covariances = np.fft.irfft(power)[: len(levels) // _FEWEST_PERIODS + 1]
    correlations = np.maximum(covariances / covariances[0], 0)
    return float((correlations - np.minimum.accumulate(correlations)).max())


def curve_slope(misses: pd.Series, cache_bytes: int) -> float:
    """How steeply misses fall with size, on log scales, between the sizes on either side of this one.

    `misses` are by size, rising. A slope of 1 means that twice the cache has half the misses.
    """
    place = misses.index.get_loc(cache_bytes)
    around = misses.iloc[max(place - 1, 0) : place + 2].clip(lower=1)
    if len(around) < 2:
        return np.nan
    return float(np.log(around.iloc[0] / around.iloc[-1]) / np.log(around.index[-1] / around.index[0]))


def functions_in_a_window(mix: pd.DataFrame, windows: int) -> float:
    """In the median window, the number of equally busy functions that would have the same entropy."""
    entropies = np.bincount(mix.window, -mix.share * np.log(mix.share))[:windows]
    return float(np.exp(np.median(entropies)))


def phase_windows(phases: np.ndarray) -> float:
    """The mean length of a visit to a phase. With one phase, that is as long as the trace."""
    return len(phases) / (1 + np.count_nonzero(np.diff(phases)))
