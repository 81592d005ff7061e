"""The report on the saved forecaster: how well it foretells the end of each series."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from perfcast.forecast.file_names import OUTCOMES
from perfcast.report.forecast import figures as draw
from perfcast.report.forecast import predictability
from perfcast.report.page.blocks import Answer, Block, Figure, Heading, Table
from perfcast.report.page.numbers import percent, plain
from perfcast.report.page.style import PANELS_ON_A_PAGE


def blocks(forecaster: Path) -> Iterator[Block]:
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
    yield Heading("Forecasts")
    yield Answer(
        predictability.TOPIC,
        text + f", and {covered[furthest]:.1%} at {furthest} windows ahead" * int(furthest > 1) + ".",
    )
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
