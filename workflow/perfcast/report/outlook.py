"""The report on forecasts of each run's future, and on sharing a cache by them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from perfcast.forecast.file_names import OUTCOMES
from perfcast.report import forecast_figures as draw
from perfcast.report import predictability
from perfcast.report.blocks import Answer, Block, Figure, Heading, Table
from perfcast.report.numbers import Number, percent, plain, size
from perfcast.report.style import PANELS_ON_A_PAGE
from perfcast.tables import read_facts

_POLICIES = {
    "best_fixed": "Best fixed split",
    "last_window": "Last window",
    "last_window_with_refills": "Last window, minding refills",
    "forecast": "Forecast",
    "oracle": "Oracle",
}


def forecasts(forecaster: Path) -> Iterator[Block]:
    def read(*columns: str, **options: Any) -> pd.DataFrame:
        return pd.read_parquet(
            forecaster / OUTCOMES, columns=["series", *columns], read_dictionary=["series"], **options
        )

    outcomes = read("horizon", "rank", "log_likelihood", "bin", "low", "high")
    # The intervals that `predict` prints span whole bins.
    outcomes["covered"] = outcomes.pop("bin").between(outcomes.pop("low"), outcomes.pop("high"))
    furthest = outcomes.horizon.max()
    covered, means = outcomes.groupby("horizon").covered.mean(), outcomes.groupby(["series", "horizon"]).mean()
    text = f"At the end of the runs, the saved forecaster's 90% intervals held {covered[1]:.1%} of next windows"
    yield Answer(
        predictability.TOPIC, text + f", and {covered[furthest]:.1%} at {furthest} ahead" * int(furthest > 1) + "."
    )
    yield Heading("Forecasts")
    yield "The mixer is here trained on the start of each run and tested on its end, with frozen weights."
    shown = [("horizon", "==", 1), ("series", "in", list(outcomes.series.unique()[:PANELS_ON_A_PAGE]))]
    caption = f"Forecasts of the next window, for the first test windows of up to {PANELS_ON_A_PAGE} series."
    yield Figure("forecast-bands", caption, draw.bands(read("window", "bin", "low", "high", filters=shown)))
    caption = "Calibration, with ties within a bin drawn at random, and how predictability decays with the horizon."
    by_horizon = means.log_likelihood.unstack()
    yield Figure("forecast-calibration", caption, draw.calibration_and_decay(outcomes, by_horizon.T))
    table = by_horizon.map(lambda score: plain(score, ".2f"), na_action="ignore").add_suffix(" ahead")
    table["90% interval holds"] = means.covered.xs(1, level="horizon").map(percent)
    yield Table(
        "forecast-horizons",
        "Log-likelihood by horizon, in nats.",
        table.reset_index(names="Series").astype({"Series": str}),
    )


def _change(misses: float, before: float) -> Number:
    """From no misses to some is no percentage."""
    return percent((misses - before) / max(before, 1) if before or not misses else None, True)


def partitioning(path: Path) -> Iterator[Block]:
    cache, misses = read_facts(path), pd.read_parquet(path).pivot_table("misses", "mix", "policy", sort=False)
    total = misses.sum()
    text = (
        f"In a simulation of {len(misses):,} {'mix' if len(misses) == 1 else 'mixes'} of workloads that share a fully"
    )
    text += f" associative cache of {size(cache['cache_bytes'])}, splitting it by forecasts changes misses"
    if total.equal or not total.forecast:
        text += f" by {_change(total.forecast, total.equal)} against an equal split."
    else:
        text += f" from none with an equal split to {total.forecast:,.0f}."
    # The stronger form of the policy that needs no forecast is the one to beat.
    rival = min(total.last_window, total.last_window_with_refills)
    if rival:
        text += " Against the better way of splitting by the last window, forecasts change misses by"
        text += (
            f" {_change(total.forecast, rival)}, and the best splits in hindsight by {_change(total.oracle, rival)}."
        )
    yield Answer("Sharing a cache", text)
    yield Heading("Partitioning")
    yield (
        f"Each mix shares the cache in {cache['allocations']} allocations, over as many test windows as its shortest"
        " run has. Lines that a partition gains are charged as misses. The best fixed split and the oracle use"
        " hindsight. The model leaves out time: every workload runs one window a step, whatever it misses. It also"
        " leaves out set conflicts, write-backs, shared data and the cost of knowing each miss curve."
    )
    misses = pd.concat([misses, total.to_frame("(all mixes)").T])
    table = pd.DataFrame({name: [*map(_change, misses[name], misses.equal)] for name in _POLICIES}, misses.index)
    table.insert(0, "Equal split, misses", misses.equal.map(plain))
    yield Table(
        "partitioning",
        "Change in total misses against an equal split.",
        table.rename(columns=_POLICIES).reset_index(names="Mix"),
    )
