"""The match model and the regressions, against plain versions and on series whose structure is known."""

import numpy as np
import pytest

from perfcast.forecast.evidence import Reader
from perfcast.forecast.matching import DISTANCES, JOINT, RUNNING, Matcher, Picks
from perfcast.forecast.regression import LAST_ERROR, PREDICTION, USUAL_ERROR, Regression
from perfcast.forecast.series import BINS, UNKNOWN, Context

MAX_LAG = 1024
PICKS = Picks(3, [2] * DISTANCES, MAX_LAG)


def plain_distances(values, misses_columns):
    """After the last window, as [distance, lag - 1]."""
    past = np.vstack([np.full((MAX_LAG + 1, values.shape[1]), np.nan), values])
    running = np.full((JOINT, MAX_LAG), 4.0)
    for now in range(MAX_LAG + 1, len(past)):
        then = now - np.arange(1, MAX_LAG + 1)
        apart, before = past[now] - past[then], past[now - 1, 0] - past[then - 1, 0]
        views = np.split(apart, [1, 1 + misses_columns], axis=1)
        level, misses, code = (np.mean(view**2, axis=1) ** 0.25 for view in views)
        gaps = [level, np.sqrt(abs(apart[:, 0] - before)), misses, code]
        for distance, (compared, rate) in zip(running, RUNNING, strict=True):
            distance += np.nan_to_num(rate * (gaps[compared] - distance))
    return np.vstack([running, running[[1, 3, 7, 10]].mean(axis=0)])


@pytest.mark.parametrize("seed", range(3))
def test_the_candidates_are_the_closest_lags(seed):
    rng = np.random.default_rng(seed)
    values = rng.uniform(0, 50, (300, 12)).astype(np.float32)
    values[rng.integers(290, size=30)] = np.nan
    matcher = Matcher(PICKS, 9, 2)
    lags, distances = [matcher.read(stretch) for stretch in np.split(values, [1, 120])][-1]
    lags, distances, expected = lags[-1], distances[-1], plain_distances(values, 9)
    np.testing.assert_allclose(distances[:, :DISTANCES], expected[:, lags - 1].T, rtol=1e-3)
    np.testing.assert_allclose(distances[:, -1], expected[JOINT, lags], rtol=1e-3)

    is_known = ~np.isnan(values[::-1, 0])
    chosen = [1, 2, 3]
    for by_lag in expected[::-1]:
        free = [lag for lag in range(1, len(values)) if is_known[lag] and is_known[lag - 1] and lag not in chosen]
        chosen += sorted(free, key=lambda lag: by_lag[lag - 1])[:2]
    assert lags.tolist() == chosen


def test_the_match_model_finds_a_long_period():
    period = np.random.default_rng(0).integers(BINS, size=700)
    matches = Matcher(PICKS).read(np.tile(period, 3)[:, None])
    assert matches.lags[-1, matches.distances[-1, :, 3].argmin()] == 700


def regressed(inputs, targets, drift):
    return Regression(inputs.shape[1], 1.0, drift).read(inputs, np.append(np.nan, targets[:-1]))


def test_a_regression_learns_a_linear_rule_in_spite_of_jumps():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2000, 5))
    truth = inputs @ [2, -1, 0, 0.5, 0]
    targets = truth + rng.normal(0, 0.2, 2000) + 100 * (np.arange(2000) % 400 == 50)
    found = regressed(inputs, targets, 0)
    assert abs(found[1000:, PREDICTION] - truth[1000:]).max() < 0.15
    np.testing.assert_allclose(found[1:, LAST_ERROR], (targets - found[:, PREDICTION])[:-1], atol=1e-4)
    assert found[-1, USUAL_ERROR] == pytest.approx(0.2 * np.sqrt(2 / np.pi), rel=0.3)


def test_only_a_regression_that_drifts_follows_a_rule_that_changes():
    inputs = np.random.default_rng(0).normal(size=(2000, 2))
    targets = np.where(np.arange(2000) < 1500, inputs[:, 0], inputs[:, 1])
    fixed, drifting = (abs(regressed(inputs, targets, drift)[:, PREDICTION] - targets)[-300:] for drift in (0, 5e-3))
    assert drifting.mean() < 0.05 < 0.5 < fixed.mean()


@pytest.mark.parametrize("seed", range(3))
def test_stretches_of_any_length_give_the_same_finite_columns(seed):
    """The series has constant stretches, the largest jumps, and unknown windows."""
    rng = np.random.default_rng(seed)
    previous = rng.choice([-0.5, 255.5, 100.25, UNKNOWN], 60).repeat(rng.integers(1, 20, 60))
    context = Context(rng.normal(100, 30, (len(previous), 4)), np.zeros((len(previous), 2)))
    whole, reader = Reader(PICKS, context).read(previous, context), Reader(PICKS, context)
    stretches = np.split(np.arange(len(previous)), np.sort(rng.choice(np.arange(1, len(previous)), 8, replace=False)))
    pieces = [reader.read(previous[rows], context.at(rows)) for rows in stretches]
    for name, values in whole.items():
        assert np.isfinite(values).all()
        np.testing.assert_allclose(np.concatenate([piece[name] for piece in pieces]), values, rtol=1e-3, atol=1e-3)
