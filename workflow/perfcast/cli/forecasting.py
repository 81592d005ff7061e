"""perfcast forecast and predict."""

import argparse
import sys
from pathlib import Path
from typing import Any

lazy import pandas as pd

from perfcast.cli.parser import Parser, command, given
from perfcast.cli.reporting import announce
lazy from perfcast.forecast.forecast import forecasting
lazy from perfcast.forecast.forecaster import Forecaster
lazy from perfcast.forecast.predict import predict
lazy from perfcast.forecast.settings import ForecastSettings, SeriesSettings
lazy from perfcast.forecast.user_series import check_rates
lazy from perfcast.report import file_names
lazy from perfcast.report.forecast import command_page
lazy from perfcast.report.page.spreadsheet import write_csv
lazy from perfcast.report.page.writer import write_page


def _series_options(parser: Parser) -> None:
    add = parser.add_argument_group("which series of a miss table").add_argument
    add("--stream", help="instr, data or both (data)")
    add("--line-bytes", metavar="SIZE", help="(64)")
    add("--cache-bytes", metavar="SIZE", help="(32K)")
    add("--process", metavar="N", help="(the one with most instructions)")
    parser.add_argument_group("which series of perf's output").add_argument(
        "--events",
        nargs=2,
        action="append",
        default=[],
        metavar=("MISSES", "ACCESSES"),
        help="may be repeated (all that go together by name, such as cache-misses and cache-references)",
    )


def register(commands: Any) -> None:
    parser = command(commands, "forecast", _forecast, "gzip.parquet counters.csv -o scores")
    add = parser.add_argument
    add(
        "series",
        nargs="+",
        metavar="SERIES",
        help="miss tables, output of perf stat -I, or tables with miss_rate, or with misses and accesses",
    )
    add("-o", "--output", required=True, metavar="DIR")
    add("--models", metavar="NAMES", help="such as marginal,ngram,lstm,mixer (all)")
    add("--device", help="auto, cpu or cuda (auto)")
    add("--seed", type=int, default=0, help="(0)")
    _series_options(parser)

    parser = command(commands, "predict", _predict, "scores gzip.parquet --horizon 8")
    add = parser.add_argument
    add("model", metavar="MODEL", help="the folder that forecast wrote, or a run's cache/forecaster")
    add("series", metavar="SERIES", help="a file as for forecast, or - to answer each rate on standard input")
    add("--horizon", type=int, metavar="N", help="how many windows ahead (as far as the model goes)")
    add("--level", type=float, default=0.9, help="of the intervals (0.9)")
    kind = parser.add_mutually_exclusive_group()
    # Scripts may shorten --every-window to these, which --events would make ambiguous.
    kind.add_argument("--e", "--ev", "--eve", dest="every_window", action="store_true", help=argparse.SUPPRESS)
    kind.add_argument("--every-window", action="store_true", help="forecast after each window, not only the last")
    kind.add_argument(
        "--distribution",
        action="store_true",
        help="print the 256 probabilities of the next window, or the one at --horizon",
    )
    _series_options(parser)


def _forecast(options: argparse.Namespace) -> None:
    """Score how well each model predicts a miss rate, and train a forecaster for `predict`."""
    which = SeriesSettings.parse(given(options, SeriesSettings.model_fields))
    settings, output = ForecastSettings.parse(given(options, ForecastSettings.model_fields)), Path(options.output)
    sources = [*map(Path, options.series)]
    with forecasting(sources, output, which, settings, options.seed, file_names.FORECAST, options.events) as scored:
        folder, rates, scores, notes = scored
        blocks = command_page.blocks(folder, rates, output, notes)
        answers = write_page("Predictability of miss rates", blocks, folder / "report.html", folder / "figures")
    print(announce(f"{answers}\n{command_page.scores_text(scores)}", output))


def _answer_each_rate(options: argparse.Namespace) -> None:
    stream = Forecaster.load(options.model).stream()
    for row, line in enumerate(sys.stdin, 1):
        if line.strip():
            stream.update(check_rates(pd.Series(line.strip(), [row], name="miss_rate")))
            if options.distribution:
                answer = stream.distribution(1 if options.horizon is None else options.horizon)
            else:
                answer = stream.forecast(options.horizon, options.level)
            answer.to_csv(sys.stdout, index=False, header=stream.windows == 1)
            sys.stdout.flush()


def _predict(options: argparse.Namespace) -> None:
    """Print forecasts of a series from a saved model, as CSV: the median and an interval for each window ahead."""
    if options.series == "-":
        _answer_each_rate(options)
        return
    which = SeriesSettings.parse(given(options, SeriesSettings.model_fields))
    asked = given(options, ("horizon", "level", "every_window", "distribution", "events"))
    write_csv(predict(options.model, options.series, which, **asked), sys.stdout)
