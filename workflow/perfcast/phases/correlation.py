"""Rank correlations of traits with scores, across programs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

FEWEST_PROGRAMS = 7  # with fewer, even a perfect order gives an interval that holds 0
COLUMNS = ["trait", "programs", "correlation", "low", "high"]


def rank_correlation(trait: pd.Series, scores: pd.Series, level: float) -> tuple[float, float, float]:
    """Spearman's, with an interval on Fisher's scale whose variance is Bonett and Wright's, (1 + r^2 / 2) / (n - 3)."""
    count = len(trait)
    if count < FEWEST_PROGRAMS or trait.nunique() < 2 or scores.nunique() < 2:
        return np.nan, np.nan, np.nan
    found = float(np.corrcoef(trait.rank(), scores.rank())[0, 1])
    # A perfect order would get an interval of no width, so it gets that of an order with one pair swapped.
    nearly_perfect = 1 - 12 / (count**3 - count)
    centre = np.clip(found, -nearly_perfect, nearly_perfect)
    half = ndtri((1 + level) / 2) * np.sqrt((1 + centre**2 / 2) / (count - 3))
    return found, min(found, np.tanh(np.arctanh(centre) - half)), max(found, np.tanh(np.arctanh(centre) + half))


def correlations(workloads: pd.DataFrame, traits: Sequence[str]) -> pd.DataFrame:
    """`workloads` has `program`, `log_likelihood` and the traits. A program counts once, as its workloads' mean.

    The intervals hold together with 95% confidence: each is widened for the number of traits, by Bonferroni's rule.
    """
    rows = []
    for trait in traits:
        programs = workloads.dropna(subset=trait).groupby("program")[[trait, "log_likelihood"]].mean()
        estimate = rank_correlation(programs[trait], programs.log_likelihood, 1 - 0.05 / len(traits))
        rows.append((trait, len(programs), *estimate))
    return pd.DataFrame(rows, columns=COLUMNS)
