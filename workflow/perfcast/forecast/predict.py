"""The work of `perfcast predict` on a file: forecast each series in it from a saved forecaster."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.forecast.forecaster import Forecaster
from perfcast.forecast.perf_events import Pair
from perfcast.forecast.settings import SeriesSettings
from perfcast.forecast.sources import read_sources
from perfcast.forecast.times import joined, times_of, with_times


def predict(
    model: str | Path,
    source: str | Path,
    which: SeriesSettings | None = None,
    horizon: int | None = None,
    level: float = 0.9,
    every_window: bool = False,
    distribution: bool = False,
    events: Sequence[Pair] = (),
) -> pd.DataFrame:
    """The table that the command prints. It has the column `time` if the source has times."""
    if every_window and distribution:
        raise PerfcastError("ask for every_window or for distribution, not both")
    forecaster, tables = Forecaster.load(model), []
    sources = read_sources([Path(source)], which or SeriesSettings(), events, with_context=forecaster.has_context)
    for name, (rates, context) in sources.items():
        if not len(rates):
            raise PerfcastError(f"{name} has no whole window")
        if distribution:
            ahead = 1 if horizon is None else horizon
            table = forecaster.stream(rates, context).distribution(ahead)
            table.insert(0, "window", len(rates) + ahead - 1)
        elif every_window:
            table = forecaster.forecast_all(rates, horizon, level, context)
        else:
            table = forecaster.stream(rates, context).forecast(horizon, level)
        table.insert(0, "series", name)
        table = with_times(table, times_of(rates))
        tables.append(table.drop(columns="window") if distribution else table)
    return joined(tables)
