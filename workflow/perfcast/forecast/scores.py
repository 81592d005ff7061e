"""Mean log-likelihoods, with intervals that allow for neighbouring windows being alike."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from perfcast.tables import write_table

LIKELIHOODS = "likelihoods.parquet"
_BATCHES = 10


def interval(values: np.ndarray) -> tuple[float, float, float]:
    """The mean and its 95% interval, by batch means: long stretches are nearly independent, as windows aren't."""
    means = np.array([batch.mean() for batch in np.array_split(values, min(_BATCHES, len(values)))])
    half = stdtrit(len(means) - 1, 0.975) * means.std(ddof=1) / np.sqrt(len(means))
    return values.mean(), values.mean() - half, values.mean() + half


def score(models: Mapping[str, Path], output: Path) -> pd.DataFrame:
    """Write the scores of models, given the folders that `fit` wrote."""
    rows = [
        (name, model, *interval(own.log_likelihood.to_numpy()))
        for model, folder in models.items()
        for name, own in pd.read_parquet(folder / LIKELIHOODS).groupby("series", sort=False)
    ]
    scores = pd.DataFrame(rows, columns=["series", "model", "log_likelihood", "low", "high"])
    write_table(output, scores)
    return scores
