"""The reports that `select` and `forecast` write beside their own output."""

import shlex
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from perfcast.report import cache_figures, machines, outlook, predictability, selection
from perfcast.report.blocks import Answer, Block, Heading
from perfcast.report.style import pages
from perfcast.tables import read_facts
from perfcast.user_input.user_table import PARQUET


def _shareable(folder: Path) -> Path:
    return Path(folder.name) if folder.is_absolute() else folder


def of_select(folder: Path, metrics: dict[str, Any], timings: Path, topic: str, place: Path) -> Iterator[Block]:
    """`place` is the folder as the user named it."""
    yield Heading("What selection is worth")
    yield from selection.blocks(folder, metrics, topic, "selector")
    yield selection.usage(metrics, topic, _shareable(place), place)
    yield Heading("Machine and versions")
    if timings.suffix.lower() in PARQUET and "machine" in (facts := read_facts(timings)):
        yield from machines.hardware({topic: [facts]})
    yield machines.software()


def of_forecast(folder: Path, rates: Mapping[str, np.ndarray], place: Path) -> Iterator[Block]:
    """`place` is the folder as the user named it."""
    scores = pd.read_parquet(folder / "scores.parquet")
    yield Heading("Series")
    series = {name: pd.Series(values) for name, values in rates.items()}
    yield from pages("rates", "Miss rates over time.", series, partial(cache_figures.rates_over_time, window=None))
    yield Heading("Predictability")
    yield from predictability.blocks(scores, {model: folder / "models" / model for model in scores.model.unique()})
    yield from predictability.figures(
        "likelihoods", "Log-likelihood, with 95% intervals.", scores, dict.fromkeys(rates, "")
    )
    if "mixer" in set(scores.model):
        yield from outlook.forecasts(folder / "forecaster")
        code, terminal_code = (
            f"perfcast predict {shlex.quote(str(path))} SERIES" for path in (_shareable(place), place)
        )
        yield Answer(predictability.TOPIC, "To use the saved forecaster, which is a mixer:", (), code, terminal_code)
    yield Heading("Versions")
    yield machines.software()
