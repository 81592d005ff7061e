"""The mixer as users keep it: on series with known entropy, from the command line, and window by window."""

import io

import numpy as np
import pandas as pd
import pytest

from perfcast.errors import PerfcastError
from perfcast.forecast.forecast import forecast
from perfcast.forecast.forecaster import Forecaster
from perfcast.forecast.series import bin_rates, to_bins
from perfcast.forecast.settings import ForecastSettings, SeriesSettings
from source_rates import read_rates

SMALL = {"width": 16, "steps": 100, "validate_every": 50, "batch": 8}
LEVELS = np.array([60, 110, 150, 200])


def markov_chain(length, seed=0):
    """Each level is followed by the next with probability 0.8, and otherwise by the one after that."""
    steps = np.random.default_rng(seed).choice([1, 2], length, p=[0.8, 0.2])
    return bin_rates(LEVELS[np.cumsum(steps) % 4] + 0.5), -(0.8 * np.log(0.8) + 0.2 * np.log(0.2))


def run(folder, rates, **settings):
    pd.DataFrame({"series": "s", "miss_rate": rates}).to_csv(folder / "rates.csv", index=False)
    settings = dict.fromkeys(("lstm", "wavenet", "samplernn", "mixer"), SMALL) | settings
    return forecast([folder / "rates.csv"], folder / "out", settings=ForecastSettings.parse(settings)).set_index(
        "model"
    )


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chain")
    return folder / "out", run(folder, markov_chain(6000)[0], mixer=SMALL | {"steps": 250, "learning_rate": 0.02})


def test_bins_and_their_rates_agree():
    assert to_bins(bin_rates(np.arange(256) + 0.5)).tolist() == list(range(256))
    assert bin_rates(np.array([0, 256])).tolist() == [0, 1]


def test_nothing_predicts_independent_uniform_bins(tmp_path):
    scores = run(tmp_path, bin_rates(np.random.default_rng(0).integers(256, size=3000) + 0.5))
    assert len(scores) == 8
    assert (scores.low <= -np.log(256) + 1e-9).all()


def test_a_markov_chain_is_learnt_to_its_entropy_and_no_further(chain):
    scores, entropy = chain[1], markov_chain(1)[1]
    assert scores.log_likelihood.max() == pytest.approx(-entropy, abs=0.05)
    assert scores.log_likelihood["mixer"] > scores.log_likelihood["marginal"] + 0.5
    assert (scores.low <= -entropy).all()


def test_intervals_are_calibrated_and_knowledge_fades_with_the_horizon(chain):
    outcomes = pd.read_parquet(chain[0] / "forecaster/outcomes.parquet")
    assert outcomes.window.min() == 4800
    assert outcomes["rank"].between(0.05, 0.95).mean() == pytest.approx(0.9, abs=0.03)
    by_horizon = outcomes.groupby("horizon").log_likelihood.mean()
    assert by_horizon[1] > -np.log(4) + 0.05 > by_horizon[32]


def test_one_window_at_a_time_equals_the_whole_series(chain):
    model, (rates, _) = Forecaster.load(chain[0]), markov_chain(9000, seed=1)
    stream = model.stream(rates[:8990])
    for rate in rates[8990:]:
        stream.update(rate)
    np.testing.assert_allclose(
        stream.distribution(5).probability, model.stream(rates).distribution(5).probability, atol=1e-4
    )
    whole = model.forecast_all(rates[:50], horizon=3)
    last = whole[whole.window - whole.horizon == 39].reset_index(drop=True)
    pd.testing.assert_frame_equal(last, model.stream(rates[:40]).forecast(3))


def test_intervals_are_the_distributions_quantiles(chain):
    stream = Forecaster.load(chain[0]).stream(markov_chain(300, seed=2)[0])
    bins, row = stream.distribution(), stream.forecast(1, level=0.8).iloc[0]
    assert bins.probability.sum() == pytest.approx(1)
    low, median, high = np.searchsorted(bins.probability.cumsum(), [0.1, 0.5, 0.9])
    assert (row.low, to_bins([row["median"]])[0], row.high) == (bins.low[low], median, bins.high[high])
    with pytest.raises(PerfcastError, match="from 1 to 32"):
        stream.forecast(33)
    with pytest.raises(PerfcastError, match="not within"):
        stream.update(1.5)


