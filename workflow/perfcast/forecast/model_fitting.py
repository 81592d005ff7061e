"""Fit one model in order to score it: store it with the likelihood of every test window, on the paper's split."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from perfcast.forecast import baselines, checkpoint_paths
from perfcast.forecast.context import read_context, read_siblings
from perfcast.forecast.scores import LIKELIHOODS
from perfcast.forecast.series import TEST, Series, total_windows
from perfcast.forecast.settings import ForecastSettings, SeriesSettings
from perfcast.forecast.sources import from_miss_tables
from perfcast.forecast.times import joined, with_times
from perfcast.output.folders import Contents, whole_folder
from perfcast.tables import write_table
lazy from perfcast.forecast import lanes, network_files, training_loop  # torch takes seconds to import


def fit(
    model: str,
    all_series: Sequence[Series],
    settings: ForecastSettings,
    seed: int,
    output: Path,
    unseen: Sequence[Series] = (),
    resume: Path | None = None,
) -> None:
    """With `unseen`, those series are scored in place of the ones trained on."""
    scored = unseen or all_series
    with whole_folder(output, Contents("fit")) as folder:
        if model in baselines.EXPERTS:
            likelihoods = [baselines.log_likelihoods(model, series) for series in scored]
        else:
            has_context = any(series.context for series in all_series)
            training = settings.training(model, total_windows(all_series), has_context=has_context)
            with training_loop.repeatable(settings.device) as device:
                network, curve = training_loop.train(
                    model, all_series, training, seed, device, resume or checkpoint_paths.beside(output)
                )
                likelihoods = [lanes.log_likelihoods(network, series, trace) for trace, series in enumerate(scored)]
            network_files.save(folder, model, training, network, [series.name for series in all_series], curve)
        frames = [
            pd.DataFrame(
                {"series": series.name, "window": np.flatnonzero(series.parts == TEST), "log_likelihood": values}
            )
            for series, values in zip(scored, likelihoods, strict=True)
        ]
        timed = [with_times(frame, series.times) for frame, series in zip(frames, scored, strict=True)]
        write_table(folder / LIKELIHOODS, joined(timed))


def fit_to_tables(
    model: str,
    workloads: list[str],
    tables: list[Path],
    which: SeriesSettings,
    settings: ForecastSettings,
    seed: int,
    output: Path,
    line_bytes: tuple[int, ...] = (),
    left_out: tuple[str, ...] = (),
    is_rounded: bool = False,
) -> None:
    """Workloads that are `left_out` are scored and not trained on.

    The mixer reads the whole of each table. With `line_bytes` it reads only the series at those line sizes, and with
    `is_rounded` only the bins, as the paper's networks do.
    """
    named = dict(zip(workloads, tables, strict=True))
    if is_rounded:
        all_series = [replace(series, offsets=0.0) for series in from_miss_tables(named, which, settings.split)]
    elif line_bytes:
        all_series = from_miss_tables(named, which, settings.split, partial(read_siblings, line_bytes=line_bytes))
    else:
        all_series = from_miss_tables(named, which, settings.split, read_context if model == "mixer" else None)
    seen, unseen = (
        [series for series in all_series if (series.name in left_out) == wanted] for wanted in (False, True)
    )
    fit(model, seen, settings, seed, output, unseen)
