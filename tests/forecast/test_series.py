import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

from perfcast.cache.reading import miss_rates
from perfcast.errors import PerfcastError
from perfcast.forecast.scores import difference, interval
from perfcast.forecast.series import TEST, TRAIN, VALIDATION, Series, deal, to_bins
from perfcast.forecast.settings import Split
from perfcast.tables import write_table


def test_bins():
    assert to_bins([0, 1e-7, 1e-6, 1e-3, 0.1, 0.99, 1]).tolist() == [0, 0, 0, 128, 213, 255, 255]


def test_every_tenth_of_a_run_has_contiguous_chunks_of_each_part():
    assert deal(1000, Split()).tolist() == ([TRAIN] * 70 + [VALIDATION] * 10 + [TEST] * 20) * 10


@pytest.mark.parametrize("length", range(30, 60, 7))
def test_short_series_have_every_part(length):
    for split in (Split(), Split(test=0.8, validation=0.1), Split(test=0.01, validation=0.01)):
        assert set(deal(length, split)) == {TRAIN, VALIDATION, TEST}


def test_a_series_too_short_to_split():
    with pytest.raises(PerfcastError, match="ls has 3 whole windows"):
        Series.from_rates("ls", np.zeros(3), Split())


def test_rates_come_from_the_whole_windows_of_the_busiest_process(tmp_path):
    rows = [(0, 0, 100, 9, 9), (1, 0, 100, 40, 10), (1, 1, 100, 0, 0), (1, 2, 7, 2, 2)]
    table = pd.DataFrame(rows, columns=["process", "window", "instructions", "accesses", "misses"])
    write_table(tmp_path / "t.parquet", table.assign(stream="data", line_bytes=64, cache_bytes=512))
    assert miss_rates(tmp_path / "t.parquet", "data", 64, 512).tolist() == [0.25, 0]
    assert miss_rates(tmp_path / "t.parquet", "data", 64, 512, process=0).tolist() == [1]
    with pytest.raises(PerfcastError, match="cache_bytes 512"):
        miss_rates(tmp_path / "t.parquet", "data", 64, 1024)


def test_intervals_cover_the_mean_of_a_correlated_series():
    rng = np.random.default_rng(0)
    bounds = [interval(np.convolve(rng.normal(size=2020), np.ones(21), "valid"))[1:] for _ in range(400)]
    assert 0.91 < np.mean([low < 0 < high for low, high in bounds]) < 0.98


def test_groups_differ_by_welchs_interval():
    first, second = np.random.default_rng(0).normal(size=(2, 7))
    assert difference(first, 3 * second[:5])[1:] == pytest.approx(
        ttest_ind(first, 3 * second[:5], equal_var=False).confidence_interval()
    )