def test_predict_from_a_file_and_from_standard_input(chain, perfcast, tmp_path):
    lines = "".join(f"{rate}\n" for rate in markov_chain(40, seed=3)[0])
    (tmp_path / "new.csv").write_text("miss_rate\n" + lines)
    at_end = pd.read_csv(io.StringIO(perfcast("predict", chain[0], "new.csv", "--horizon", 2).stdout))
    live = pd.read_csv(io.StringIO(perfcast("predict", chain[0], "-", "--horizon", 2, input=lines).stdout))
    assert (at_end.window.tolist(), len(live)) == ([40, 41], 80)
    pd.testing.assert_frame_equal(at_end.drop(columns="series"), live.tail(2).reset_index(drop=True))


def test_a_forecaster_of_version_1_forecasts_as_that_release_did(version_1):
    rates = 10 ** (np.tile([-1, -3, -2.5, -2, -3.5, -1.5, -2.2], 90) + np.sin(np.arange(630.0) ** 2) / 20)
    stream = Forecaster.load(version_1 / "cache/forecaster").stream(rates)
    for horizon, released in {1: (185.3299, 0.093288), 4: (165.7124, 0.092902)}.items():
        bins = stream.distribution(horizon)
        assert (bins.bin @ bins.probability, bins.probability.max()) == pytest.approx(released, rel=1e-4)


def test_a_constant_series_works(tmp_path):
    scores = run(tmp_path, np.zeros(40), models=["marginal", "delta", "ngram", "mixer"])
    assert (scores.log_likelihood > -0.3).all()


def test_the_command_writes_a_report(tmp_path, perfcast):
    pd.DataFrame({"Series": "<i>", "Miss rate": markov_chain(100)[0]}).to_csv(tmp_path / "r.csv", sep=";", decimal=",")
    assert "ngram has the smallest" in perfcast("forecast", "r.csv", "-o", "out", "--models", "marginal,ngram").stdout
    assert "&lt;i&gt;" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("has_windows", [True, False])
def test_series_that_differ_in_case_alone(tmp_path, has_windows):
    def lengths(names, windows):
        table = pd.DataFrame({"series": names, "miss_rate": 0.1, "window": windows})
        table.iloc[:, : 2 + has_windows].to_csv(tmp_path / "r.csv", index=False)
        return [len(rates) for rates in read_rates([tmp_path / "r.csv"], SeriesSettings()).values()]

    assert lengths(["zstd -b"] * 40 + ["zstd -B"] * 40, [*range(40)] * 2) == [40, 40]
    assert lengths(["gzip"] * 70 + ["GZip"] * 10, range(80)) == [80]


def test_rows_are_put_in_window_order(tmp_path):
    (tmp_path / "r.csv").write_text("series,window,miss_rate\na,1,0.2\nb,7,1\na,0,0.1\n")
    rates = read_rates([tmp_path / "r.csv"], SeriesSettings())
    assert {name: values.tolist() for name, values in rates.items()} == {"a": [0.1, 0.2], "b": [1]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("series,miss_rate\na,0.1\nb,12\n", "series b: row 3: miss_rate '12' is outside [0, 1]"),
        ("series,miss_rate\na,0.1\na,\na,0.1\n", "series a: row 3: miss_rate '' is a gap"),
        ("series,miss_rate\na,3%\n", "row 2: miss_rate '3%' is not a plain number"),
        ("series,window,miss_rate\na,0,0.1\na,2,0.1\n", "series a: row 3: window '2' leaves a gap"),
        ("series,miss_rate\na,0.1\n", "a has 1 whole windows"),
        ("series,rate\na,0.1\n", "no column named miss_rate"),
    ],
)
def test_bad_series_are_refused_by_name_and_row(tmp_path, refused, text, message):
    (tmp_path / "r.csv").write_text(text)
    refused("forecast", "r.csv", "-o", "out", saying=message)
