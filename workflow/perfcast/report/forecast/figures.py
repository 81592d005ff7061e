"""Figures of training, of likelihoods, and of forecasts against what then happened."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from perfcast.report.forecast.rate_figures import LOG_RATE
from perfcast.report.page.palette import BLUE, GREY, PALETTE, SKY, VERMILION
from perfcast.report.page.style import MARKERS, PANELS_ON_A_PAGE, label, panels, plain_ticks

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


def likelihoods(groups: Mapping[str, str], scores: pd.DataFrame) -> Figure:
    """One row a series, with a mark and an interval for each model."""
    models = list(scores.model.unique())
    order = list(groups)
    figure, (axes,) = panels(1, 1, 0.5 + len(order) * max(0.075 * (len(models) + 1), 0.35))
    for number, model in enumerate(models):
        by_series = scores[scores.model == model].set_index("series").loc[order]
        rows = np.arange(len(order)) + (number - (len(models) - 1) / 2) / (len(models) + 1)
        errors = np.abs([by_series.log_likelihood - by_series.low, by_series.high - by_series.log_likelihood])
        style = {"fmt": MARKERS[number], "color": PALETTE[number], "markersize": 4, "linewidth": 0.8}
        axes.errorbar(by_series.log_likelihood, rows, xerr=errors, label=model, **style)
    for row in range(0, len(order), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f4f4f4", zorder=0)
    axes.set_yticks(
        range(len(order)), [label(f"{name} ({groups[name]})" if groups[name] else name, 40) for name in order]
    )
    axes.set(
        ylim=(len(order) - 0.5, -0.5), xlabel="mean log-likelihood of a test window, nats (right is more predictable)"
    )
    ends = scores[["log_likelihood", "low", "high"]]
    axes.set_xlim(ends.min().min() - 0.1, ends.max().max() + 0.1)  # alike on every page
    figure.legend(loc="outside upper center", ncols=len(models))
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
    figure.supylabel(LOG_RATE, fontsize="medium")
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
