"""The paper's measures of two algorithms and of a choice between them."""

import numpy as np
import pandas as pd

FEATURES = ["m", "k", "n"]


def peak_gflops(timings: pd.DataFrame) -> pd.DataFrame:
    """One row a shape, with the best trial's Gflop/s under `blas` and `carma`."""
    side = np.where(timings.algorithm == "carma", "carma", "blas")
    rates = timings.assign(side=side, gflops=2e-9 * timings.m * timings.k * timings.n / timings.seconds)
    shape = [name for name in ("precision", "plane", "split", *FEATURES) if name in timings]
    return rates.pivot_table("gflops", shape, "side", "max").rename_axis(columns=None).reset_index()


def variation(timings: pd.DataFrame) -> float | None:
    """The mean, over shapes and algorithms, of the coefficient of variation of the trials' Gflop/s."""
    trials = (1 / timings.seconds).groupby([timings[name] for name in ("split", *FEATURES, "algorithm")])
    return _mean((trials.std() / trials.mean()).dropna())


def _mean(values: pd.Series) -> float | None:
    return float(values.mean()) if len(values) else None


def advantage(shapes: pd.DataFrame) -> pd.Series:
    """Pf / Ps - 1."""
    return np.maximum(shapes.carma, shapes.blas) / np.minimum(shapes.carma, shapes.blas) - 1


def scores(test: pd.DataFrame, chose_carma: np.ndarray | pd.Series) -> pd.DataFrame:
    """For each shape, the terms of the means in Tables II to IV."""
    chosen = test.carma.where(chose_carma, test.blas)
    best, worst = np.maximum(test.carma, test.blas), np.minimum(test.carma, test.blas)
    return pd.DataFrame(
        {
            "accuracy": chosen == best,
            "vs_carma": chosen / test.carma - 1,
            "vs_blas": chosen / test.blas - 1,
            "gain_over_worst": chosen / worst - 1,
            "loss_under_best": 1 - chosen / best,
        }
    )


def statistics(test: pd.DataFrame, chose_carma: np.ndarray) -> dict[str, float | None]:
    """Tables II to VI, as fractions. Each is a mean over test shapes of a ratio of Gflop/s."""
    scored = scores(test, chose_carma)
    return {name: _mean(column) for name, column in scored.items()} | {
        "misclassification_error": _mean(scored.loss_under_best[~scored.accuracy]),
        "correct_gain": _mean(scored.gain_over_worst[scored.accuracy]),
    }
