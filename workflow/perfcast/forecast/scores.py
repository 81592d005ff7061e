"""Mean log-likelihoods, with intervals that allow for neighbouring windows being alike."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from perfcast.tables import write_table

LIKELIHOODS = "likelihoods.parquet"
FEWEST_IN_GROUP = 5
_BATCHES = 10


def interval(values: np.ndarray, batches: int = _BATCHES) -> tuple[float, float, float]:
    """The mean and its 95% interval, by batch means: long stretches are nearly independent, as windows aren't."""
    if len(values) < 2:
        return values.mean(), np.nan, np.nan
    means = np.array([batch.mean() for batch in np.array_split(values, min(batches, len(values)))])
    half = stdtrit(len(means) - 1, 0.975) * means.std(ddof=1) / np.sqrt(len(means))
    return values.mean(), values.mean() - half, values.mean() + half


def difference(first: np.ndarray, second: np.ndarray) -> tuple[float, float, float]:
    """Of two groups' means, with Welch's 95% interval."""
    gap, counts = first.mean() - second.mean(), np.array([len(first), len(second)])
    if counts.min() < 2:
        return gap, np.nan, np.nan
    errors = np.array([first.var(ddof=1), second.var(ddof=1)]) / counts + 1e-100
    half = stdtrit(errors.sum() ** 2 / (errors**2 / (counts - 1)).sum(), 0.975) * np.sqrt(errors.sum())
    return gap, gap - half, gap + half


def score(models: Sequence[str], folders: Sequence[Path], output: Path, reference: str = "marginal") -> pd.DataFrame:
    """Write the scores of models, given the folders that `fit` wrote. A model may have several, for different series.

    `gain` is over the `reference` model, window by window, and is empty if that is not among them.
    """
    windows = pd.concat(
        pd.read_parquet(folder / LIKELIHOODS, columns=["series", "window", "log_likelihood"]).assign(model=model)
        for model, folder in zip(models, folders, strict=True)
    )
    base = windows[windows.model == reference].drop(columns="model").rename(columns={"log_likelihood": "base"})
    rows = [
        (
            name,
            model,
            *interval(scored.log_likelihood.to_numpy()),
            *interval((scored.log_likelihood - scored.base).to_numpy()),
        )
        for (model, name), scored in windows.merge(base, how="left").groupby(["model", "series"], sort=False)
    ]
    columns = ["series", "model", "log_likelihood", "low", "high", "gain", "gain_low", "gain_high"]
    write_table(output, scores := pd.DataFrame(rows, columns=columns))
    return scores
