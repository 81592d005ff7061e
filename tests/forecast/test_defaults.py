"""The networks' defaults follow the number of windows, and what the user sets does not."""

import json

import numpy as np
import pytest

from perfcast.errors import PerfcastError
from perfcast.forecast.model_fitting import fit
from perfcast.forecast.series import Series
from perfcast.forecast.settings import NETWORKS, ForecastSettings, Split


@pytest.mark.parametrize(
    ("windows", "expected"),
    [
        (30, (96, 64, 16, 0.5)),
        (20_000, (96, 64, 16, 0.5)),
        (70_711, (118, 32, 32, 0.128)),  # the geometric mean of each pair
        (250_000, (144, 16, 64, 0.033)),
        (10**7, (144, 16, 64, 0.033)),
    ],
)
def test_defaults_move_from_short_to_long(windows, expected):
    lstm = ForecastSettings().training("lstm", windows)
    assert (lstm.width, lstm.unroll, lstm.batch, lstm.dropout) == expected


def test_a_key_that_is_set_stays_though_the_settings_pass_through_a_file():
    given = ForecastSettings.parse({"lstm": {"dropout": 0.5, "steps": "1e2"}})
    lstm = ForecastSettings.model_validate_json(given.model_dump_json()).training("lstm", 10**6)
    assert (lstm.dropout, lstm.steps, lstm.width) == (0.5, 100, 144)


@pytest.mark.parametrize("frames", [(2, 4, 8), (4, 8, 32), (8, 16, 64)])
def test_the_settings_are_valid_for_any_number_of_windows(frames):
    settings = ForecastSettings.parse({"samplernn": {"frames": frames}})
    for windows in np.geomspace(30, 10**6, 100):
        for model in NETWORKS:
            training = settings.training(model, windows)
            assert type(training).parse(training.model_dump()) == training


def test_a_bad_key_is_refused_before_any_series_is_read():
    with pytest.raises(PerfcastError, match=r"^samplernn: frames must rise"):
        ForecastSettings.parse({"samplernn": {"unroll": 20}})


def test_a_fit_counts_the_windows_of_all_its_series(tmp_path):
    all_series = [Series.from_rates(name, np.full(20_000, 0.1), Split()) for name in "ab"]
    fit("lstm", all_series, ForecastSettings.parse({"lstm": {"steps": 1, "width": 2}}), 0, tmp_path / "fit")
    stored = json.loads((tmp_path / "fit/model.json").read_text())["settings"]
    assert (stored["width"], stored["batch"], stored["unroll"]) == (2, 23, 44)
