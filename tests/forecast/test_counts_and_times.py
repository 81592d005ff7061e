"""Tables of misses and accesses, and how times get from an input to what is written."""

import io
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from perfcast.errors import PerfcastError
from perfcast.forecast.forecast import forecast
from perfcast.forecast.predict import predict
from perfcast.forecast.settings import ForecastSettings, SeriesSettings
from source_rates import read_rates

RATES = [0.1 if window % 8 < 4 else 0.25 for window in range(60)]
TINY = {"models": "marginal,mixer", "horizon": 4, "mixer": {"width": 4, "steps": 2, "validate_every": 1, "batch": 2}}


def write_perf_output(path, misses="cache-misses"):
    lines = [
        f"{window / 10:16.9f},{count},,{event},100000000,100.00,,\n"
        for window, rate in enumerate(RATES, 1)
        for count, event in ((2000 * window, "cache-references"), (round(2000 * window * rate), misses))
    ]
    path.write_text("# started on Tue Mar  2 10:00:00 2027\n\n" + "".join(lines))
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("timed")
    pd.DataFrame({"miss_rate": RATES}).to_csv(folder / "plain.csv", index=False)
    sources = [folder / "plain.csv", write_perf_output(folder / "perf.csv")]
    forecast(sources, folder / "out", settings=ForecastSettings.parse(TINY))
    return folder / "out"


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "t.csv").write_text(text)
        notes = []
        return read_rates([tmp_path / "t.csv"], SeriesSettings(), tell=notes.append), "\n".join(notes)

    return read_text


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_random_counts_are_read_back(tmp_path, name):
    rng = np.random.default_rng(0)
    accesses = rng.integers(1, 10**12, 80)
    table = pd.DataFrame({"Misses": rng.integers(accesses), "Accesses": accesses, "series": ["a", "b"] * 40})
    table = table.assign(window=table.index // 2, timestamp=1_800_000_000_000_000_001 + table.index // 2)
    shuffled = table.sample(frac=1, random_state=0)
    (shuffled.to_csv if name == "t.csv" else shuffled.to_parquet)(tmp_path / name, index=False)
    found = read_rates([tmp_path / name], SeriesSettings())
    assert {series: rates.to_dict() for series, rates in found.items()} == {
        series: dict(zip(rows.timestamp, rows.Misses / rows.Accesses, strict=True))
        for series, rows in table.groupby("series")
    }


@pytest.mark.parametrize(
    ("text", "rates", "note"),
    [
        ("A title\nmisses;accesses;cpu\n1;4;0\n", [0.25], "the column misses over the column accesses. Not used: cpu"),
        ("misses,accesses\n0,0\n1,2\n", [0, 0.5], "whose rate is taken as 0, as in a miss table: 1"),
        ("misses,accesses\n" + "".join(f"{n},{2 * n}\n" for n in range(1, 10)), [0.5] * 9, "running totals"),
        ("time,miss_rate\n1,0.1\n1,0.2\n", [0.1, 0.2], "repeat a time"),
        ("time,miss_rate\n01/02/2024,0.1\n", [0.1], "neither numbers nor ISO dates"),
    ],
)
def test_what_was_assumed_is_said(read, text, rates, note):
    found, notes = read(text)
    assert found["t"].tolist() == rates
    assert note in notes


@pytest.mark.parametrize("rows", ["1.200;2.400.000\n600;1.200.000", "1,200;2,400,000\n600;1,200,000"])
def test_accesses_settle_what_a_mark_in_the_misses_means(read, rows):
    assert read(f"misses;accesses\n{rows}\n")[0]["t"].tolist() == [0.0005] * 2


def test_a_rate_is_preferred_to_counts(read):
    assert read("misses,accesses,miss_rate\n1,2,0.1\n")[0]["t"].tolist() == [0.1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("misses,accesses\n3,2\n", "row 2: misses '3' is more than the accesses"),
        ("misses,accesses\n-1,2\n", "row 2: misses '-1' is not a count"),
        ("misses,accesses\n1,inf\n", "row 2: accesses 'inf' is not a count"),
        ("misses,accesses\n1,\n", "row 2: accesses '' is a gap"),
        ("misses,accesses\n" + "1,2\n" * 9 + "9,18\n", "row 11: misses '9' is the sum of the other rows"),
        ("series,misses,accesses\n" + "a,1,2\nb,1,2\n" * 5 + "all,10,20\n", "row 12: misses '10' is the sum"),
        ("misses,accesses\n1.200,50000\n", "row 2: misses '1.200' could have a thousands point"),
        ("misses,hits\n1,2\n", "nor both misses and accesses. The columns are misses, hits"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(PerfcastError, match=re.escape(message)):
        read(text)


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["2", "1", "3"], "row 3: time '1' is earlier than that of the window before"),
        (["1", "2", "mean"], "row 4: time 'mean' is not a time like the others"),
        (["1", "", "3"], "row 3: time '' is not a time"),
        (["1", "2", "inf"], "row 4: time 'inf' is not a time"),
        (["1.5", "2,5", "3"], "other rows have a decimal comma"),
        (["2027-03-01 09:00Z", "2027-03-01 12:00+02:00", "2027-03-01 13:00"], "row 4: time '2027-03-01 13:00' is not"),
    ],
)
@pytest.mark.parametrize("more", [{}, {"window": range(3)}])
def test_flawed_times_are_left_out_and_the_rates_kept(read, times, cause, more):
    found, notes = read(pd.DataFrame({"time": times, "miss_rate": [0.1, 0.2, 0.3], **more}).to_csv(index=False))
    pd.testing.assert_series_equal(found["t"], pd.Series([0.1, 0.2, 0.3], name="miss_rate"))
    assert "the column time is not used" in notes
    assert cause in notes


