"""Phases of made-up runs, whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from perfcast.phases.clustering import MOST_PHASES, find_phases, points_of
from perfcast.phases.functions import phase_functions


def sampled(shares, rng, samples=256):
    """The mix of code that a trace would record, from the true shares as [window, function]."""
    hits = rng.multinomial(samples, shares / shares.sum(axis=1, keepdims=True))
    windows, functions = np.nonzero(hits)
    names = pd.Categorical.from_codes(functions, [f"f{number}" for number in range(shares.shape[1])])
    return pd.DataFrame({"window": windows, "object": "a.out", "function": names, "share": hits[hits > 0] / samples})


def found(shares, rng, samples=256):
    return find_phases(points_of(sampled(shares, rng, samples), len(shares)))


@pytest.mark.parametrize("samples", [32, 256])
@pytest.mark.parametrize("functions", [1, 2, 20, 2000])
@pytest.mark.parametrize("windows", [5, 30, 600])
def test_a_uniform_program_has_one_phase(windows, functions, samples):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        assert not found(np.tile(rng.dirichlet(np.ones(functions)), (windows, 1)), rng, samples).any()


@pytest.mark.parametrize("seed", range(5))
def test_a_mix_that_only_wobbles_has_one_phase(seed):
    rng = np.random.default_rng(seed)
    assert not found(rng.dirichlet(np.full(4, 5), 1000), rng).any()


@pytest.mark.parametrize("seed", range(20))
def test_recurring_phases_are_recovered(seed):
    rng = np.random.default_rng(seed)
    count = 2 + seed % (MOST_PHASES - 1)
    truth = np.repeat(np.tile(rng.permutation(count), 8), rng.integers(1, 40, 8 * count))
    mixes = 0.5 * rng.dirichlet(np.ones(60)) + 0.5 * rng.dirichlet(np.full(60, 0.05), count)
    assert (found(mixes[truth], rng) == pd.factorize(truth)[0]).all()


def test_a_phase_of_single_windows_is_kept():
    truth = (np.arange(900) % 30 == 29).astype(int)
    assert (found(np.array([[1, 0], [0.7, 0.3]])[truth], np.random.default_rng(0)) == truth).all()


def test_windows_that_hold_a_change_are_no_phase():
    turn = [[1, 0]] * 4 + [[0.6, 0.4]] + [[0, 1]] * 4 + [[0.4, 0.6]]
    assert found(np.tile(turn, (30, 1)), np.random.default_rng(0)).max() == 1


def test_a_drift_to_other_code_is_cut_with_little_flicker():
    share = np.linspace(0, 1, 2000)
    phases = found(np.column_stack([share, 1 - share]), np.random.default_rng(0))
    assert phases.max() >= 1
    assert np.count_nonzero(np.diff(phases)) < 10


def test_many_phases_are_joined_into_a_few():
    assert found(np.eye(12)[np.arange(1200) // 100], np.random.default_rng(0)).max() == MOST_PHASES - 1


def test_functions_have_their_shares_in_a_phase_and_outside_it():
    rows = [(0, "f", 1.0), (1, "f", 0.5), (1, "g", 0.5), (2, "g", 1.0), (3, "partial", 1.0)]
    mix = pd.DataFrame(rows, columns=["window", "function", "share"]).assign(object="a.out")
    table = phase_functions(mix, np.array([0, 0, 1])).drop(columns="object")
    assert table.to_numpy().tolist() == [[0, "f", 0.75, 0], [0, "g", 0.25, 1], [1, "g", 1, 0.25]]
