"""perfcast forecast."""

import argparse
from typing import Any

from perfcast.cli.parser import command, given


def register(commands: Any) -> None:
    add = command(commands, "forecast", _forecast, "gzip.parquet xz.parquet -o scores").add_argument
    add("series", nargs="+", metavar="SERIES", help="miss tables")
    add("-o", "--output", required=True, metavar="DIR")
    add("--stream", help="instr, data or both (data)")
    add("--line-bytes", metavar="SIZE", help="(64)")
    add("--cache-bytes", metavar="SIZE", help="(32K)")
    add("--process", metavar="N", help="(the one with most instructions)")
    add("--models", metavar="NAMES", help="separated by commas (all)")
    add("--device", help="auto, cpu or cuda (auto)")
    add("--seed", type=int, default=0, help="(0)")


def _forecast(options: argparse.Namespace) -> None:
    """Score how well each model predicts the next window's miss rate."""
    from perfcast.forecast.forecast import forecast
    from perfcast.forecast.settings import ForecastSettings, SeriesSettings

    which = SeriesSettings.parse(given(options, SeriesSettings.model_fields))
    settings = ForecastSettings.parse(given(options, ForecastSettings.model_fields))
    scores = forecast(options.series, options.output, which, settings, options.seed)
    print("Mean log-likelihood of a test window, in nats:")
    for model, mean in scores.groupby("model", sort=False).log_likelihood.mean().items():
        print(f"  {model:<10}{mean:7.3f}")
    print(f"Wrote {options.output}/scores.parquet")
