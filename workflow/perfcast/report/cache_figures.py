"""Figures of miss rates, and of how predictable they are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from perfcast.report.style import BLUE, MARKERS, PALETTE, label, panels, size

_MOST_POINTS = 2000  # more than a panel has pixels
_STREAMS = ("instr", "data", "both")


def _over_time(axes: Axes, values: pd.Series, **style: Any) -> None:
    """A line, or for a long series the band between the least and greatest value at each pixel."""
    if len(values) <= _MOST_POINTS:
        axes.plot(values, linewidth=0.6, marker="." if len(values) < 20 else "", **style)
        return
    step = -(-len(values) // (_MOST_POINTS // 2))
    own = values.groupby(values.index // step * step)
    axes.fill_between(own.min().index, own.min(), own.max(), linewidth=0.6, **style)


def rates_over_time(rates: Mapping[str, pd.Series], window: int) -> Figure:
    figure, axes = panels(len(rates), 2, 1.35)
    for own, (name, series) in zip(axes, rates.items(), strict=True):
        _over_time(own, np.log10(series + 1e-9).clip(lower=-6), color=BLUE)
        own.set_title(label(name, 60), loc="left")
    figure.supxlabel(f"window of {window:,} instructions", fontsize="medium")
    figure.supylabel("log10 of misses per access", fontsize="medium")
    return figure


def likelihoods(scores: pd.DataFrame, groups: Mapping[str, str]) -> Figure:
    """One row a series, by group and then by likelihood, with a mark and an interval for each model."""
    models = list(scores.model.unique())
    means = scores.groupby("series").log_likelihood.mean()
    order = sorted(groups, key=lambda name: (groups[name], -means[name]))
    figure, (axes,) = panels(1, 1, 0.5 + 0.11 * len(order) * (len(models) + 1))
    for number, model in enumerate(models):
        own = scores[scores.model == model].set_index("series").loc[order]
        rows = np.arange(len(order)) + (number - (len(models) - 1) / 2) / (len(models) + 1)
        errors = np.abs([own.log_likelihood - own.low, own.high - own.log_likelihood])
        style = {"fmt": MARKERS[number], "color": PALETTE[number], "markersize": 4, "linewidth": 0.8}
        axes.errorbar(own.log_likelihood, rows, xerr=errors, label=model, **style)
    for row in range(0, len(order), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f4f4f4", zorder=0)
    axes.set_yticks(
        range(len(order)), [label(f"{name} ({groups[name]})" if groups[name] else name, 40) for name in order]
    )
    axes.set(
        ylim=(len(order) - 0.5, -0.5), xlabel="mean log-likelihood of a test window, nats (right is more predictable)"
    )
    figure.legend(loc="outside upper center", ncols=len(models))
    return figure


def _byte_ticks(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(base=2, numticks=5))
    axis.set_major_formatter(FuncFormatter(lambda value, _: size(value)))
    axis.set_minor_locator(NullLocator())


def miss_ratio_curves(curves: Mapping[str, pd.DataFrame]) -> Figure:
    """One panel for each entry, with a curve for each stream."""
    figure, axes = panels(len(curves), 2 if len(curves) < 5 else 3, 2.6 if len(curves) < 5 else 1.7)
    for own, (name, rows) in zip(axes, curves.items(), strict=True):
        for stream, marker in zip(_STREAMS, MARKERS, strict=False):
            curve = rows[(rows.stream == stream) & (rows.misses > 0)]
            own.plot(
                curve.cache_bytes, np.log10(curve.miss_ratio), marker=marker, markersize=2.5, linewidth=1, label=stream
            )
        own.set_xscale("log", base=2)
        _byte_ticks(own.xaxis)
        own.set_title(label(name, 40), loc="left")
    figure.supxlabel("cache size", fontsize="medium")
    figure.supylabel("log10 of misses per access", fontsize="medium")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def working_sets(rows: pd.DataFrame, window: int) -> Figure:
    by_line = rows.groupby("line_bytes")
    figure, axes = panels(len(by_line), 1, 2.0)
    for own, (line_bytes, sets) in zip(axes, by_line, strict=True):
        for stream, colour in reversed(list(zip(_STREAMS, PALETTE, strict=False))):
            values = sets[sets.stream == stream].set_index("window").working_set_bytes
            _over_time(own, values[values > 0], color=colour, label=stream)
        own.set_yscale("log", base=2)
        _byte_ticks(own.yaxis)
        own.set_title(f"{size(line_bytes)} lines", loc="left")
    figure.supxlabel(f"window of {window:,} instructions", fontsize="medium")
    figure.supylabel("lines touched in the window", fontsize="medium")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure
