"""Traits, their correlations with scores, and what the report says of those."""

import numpy as np
import pandas as pd
import pytest

from perfcast.phases.correlation import FEWEST_PROGRAMS, correlations, rank_correlation
from perfcast.phases.traits import TRAITS, curve_slope, functions_in_a_window, periodicity, phase_windows
from perfcast.report.cache.phase_finding import finding
from perfcast.report.cache.traits import trait_blocks


def noise(rng, programs):
    table = pd.DataFrame(rng.random((programs, 1 + len(TRAITS))), columns=["log_likelihood", *TRAITS])
    return table.assign(series=table.index.astype(str), program=table.index.astype(str), model="ngram")


def said(workloads):
    answer, *_ = trait_blocks(workloads, correlations(workloads, TRAITS))
    return " ".join([answer.text, *answer.items])


def test_only_a_cycle_is_periodic():
    time = np.arange(2000)
    assert periodicity(np.where(time % 50 < 10, 0.1, 0.001)) > 0.95
    assert periodicity(np.where(time % 2, 0.1, 0.001)) > 0.95
    for rates in (
        np.geomspace(1e-4, 0.1, 2000),
        np.where(time < 700, 0.1, 0.01),
        np.random.default_rng(0).random(2000),
    ):
        assert periodicity(rates) < 0.1
    assert np.isnan(periodicity(np.full(2000, 0.1)))


def test_the_slope_is_a_power_laws_exponent():
    sizes = np.array([1024, 4096, 8192, 65536])
    for size in sizes:
        assert curve_slope(pd.Series(1e9 / np.sqrt(sizes), sizes), size) == pytest.approx(0.5)
    assert curve_slope(pd.Series(0, sizes), 4096) == 0
    assert np.isnan(curve_slope(pd.Series([5], [4096]), 4096))


def test_functions_and_phase_length():
    mix = pd.DataFrame({"window": [0, 0, 0, 0, 1], "share": [0.25, 0.25, 0.25, 0.25, 1]})
    assert functions_in_a_window(mix, 1) == pytest.approx(4)
    assert phase_windows(np.array([0, 0, 0, 1, 1, 0])) == 2


@pytest.mark.parametrize("programs", [FEWEST_PROGRAMS, 8, 30])
def test_noise_seldom_gives_a_finding(programs):
    rng, level = np.random.default_rng(programs), 1 - 0.05 / len(TRAITS)
    pairs = (map(pd.Series, rng.random((2, programs))) for _ in range(3000))
    _, low, high = np.array([rank_correlation(*pair, level) for pair in pairs]).T
    assert len(TRAITS) * (low * high > 0).mean() < 0.06


def test_a_true_relation_is_found_with_its_direction():
    workloads = noise(np.random.default_rng(0), FEWEST_PROGRAMS)
    assert "none of 6 traits" in said(workloads)
    workloads["code_bytes"] = 1e5 * np.exp(-workloads.log_likelihood)
    assert "Code footprint: programs with higher values are less predictable" in said(workloads)
    found = correlations(workloads, TRAITS).iloc[0]
    assert (found.correlation, found.low) == pytest.approx((-1, -1))
    assert -0.6 < found.high < 0


def test_the_finding_names_only_the_traits_that_are_clearly_related():
    def found(table):
        return finding(pd.DataFrame(), correlations(table, TRAITS), "ngram")

    workloads = noise(np.random.default_rng(0), FEWEST_PROGRAMS)
    assert "none of 6 traits clearly goes with predictable miss rates" in found(workloads).text
    assert "takes 7 programs and it has 6" in found(workloads[1:]).text
    workloads["code_bytes"] = -workloads.log_likelihood
    assert 'tend to have lower values of "Code footprint", though that shows no cause.' in found(workloads).text
    assert not found(workloads).caution
    assert "seed" in found(workloads.assign(phase_windows=workloads.log_likelihood)).caution


def test_a_programs_workloads_count_once():
    workloads = noise(np.random.default_rng(0), 30)
    workloads = workloads.assign(program=workloads.index % 6, periodicity=workloads.log_likelihood)
    assert correlations(workloads, TRAITS).correlation.isna().all()
    assert "takes 7 programs, and this run has 6" in said(workloads)


def test_a_trait_that_is_missing_or_constant_gets_no_estimate():
    workloads = noise(np.random.default_rng(0), 9).assign(functions=np.nan, curve_slope=0.0)
    found = correlations(workloads, TRAITS).set_index("trait")
    assert found.index[found.low.isna()].tolist() == ["functions", "curve_slope"]
    assert "of 4 traits" in said(workloads)
