"""Figures of training, and of forecasts against what then happened."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from perfcast.report.style import BLUE, GREY, MARKERS, PANELS_ON_A_PAGE, SKY, VERMILION, label, panels, plain_ticks

_SHOWN_WINDOWS = 200


def learning_curves(curves: Mapping[str, pd.DataFrame]) -> Figure:
    figure, axes = panels(len(curves), 4, 2.1, sharey=True)
    for panel, (name, curve) in zip(axes, curves.items(), strict=True):
        for part in ("training", "validation"):
            panel.plot(curve.step, curve[part], marker=".", markersize=3, label=part)
        panel.axvline(curve.step[curve.validation.idxmax()], color=GREY, linestyle=":")
        panel.set(title=name, xlabel="steps")
    axes[0].set_ylabel("log-likelihood, nats a window")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def bands(outcomes: pd.DataFrame) -> Figure:
    by_series = list(outcomes.groupby("series", sort=False))[:PANELS_ON_A_PAGE]
    figure, axes = panels(len(by_series), 2, 1.45)
    for panel, (name, rows) in zip(axes, by_series, strict=True):
        shown = rows.set_index("window").head(_SHOWN_WINDOWS)
        low, high, actual = (6 * values / 256 - 6 for values in (shown.low, shown.high + 1, shown["bin"] + 0.5))
        panel.fill_between(shown.index, low, high, step="mid", color=SKY, alpha=0.55, linewidth=0, label="90% interval")
        panel.plot(actual, ".", markersize=2.5, color="black", label="what happened")
        panel.set_title(label(name, 55), loc="left")
    figure.supxlabel("time, in windows", fontsize="medium")
    figure.supylabel("log10 of misses per access", fontsize="medium")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def calibration_and_decay(outcomes: pd.DataFrame, means: pd.DataFrame) -> Figure:
    """`means` has each series' log-likelihood at each horizon."""
    figure, (calibration, decay) = panels(2, 2, 3.0)
    levels = np.linspace(0, 1, 21)
    for horizon, marker in zip(sorted({1, outcomes.horizon.max()}), MARKERS, strict=False):
        distance = np.abs(outcomes["rank"][outcomes.horizon == horizon].to_numpy() - 0.5)
        covered = [100 * (distance <= level / 2).mean() for level in levels]
        calibration.plot(100 * levels, covered, marker=marker, markersize=3, label=f"{horizon} ahead")
    calibration.plot([0, 100], [0, 100], color=GREY, linestyle=":", label="perfect")
    calibration.set(xlabel="level of the interval, %", ylabel="test windows within it, %")
    calibration.legend()

    decay.plot(means, color=BLUE, alpha=0.35, linewidth=0.8)[0].set_label("each series")
    decay.plot(means.mean(axis=1), color=VERMILION, marker="o", markersize=4, label="mean")
    decay.set_xscale("log", base=2)
    plain_ticks(decay.xaxis)
    decay.set(xlabel="windows ahead", ylabel="log-likelihood, nats a window")
    decay.legend()
    return figure
