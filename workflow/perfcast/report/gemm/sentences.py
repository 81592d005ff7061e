"""The largest gap, the training size that suffices and the worth of weighting, each in plain words."""

from collections.abc import Mapping
from typing import Any

from perfcast.gemm.levelling import LEVEL, RISING


def points(estimate: Mapping[str, float]) -> str:
    """A difference between two percentages."""
    value, low, high = (f"{100 * estimate[key]:+z.2f}" for key in ("value", "low", "high"))
    return f"{value} percentage points ({low} to {high})"


def largest_gap(gap: Mapping[str, Any], blas: str, setting: str) -> str:
    winner, loser = ("CARMA", blas) if gap["winner"] == "carma" else (blas, "CARMA")
    shape = ", ".join(f"{name} = {size}" for name, size in gap["shape"].items())
    greatest = max(gap["greatest_timed"].values())
    if gap["ratio"] is None:
        return (
            f"{setting}the largest gap timed is at {shape}, where {winner} ran {greatest:.2f}x as fast as {loser}."
            " That is a maximum over single trials, so it may be noise: it takes two trials to confirm it."
        )
    if gap["ratio"] > 1:
        text = f"the largest gap is at {shape}, where {winner} is {gap['ratio']:.2f}x as fast as {loser}"
    else:
        text = f"the largest gap, for {winner} at {shape}, didn't repeat: it then ran at {gap['ratio']:.2f}x the speed"
        text += f" of {loser}"
    return (
        f"{setting}{text}. The shape was picked on the earlier trials and measured on the later ones, because noise"
        f" inflates the plain maximum over all shapes, which is {greatest:.2f}x. The later trials have noise too, but"
        " it is as likely to lower the figure as to raise it."
    )


def levelling(metrics: Mapping[str, Any]) -> str:
    found, total = metrics["evidence"]["levelling"], metrics["training_shapes"]
    unknown = "These timings can't tell where the weighted SVM's accuracy levels off"
    if found["state"] == LEVEL:
        return (
            f"The weighted SVM's accuracy levels off by about {found['training_shapes']:,} of the {total:,} training"
            f" shapes: from there on, random subsets average at most {100 * found['tolerance']:.1f} percentage points"
            f" below its final {found['final_accuracy']:.1%}."
        )
    if found["state"] == RISING:
        return f"{unknown}: it is still rising beyond half of the {total:,} training shapes."
    return (
        f"{unknown}: at {metrics['weighted']['accuracy']:.1%} with all {total:,} training shapes, it isn't clearly"
        f" above the {metrics['evidence']['fixed_accuracy']:.1%} of always picking the commoner winner."
    )


def weighting(metrics: Mapping[str, Any]) -> str:
    found = metrics["evidence"]["weighting"]
    text = "These timings can't tell whether the weighted SVM is better than the unweighted one"
    if (saved := found["loss_saved"]) and not saved["low"] <= 0 <= saved["high"]:
        text = f"The weighted SVM is {'better' if saved['low'] > 0 else 'worse'} than the unweighted one"
    if not found["disagreements"]:
        return f"{text}: they choose alike on all {metrics['test_shapes']:,} test shapes."
    if not found["loss_saved"]:
        return f"{text}: there are only {metrics['test_shapes']} test shapes."
    weighted, unweighted = (metrics[kind]["loss_under_best"] for kind in ("weighted", "unweighted"))
    return (
        f"{text}: it loses {weighted:.2%} to a perfect choice against {unweighted:.2%}, so weighting is worth"
        f" {points(found['loss_saved'])}. They disagree on {found['disagreements']:,} of {metrics['test_shapes']:,}"
        " test shapes. This paired 95% interval allows for the draw of test shapes and the noise in their timings,"
        " but not for training again on new timings."
    )
