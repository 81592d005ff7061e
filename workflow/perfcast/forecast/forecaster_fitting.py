"""Train the forecaster that users keep, and test it as they will use it: on the future of each run.

Training windows all come before validation ones, and those before test ones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from perfcast.forecast import checkpoint_paths, network_files, training_loop
from perfcast.forecast.context import read_context
from perfcast.forecast.file_names import OUTCOMES
from perfcast.forecast.forecaster import Forecaster, quantile_bins
from perfcast.forecast.series import TEST, Series, deal_in_order, total_windows
from perfcast.forecast.settings import ForecastSettings, SeriesSettings
from perfcast.forecast.sources import from_miss_tables
from perfcast.forecast.times import joined, with_times
from perfcast.output.folders import Contents, whole_folder
from perfcast.system.progress import Progress
from perfcast.tables import write_table


def _outcomes(
    forecaster: Forecaster, series: Series, rng: np.random.Generator, progress: Progress
) -> Iterator[pd.DataFrame]:
    """For each test window, how it fell in the forecasts made 1, 2, 4... windows before it.

    `rank` is the forecast's cumulative probability at the outcome, drawn at random within the outcome's bin.
    It is uniform on [0, 1] if the forecasts are calibrated.
    """
    stream, first_test = forecaster.stream((), series.context), np.argmax(series.parts == TEST)
    horizons = sorted({*(2 ** np.arange(forecaster.horizon.bit_length())), forecaster.horizon})
    for read in stream.stretches(series.bins + series.offsets):
        progress.show(f"forecaster: {read[-1]:,} of {len(series.bins):,} windows of {series.name} read")
        for horizon in horizons:
            places = np.flatnonzero((read + horizon - 1 >= first_test) & (read + horizon - 1 < len(series.bins)))
            if not len(places):
                continue
            windows, mixture = read[places] + horizon - 1, stream.mixture(horizon, places)
            actual = torch.as_tensor(series.bins[windows])
            low, median, high = quantile_bins(mixture, [0.05, 0.5, 0.95]).T
            below, within = mixture.up_to(actual - 1).numpy(), mixture.log_probability(actual).numpy()
            scores = {"log_likelihood": within, "rank": below + rng.random(len(places)) * np.exp(within)}
            bins = {"bin": series.bins[windows], "low": low, "median": median, "high": high}
            yield pd.DataFrame({"series": series.name, "window": windows, "horizon": horizon, **bins, **scores})


def fit_forecaster(
    all_series: Sequence[Series], settings: ForecastSettings, seed: int, output: Path, resume: Path | None = None
) -> None:
    all_series = [replace(series, parts=deal_in_order(len(series.bins), settings.split)) for series in all_series]
    # It also learns each series without its context, as which it may be given them later.
    bare = [replace(series, context=None) for series in all_series if series.context]
    training = settings.training("mixer", total_windows(all_series), settings.horizon, bool(bare))
    rng = np.random.default_rng(seed)
    with whole_folder(output, Contents("fit")) as folder, training_loop.repeatable(settings.device) as device:
        network, curve = training_loop.train(
            "mixer", [*all_series, *bare], training, seed, device, resume or checkpoint_paths.beside(output)
        )
        network_files.save(folder, "mixer", training, network, [series.name for series in all_series], curve)
        forecaster = Forecaster.load(folder)
        with Progress() as progress:
            outcomes = [
                with_times(pd.concat(_outcomes(forecaster, series, rng, progress)), series.times)
                for series in all_series
            ]
        write_table(folder / OUTCOMES, joined(outcomes))


def fit_to_tables(
    workloads: list[str], tables: list[Path], which: SeriesSettings, settings: ForecastSettings, seed: int, output: Path
) -> None:
    all_series = from_miss_tables(dict(zip(workloads, tables, strict=True)), which, settings.split, read_context)
    fit_forecaster(all_series, settings, seed, output)
