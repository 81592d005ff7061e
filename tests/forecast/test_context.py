"""The mixer reads the rest of a miss table, and only of earlier windows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from perfcast.cache.reading import code_mix
from perfcast.cache.settings import CacheSettings
from perfcast.errors import PerfcastError
from perfcast.forecast import lanes, training_loop
from perfcast.forecast.context import read_context
from perfcast.forecast.forecast import forecast
from perfcast.forecast.forecaster import Forecaster
from perfcast.forecast.predict import predict
from perfcast.forecast.series import TEST, Context, Series, deal, to_bins
from perfcast.forecast.settings import ForecastSettings, SeriesSettings, Split
from perfcast.tables import write_table
from perfcast.tracing.settings import Program
from perfcast.tracing.trace import trace

WINDOWS = 2000
SMALL = {"width": 16, "steps": 200, "validate_every": 100, "batch": 8, "learning_rate": 0.02}


def foretold_misses(seed):
    """Misses in 32K are one of four counts at random, and those in 64K show which comes next."""
    draws = np.random.default_rng(seed).integers(4, size=WINDOWS + 1)
    return {32768: 2000 * 3 ** draws[:-1], 65536: 60 * 3 ** draws[1:]}


def write_misses(path, misses):
    cache = {"process": 0, "instructions": 10**6, "stream": "data", "line_bytes": 64, "accesses": 300_000}
    frames = [
        pd.DataFrame({**cache, "window": np.arange(WINDOWS) + 7, "cache_bytes": size, "misses": counts})
        for size, counts in misses.items()
    ]
    write_table(path, pd.concat(frames))
    return path


@pytest.fixture(scope="module")
def foretold(tmp_path_factory):
    folder = tmp_path_factory.mktemp("foretold")
    settings = ForecastSettings.parse({"models": ["ngram", "mixer"], "horizon": 1, "mixer": SMALL})
    scores = forecast([write_misses(folder / "a.parquet", foretold_misses(0))], folder / "out", settings=settings)
    return folder / "out", scores.set_index("model").log_likelihood


def test_the_mixer_learns_what_only_another_cache_shows(foretold):
    assert foretold[1]["ngram"] == pytest.approx(-np.log(4), abs=0.05)
    assert foretold[1]["mixer"] > -0.5


def test_the_saved_forecaster_uses_a_new_table_and_is_honest_about_a_bare_series(foretold, tmp_path):
    misses = foretold_misses(1)
    rates = misses[32768] / 300_000
    pd.DataFrame({"miss_rate": rates}).to_csv(tmp_path / "b.csv")
    told, bare = (
        predict(foretold[0], source, every_window=True)[:-1]
        for source in (write_misses(tmp_path / "b.parquet", misses), tmp_path / "b.csv")
    )
    assert (abs(to_bins(told["median"]) - to_bins(rates[1:])) <= 1).mean() > 0.9
    assert (abs(to_bins(bare["median"]) - to_bins(rates[1:])) <= 1).mean() < 0.3
    assert pd.Series(rates[1:]).between(bare.low, bare.high).mean() > 0.85


def test_a_stream_cannot_outrun_its_context(foretold, tmp_path):
    context = read_context(write_misses(tmp_path / "b.parquet", foretold_misses(1)), SeriesSettings())
    with pytest.raises(PerfcastError, match="context ends after 2,000 windows"):
        Forecaster.load(foretold[0]).stream([0.1] * (WINDOWS + 1), context)


def test_neither_weights_nor_scores_depend_on_a_context_that_they_may_not_see():
    rng, parts = np.random.default_rng(0), deal(400, Split())
    series = Series("s", rng.integers(90, 99, 400), parts, context=Context(*rng.normal(size=(2, 400, 3))))
    settings = ForecastSettings.parse({"mixer": SMALL | {"steps": 6}}).training("mixer", 1, 32, has_context=True)

    def changed(is_changed):
        return replace(series, context=Context(*(part + 9 * is_changed[:, None] for part in series.context)))

    first, second = (
        training_loop.train("mixer", [each], settings, 0, torch.device("cpu"))[0]
        for each in (series, changed(parts == TEST))
    )
    assert all(map(torch.equal, first.parameters(), second.parameters(), strict=True))
    first.horizon, now = 1, np.flatnonzero(parts == TEST)[-5]
    before, after = (lanes.log_likelihoods(first, each, 0) for each in (series, changed(np.arange(400) >= now)))
    assert (before[:-4] == after[:-4]).all()
    assert before[-4] != after[-4]


def test_the_context_of_a_trace(compiled, tmp_path):
    program = compiled("""
        #define SPIN(name) __attribute__((noinline)) void name(long n) { while (n--) __asm__ volatile("nop; nop"); }
        SPIN(first) SPIN(second)
        int main(void) { for (int i = 0; i < 3; i++) { first(320000); second(320000); } }
    """)
    settings = CacheSettings(window=256_000, line_bytes=(64,), cache_bytes=(2048, 16384, 24576, 32768, 2**25))
    trace(Program(command=(program,)), path := tmp_path / "t.parquet", settings)
    misses, code = read_context(path, SeriesSettings())

    rows = pd.read_parquet(path).query("instructions == 256_000").astype({"stream": str})
    counts = rows.pivot(index="window", columns=["stream", "cache_bytes"], values="misses")
    wanted = [("both", 32768), *((stream, size) for stream in ("data", "instr") for size in (16384, 32768))]
    accesses = rows[rows.stream == "data"].groupby("window").accesses.first()
    expected = np.log10(np.column_stack([counts[wanted], accesses]) + 100) * 256 / 6 * [1, 1, 1, 1, 1, 4]
    np.testing.assert_allclose(misses, expected, rtol=1e-5)

    alone = code_mix(path).query("share == 1 and window < @misses.shape[0]").astype({"function": str})
    first, second = (code[alone.window[alone.function == name]] for name in ("first", "second"))
    assert (first == first[0]).all()
    assert np.sqrt(np.mean((first[0] - second[0]) ** 2)) == pytest.approx(20 * np.sqrt(2), rel=0.4)