@pytest.mark.parametrize(
    ("times", "ahead"),
    [
        (np.float16([1, 2]), "3.0"),
        (pd.date_range("2027", periods=2).astype("date32[pyarrow]"), "2027-01-03 00:00:00"),
        ([b"\xff", b"a"], None),
        ([1, 8 * 10**18], "<NA>"),
        (pd.to_datetime(["2027", "2227"]).as_unit("ns"), "NaT"),
    ],
)
def test_no_type_of_time_stops_a_prediction(model, tmp_path, times, ahead):
    pd.DataFrame({"time": times, "miss_rate": 0.1}).to_parquet(tmp_path / "t.parquet")
    table = predict(model, tmp_path / "t.parquet", horizon=1)
    assert (str(table.time[0]) if "time" in table else None) == ahead


@pytest.mark.parametrize("options", [[], ["--every-window"], ["--ev"], ["--distribution"]])
def test_times_move_no_column_that_predict_prints(model, tmp_path, in_process, options):
    printed = []
    for more in ({}, {"time": range(60)}):
        pd.DataFrame({**more, "miss_rate": RATES}).to_csv(tmp_path / "t.csv", index=False)
        printed.append(in_process("predict", model, "t.csv", *options).split())
    assert [line.rpartition(",")[0] for line in printed[1]] == printed[0]


def test_a_pipe_is_read_whole():
    reading, writing = os.pipe()
    os.write(writing, b"misses,accesses\n1,2\n")
    os.close(writing)
    (rates,) = read_rates([Path(f"/dev/fd/{reading}")], SeriesSettings()).values()
    os.close(reading)
    assert rates.tolist() == [0.5]


def test_perfs_intervals_are_windows(model):
    assert read_rates([model.parent / "perf.csv"], SeriesSettings())["perf"].tolist() == RATES


@pytest.mark.parametrize("name", ["models/marginal/likelihoods.parquet", "forecaster/outcomes.parquet"])
def test_tables_of_windows_have_their_times(model, name):
    table = pd.read_parquet(model / name)
    timed = table[table.series == "perf"]
    assert table.columns[-1] == "time"
    assert timed.time.tolist() == ((timed.window + 1) / 10).tolist()
    assert table.time.count() == len(timed) == len(table) / 2


def test_predictions_have_times_only_if_the_input_has(model):
    timed, plain = (
        predict(model, model.parent / name, horizon=2, every_window=True) for name in ("perf.csv", "plain.csv")
    )
    assert timed.time.tolist() == ((timed.window + 1) / 10).tolist()
    assert timed.time.max() == 6.2
    assert list(plain.columns) == ["series", "window", "horizon", "median", "low", "high"]
    pd.testing.assert_frame_equal(timed.drop(columns=["series", "time"]), plain.drop(columns="series"))
    assert set(predict(model, model.parent / "perf.csv", horizon=3, distribution=True).time) == {6.3}


@pytest.mark.parametrize(
    ("times", "ahead"),
    [
        (["10", "20", "30", "90"], "100"),
        (["1800000000000000001", "1800000000000001001"], "1800000000000002001"),
        (["2027-03-01 23:58", "2027-03-01 23:59"], "2027-03-02 00:00:00"),
        (["2027-03-28T01:00+01:00", "2027-03-28T03:00+02:00"], "2027-03-28 02:00:00+00:00"),
        (["1", "2", "9", "40"], ""),
        (["5"], ""),
        (["01/02/2027", "01/03/2027"], ""),
    ],
)
def test_times_ahead_follow_the_usual_interval(model, tmp_path, times, ahead):
    pd.DataFrame({"Timestamp": times, "miss_rate": 0.1}).to_csv(tmp_path / "t.csv", index=False)
    assert predict(model, tmp_path / "t.csv", horizon=1).time.astype("object").fillna("").map(str).tolist() == [ahead]


def test_times_of_different_kinds_are_stored_as_text(tmp_path):
    pd.DataFrame({"time": pd.date_range("2027", periods=60), "miss_rate": RATES}).to_parquet(tmp_path / "t.parquet")
    sources = [tmp_path / "t.parquet", write_perf_output(tmp_path / "perf.csv")]
    forecast(sources, tmp_path / "out", settings=ForecastSettings.parse({"models": "marginal"}))
    table = pd.read_parquet(tmp_path / "out/models/marginal/likelihoods.parquet")
    assert table.time[table.window == 59].tolist() == ["2027-03-01", "6.0"]


def test_the_commands_say_what_they_took(model, tmp_path, in_process, perfcast):
    write_perf_output(tmp_path / "raw.txt", "r412e")
    events, taken = ("--events", "r412e", "cache-references"), "misses are r412e and accesses are cache-references"
    assert taken in in_process("forecast", "raw.txt", "-o", "out", "--models", "marginal", *events)
    assert taken in (tmp_path / "out/report.html").read_text()
    done = perfcast("predict", model, "raw.txt", "--horizon", 2, *events)
    assert taken in done.stderr
    assert pd.read_csv(io.StringIO(done.stdout)).time.tolist() == [6.1, 6.2]
