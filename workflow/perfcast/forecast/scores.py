"""Mean log-likelihoods, with intervals that allow for neighbouring windows being alike."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import fdtri, stdtrit

from perfcast.tables import write_table

LIKELIHOODS = "likelihoods.parquet"
FEWEST_IN_GROUP = 5
_BATCHES = 10
_CONFIDENCE = 0.95


def confidence_of_each(count: int) -> float:
    """By Bonferroni's rule, so that this many intervals hold together with 95% confidence."""
    return 1 - (1 - _CONFIDENCE) / count


def _standard_errors(freedom: float, confidence: float) -> float:
    return stdtrit(freedom, (1 + confidence) / 2)


def interval(
    values: np.ndarray, batches: int = _BATCHES, confidence: float = _CONFIDENCE
) -> tuple[float, float, float]:
    """The mean and its interval, by batch means: long stretches are nearly independent, as windows aren't."""
    if len(values) < 2:
        return values.mean(), np.nan, np.nan
    means = np.array([batch.mean() for batch in np.array_split(values, min(batches, len(values)))])
    half = _standard_errors(len(means) - 1, confidence) * means.std(ddof=1) / np.sqrt(len(means))
    return values.mean(), values.mean() - half, values.mean() + half


def widened(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Series' 95% intervals, as `score` gives them, so that they all hold together with that confidence."""
    alone, together = (_standard_errors(_BATCHES - 1, confidence_of_each(count)) for count in (1, len(low)))
    extra = (high - low) / 2 * (together / alone - 1)
    return low - extra, high + extra


def _with_welch_interval(
    value: float, samples: Sequence[np.ndarray], confidence: float = _CONFIDENCE
) -> tuple[float, float, float]:
    """For a value whose error is the sum of the errors of these samples' means."""
    counts = np.array([len(sample) for sample in samples])
    errors = np.array([sample.var(ddof=1) for sample in samples]) / counts + 1e-100
    half = _standard_errors(errors.sum() ** 2 / (errors**2 / (counts - 1)).sum(), confidence) * np.sqrt(errors.sum())
    return value, value - half, value + half


def difference(first: np.ndarray, second: np.ndarray, confidence: float = _CONFIDENCE) -> tuple[float, float, float]:
    """Of two groups' means, with Welch's interval."""
    gap = first.mean() - second.mean()
    if min(len(first), len(second)) < 2:
        return gap, np.nan, np.nan
    return _with_welch_interval(gap, [first, second], confidence)


def spread_ratio(first: np.ndarray, second: np.ndarray) -> tuple[float, float, float]:
    """Of two groups' standard deviations, with the F distribution's 95% interval, which assumes normal values."""
    if not (np.ptp(first) and np.ptp(second)):
        return np.nan, np.nan, np.nan
    ratio, tail = first.std(ddof=1) / second.std(ddof=1), (1 - _CONFIDENCE) / 2
    low, high = ratio / np.sqrt(fdtri(len(first) - 1, len(second) - 1, [1 - tail, tail]))
    return ratio, low, high


def lead(differences: np.ndarray) -> tuple[float, float, float]:
    """The mean of one model's scores less another's, given as [seed, program], and its 95% interval.

    The interval is for other seeds and other programs. It counts their interaction twice, and so errs on the wide side.
    """
    means = [each for each in (differences.mean(axis=0), differences.mean(axis=1)) if len(each) > 1]
    if not means:
        return differences.mean(), np.nan, np.nan
    return _with_welch_interval(differences.mean(), means)


def score(
    models: Sequence[str],
    folders: Sequence[Path],
    output: Path,
    reference: str = "marginal",
    labels: Sequence[Mapping[str, object]] = (),
) -> pd.DataFrame:
    """Write the scores of models, given the folders that `fit` wrote.

    Each folder's `labels` become further columns. Folders with the same model and labels are joined, and a window that
    several of them scored, as with several seeds, gets their mean. `gain` is over the `reference` model, window by
    window, and is empty if that is not among them.
    """
    further = list(labels[0]) if labels else []
    windows = pd.concat(
        pd.read_parquet(folder / LIKELIHOODS, columns=["series", "window", "log_likelihood"]).assign(
            model=model, **more
        )
        for model, folder, more in zip(models, folders, labels or [{}] * len(models), strict=True)
    )
    windows = windows.groupby(["series", "model", *further, "window"], sort=False, as_index=False).mean()
    base = windows[windows.model == reference].drop(columns="model").rename(columns={"log_likelihood": "base"})
    rows = [
        (
            *names,
            *interval(scored.log_likelihood.to_numpy()),
            *interval((scored.log_likelihood - scored.base).to_numpy()),
        )
        for names, scored in windows.merge(base, how="left").groupby(["series", "model", *further], sort=False)
    ]
    columns = ["series", "model", *further, "log_likelihood", "low", "high", "gain", "gain_low", "gain_high"]
    write_table(output, scores := pd.DataFrame(rows, columns=columns))
    return scores
