"""The report that `perfcast forecast` writes beside its models."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from perfcast.report.forecast import forecaster, predictability, ranking, rate_figures
from perfcast.report.machines import set_up
from perfcast.report.page.blocks import Answer, Block, Heading, shareable
from perfcast.report.page.style import pages
from perfcast.report.page.terminal import wrapped


def scores_text(scores: pd.DataFrame) -> str:
    """Each model's score, to follow the findings in the terminal."""
    count = scores.series.nunique()
    meaning = predictability.NATS + f" Each of the {count:,} series counts alike." * (count > 1)
    means = scores.groupby("model", sort=False).log_likelihood.mean()
    rows = "".join(f"    {model:<10}{mean:7.3f}\n" for model, mean in means.items())
    return f"Each model's score on the test windows\n{wrapped(meaning)}\n\n{rows}"


def blocks(folder: Path, rates: Mapping[str, np.ndarray], place: Path, notes: Sequence[str] = ()) -> Iterator[Block]:
    """`place` is the folder as the user named it. `notes` say how the series were read."""
    scores = pd.read_parquet(folder / "scores.parquet")
    yield Heading("Series")
    yield from (f"{note}." for note in notes)
    series = {name: pd.Series(values) for name, values in rates.items()}
    yield from pages("rates", "Miss rates over time.", series, partial(rate_figures.rates_over_time, window=None))
    yield Heading("Predictability")
    yield from predictability.blocks(scores, {model: folder / "models" / model for model in scores.model.unique()})
    yield from ranking.finding(scores)
    yield from predictability.figures(
        "likelihoods", "Log-likelihood, with 95% intervals.", scores, dict.fromkeys(rates, "")
    )
    if "mixer" in set(scores.model):
        yield from forecaster.blocks(folder / "forecaster")
        code, terminal_code = (
            f"perfcast predict {shlex.quote(str(path))} SERIES" for path in (shareable(place), place)
        )
        yield Answer(predictability.TOPIC, "To use the saved forecaster, which is a mixer:", (), code, terminal_code)
    yield Heading("Versions")
    yield set_up.software()
