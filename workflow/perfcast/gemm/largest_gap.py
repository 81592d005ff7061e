"""The shape on which the paper's two algorithms differ most."""

from typing import Any

import numpy as np
import pandas as pd

from perfcast.gemm.paper_statistics import FEATURES, peak_gflops


def _carma_over_blas(trials: pd.DataFrame) -> pd.Series:
    shapes = peak_gflops(trials).set_index(FEATURES)
    return shapes.carma / shapes.blas


def largest_gap(trials: pd.DataFrame) -> dict[str, Any]:
    """Noise inflates a maximum, so the earlier trials pick the shape and its winner, and the later ones give `ratio`.

    With one trial there is no `ratio`. `greatest_timed` has each algorithm's plain maximum, from all trials.
    """
    is_later = trials.trial > trials.trial.max() // 2
    earlier, overall = _carma_over_blas(trials[~is_later]), _carma_over_blas(trials)
    shape = np.log(earlier).abs().idxmax()
    winner, power = ("carma", 1) if earlier[shape] > 1 else ("blas", -1)
    return {
        "shape": dict(zip(FEATURES, map(int, shape), strict=True)),
        "winner": winner,
        "ratio": float(_carma_over_blas(trials[is_later])[shape] ** power) if is_later.any() else None,
        "greatest_timed": {"carma": float(overall.max()), "blas": float(1 / overall.min())},
    }
