"""Fit one model to a set of series, and store it with the likelihood of every test window."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from perfcast.forecast import baselines
from perfcast.forecast.scores import LIKELIHOODS
from perfcast.forecast.series import TEST, Series, from_miss_tables
from perfcast.forecast.settings import ForecastSettings, Model, SeriesSettings
from perfcast.output import whole_folder, write_json
from perfcast.tables import write_table


def fit(model: Model, all_series: Sequence[Series], settings: ForecastSettings, seed: int, output: Path) -> None:
    with whole_folder(output) as folder:
        if model in baselines.EXPERTS:
            likelihoods = [baselines.log_likelihoods(model, series) for series in all_series]
        else:
            likelihoods = _fit_network(model, all_series, settings, seed, folder)
        frames = [
            pd.DataFrame({"series": series.name, "window": np.flatnonzero(series.parts == TEST), "log_likelihood": own})
            for series, own in zip(all_series, likelihoods, strict=True)
        ]
        write_table(folder / LIKELIHOODS, pd.concat(frames))


def _fit_network(
    model: Model, all_series: Sequence[Series], settings: ForecastSettings, seed: int, folder: Path
) -> list[np.ndarray]:
    from safetensors.torch import save_file  # torch takes seconds to import, and baselines don't need it

    from perfcast.forecast import training

    own = getattr(settings, model)
    with training.repeatable(settings.device) as device:
        network, curve = training.train(model, all_series, own, seed, device)
        likelihoods = [training.log_likelihoods(network, series, trace) for trace, series in enumerate(all_series)]
    save_file(network.cpu().state_dict(), folder / "weights.safetensors")
    names = [series.name for series in all_series]
    write_json(folder / "model.json", {"model": model, "settings": own.model_dump(), "series": names, "seed": seed})
    write_table(folder / "curve.parquet", curve)
    return likelihoods


def fit_to_tables(
    model: Model, tables: dict[str, Path], which: SeriesSettings, settings: ForecastSettings, seed: int, output: Path
) -> None:
    fit(model, from_miss_tables(tables, which, settings.split), settings, seed, output)
