"""The number of training shapes at which the selector's accuracy levels off."""

import math
from typing import Any

import pandas as pd

LEVEL, RISING, NOT_LEARNED = "level", "still rising", "not learned"
_FINAL_SIZES = 3  # the whole training set gives only one fit, so the sizes just below it are averaged in
_TOLERANCE, _SHARE_OF_GAIN = 0.02, 0.25


def levelling(convergence: pd.DataFrame, fixed_accuracy: float, has_learned: bool) -> dict[str, Any]:
    """`training_shapes` is the least size from which the mean accuracy of random subsets stays near its final value.

    The curve is level only if it stays there while the size doubles. `fixed_accuracy` is that of always picking the
    commoner winner, and `has_learned` says whether the selector beats that.
    """
    curve = convergence.groupby("training_shapes").accuracy.mean()
    final = float(curve.tail(_FINAL_SIZES).mean())
    if not has_learned or final <= fixed_accuracy:
        return {"state": NOT_LEARNED, "training_shapes": None, "final_accuracy": final, "tolerance": None}
    tolerance = min(_TOLERANCE, _SHARE_OF_GAIN * (final - fixed_accuracy))
    stays_near = curve[::-1].cummin() >= final - tolerance
    size = int(min(stays_near.index[stays_near], default=curve.index[-1]))
    state = LEVEL if size <= math.ceil(curve.index[-1] / 2) else RISING
    return {"state": state, "training_shapes": size, "final_accuracy": final, "tolerance": tolerance}
