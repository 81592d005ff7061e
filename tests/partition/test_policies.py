"""Partitioning against exhaustive search and hand-worked cases."""

import itertools

import numpy as np
import pytest

from perfcast.partition import policies
from perfcast.partition.compare import compare_policies
from perfcast.partition.settings import Partitioning


def test_splits_use_the_whole_cache_and_starve_nobody():
    assert (policies.all_splits(3, 4) + 1).tolist() == [[1, 1, 2], [1, 2, 1], [2, 1, 1]]


def test_a_partition_that_grows_pays_to_refill():
    curves = np.array([[[1000, 100, 90], [50, 50, 50]]] * 2, float)
    start, grown = np.array([0, 1]), np.array([[1, 0]] * 2)
    assert policies.total_misses(curves, grown, start, unit_lines=64).tolist() == [100 + 64 + 50, 100 + 50]
    assert policies.total_misses(curves, grown, start, unit_lines=5000).tolist() == [1000 + 50, 100 + 50]


@pytest.mark.parametrize("seed", range(10))
def test_the_oracle_equals_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    curves, splits = -np.sort(-rng.integers(300, size=(4, 3, 5)).astype(float)), policies.all_splits(3, 5)
    start, unit_lines = splits[seed % len(splits)], rng.choice([3, 40])
    least = min(
        policies.total_misses(curves, np.array(path), start, unit_lines).sum()
        for path in itertools.product(splits, repeat=4)
    )
    assert (
        policies.total_misses(curves, policies.oracle(curves, splits, start, unit_lines), start, unit_lines).sum()
        == least
    )


def test_alternating_needs_fool_the_last_window_and_not_a_true_forecast():
    needy, idle = [1000, 1000, 0, 0], [0, 0, 0, 0]
    curves = np.array([[needy, idle], [idle, needy]] * 5, float)
    totals = compare_policies(curves[1:], curves[:-1], curves[1:], unit_lines=10)
    assert totals["equal"] == totals["last_window"] == 9000
    assert totals["best_fixed"] == 4010
    assert totals["forecast"] == totals["oracle"] == 10 + 8 * 20


def test_mixes_are_fixed_by_names_and_seed():
    mixes = Partitioning().fixed_mixes(list("abcdefgh"), 0)
    assert mixes == Partitioning().fixed_mixes(list("abcdefgh"), 0)
    assert (len(set(mixes)), {len(set(mix)) for mix in mixes}) == (12, {4})
    assert Partitioning().fixed_mixes(["a", "b"], 0) == [("a", "b")]
