"""Forecast a workload's whole miss curve, one window ahead.

The mixer says which earlier windows the next will resemble. Their curves, the latest
curves and running means are the inputs of a forest that is trained on the windows before the test ones.
"""

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor

from perfcast.forecast.forecaster import Forecaster
from perfcast.forecast.series import Context, to_levels
from perfcast.system import machine

_MEMORIES = (0.5, 0.1, 0.02)
_PROBES = 4  # sizes whose series the mixer reads
_MOST_IN_TREE = 20_000  # windows


def _resembling(forecaster: Forecaster, rates: np.ndarray, curves: np.ndarray, context: Context | None) -> np.ndarray:
    """For each window but the first, earlier curves averaged with the mixer's weights."""
    stream, parts = forecaster.stream((), context), []
    for read in stream.stretches(to_levels(rates[:-1])):
        lags, weights = stream.resemblances()
        parts.append(np.einsum("wc,wcu->wu", weights, curves[read[:, None] - lags.clip(min=1)]))
    return np.concatenate(parts)


def forecast_curves(
    forecaster: Forecaster,
    curves: np.ndarray,
    accesses: np.ndarray,
    first_test: int,
    seed: int,
    context: Context | None = None,
) -> np.ndarray:
    """Expected misses as [window, size], from `first_test` on. Each uses earlier windows alone."""
    probes = np.linspace(0, curves.shape[1] - 1, _PROBES).astype(int)
    guesses = [_resembling(forecaster, curves[:, size] / accesses.clip(min=1), curves, context) for size in probes]
    guesses += [pd.DataFrame(curves[:-1]).ewm(alpha=memory).mean().to_numpy() for memory in _MEMORIES]
    recent = [np.vstack([curves[:1].repeat(lag, axis=0), curves[: len(curves) - 1 - lag]]) for lag in range(3)]
    base = np.mean(guesses[:_PROBES], axis=0)
    inputs = np.hstack(
        [base, *(guess[:, probes] - base[:, probes] for guess in (*guesses, *recent)), accesses[:-1, None]]
    )
    sampling = {"bootstrap": True, "max_samples": _MOST_IN_TREE} if first_test > _MOST_IN_TREE else {}
    forest = ExtraTreesRegressor(100, min_samples_leaf=5, max_features=0.33, random_state=seed, **sampling)
    forest.n_jobs = machine.usable_cpus()
    forest.fit(inputs[: first_test - 1], (curves[1:] - base)[: first_test - 1])
    forest.n_jobs = 1  # threads would add the trees up in any order
    return (base[first_test - 1 :] + forest.predict(inputs[first_test - 1 :])).clip(min=0)
