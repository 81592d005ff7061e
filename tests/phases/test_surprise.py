"""The split of surprise, and what the report says of it, on made-up likelihoods."""

import numpy as np
import pandas as pd
import pytest

from perfcast.phases.surprise import at_changes, split_surprise
from perfcast.report.cache.phase_finding import finding
from perfcast.report.cache.surprise import surprise_blocks


def made_up(rng, excess, windows=400):
    """A tenth of the windows are at changes, in threes, and neighbouring windows are alike."""
    is_at_change = np.repeat(rng.random(windows // 3) < 0.1, 3)
    slow = np.repeat(rng.exponential(0.5, windows), 8)[: len(is_at_change)]
    return is_at_change, -(slow + rng.exponential(1.5 + excess * is_at_change))


def test_a_change_covers_three_windows_and_the_start_is_none():
    assert np.flatnonzero(at_changes(np.array([0, 0, 0, 0, 1, 1, 1, 1, 1, 0]))).tolist() == [3, 4, 5, 8, 9]
    assert not at_changes(np.zeros(1, int)).any()


def test_shares_and_means_are_exact():
    is_at_change = np.arange(100) % 10 == 0
    split = split_surprise(is_at_change, np.where(is_at_change, -9.0, -1.0))
    assert split == pytest.approx((100, 0.1, 0.5, 0.5, 0.5, 9, 1, 8, 8, 8))


@pytest.mark.parametrize("excess", [0, 3])
def test_intervals_cover_the_truth(excess):
    rng, share = np.random.default_rng(excess), 0.1 * (2 + excess) / (2 + 0.1 * excess)
    splits = pd.DataFrame(split_surprise(*made_up(rng, excess)) for _ in range(1000)).dropna()
    assert len(splits) > 900
    assert 0.93 < ((splits.excess_low < excess) & (excess < splits.excess_high)).mean() < 0.99
    assert 0.93 < ((splits.surprise_share_low < share) & (share < splits.surprise_share_high)).mean() < 0.99


@pytest.mark.parametrize(
    ("is_at_change", "nats", "phases", "said"),
    [
        (np.arange(200) % 10 == 0, 9, 2, "Harder to forecast at changes: w (50.0% of the surprise, in 10.0% of"),
        (np.arange(200) % 10 == 0, 0.5, 2, "Easier to forecast at changes"),
        (np.arange(200) % 7 == 0, 1, 2, "No clear difference"),
        (np.arange(200) % 10 > 0, 1, 2, "in 0 of those ngram is clearly more surprised"),
        (np.arange(200) < 3, 50, 2, "Too little to compare"),
        (np.ones(200, bool), 1, 2, "Too little to compare: w (100.0% of the surprise, in 100.0% of the windows)"),
        (np.zeros(200, bool), 1, 2, "No change falls in a test window: w"),
        (np.zeros(6, bool), 1, 1, "Only one phase was found"),
    ],
)
def test_the_report_claims_only_what_the_windows_show(is_at_change, nats, phases, said):
    split = split_surprise(is_at_change, np.where(is_at_change, -nats, -1.0))
    answer, table = surprise_blocks(pd.DataFrame([split]).assign(series="w", phases=phases), "ngram")
    assert said in " ".join([answer.text, *answer.items])
    assert "nan" not in " ".join(map(str, table.frame.fillna("").iloc[0]))


def test_the_finding_counts_only_the_workloads_that_can_be_judged():
    tenth, few = np.arange(200) % 10 == 0, np.arange(200) < 3
    cases = [(tenth, 9), (tenth, 5), (tenth, 0.5), (tenth, 1), (few, 50)]
    splits = pd.DataFrame(split_surprise(at, np.where(at, -nats, -1.0)) for at, nats in cases).assign(phases=2)
    too_few = pd.DataFrame(
        {"trait": ["miss_ratio"], "programs": 5, "correlation": np.nan, "low": np.nan, "high": np.nan}
    )
    found = finding(splits, too_few, "ngram")
    assert "Of 4 workloads with enough changes" in found.text
    assert found.text.endswith("harder to forecast than the rest in 2, and easier in 1.")
    assert sum(row.cells[1].value for row in found.exhibit.rows) == 5
    assert "harder" not in finding(splits[4:], too_few, "ngram").text
