"""Figures of miss rates, and of how predictable they are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from perfcast.report.cache_needs import ACCESSES
from perfcast.report.numbers import size
from perfcast.report.style import BLUE, MARKERS, PALETTE, label, panels

_MOST_POINTS = 2000  # more than a panel has pixels
_LOG_RATE = "log10 of misses per access"


def _over_time(axes: Axes, values: pd.Series, **style: Any) -> None:
    """A line, or for a long series the band between the least and greatest value at each pixel."""
    if len(values) <= _MOST_POINTS:
        axes.plot(values, linewidth=0.6, marker="." if len(values) < 20 else "", **style)
        return
    step = -(-len(values) // (_MOST_POINTS // 2))
    by_pixel = values.groupby(values.index // step * step)
    axes.fill_between(by_pixel.min().index, by_pixel.min(), by_pixel.max(), linewidth=0.6, **style)


def _log_rates(rates: Any) -> Any:
    return np.log10(rates + 1e-9).clip(lower=-6)


def _time_label(figure: Figure, window: int | None) -> None:
    figure.supxlabel(
        f"time, in windows of {window:,} instructions" if window else "time, in windows", fontsize="medium"
    )


def rates_over_time(rates: Mapping[str, pd.Series], window: int | None) -> Figure:
    figure, axes = panels(len(rates), 2, 1.35)
    for panel, (name, series) in zip(axes, rates.items(), strict=True):
        _over_time(panel, _log_rates(series), color=BLUE)
        panel.set_title(label(name, 55), loc="left")
    _time_label(figure, window)
    figure.supylabel(_LOG_RATE, fontsize="medium")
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


def _byte_ticks(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(base=2, numticks=5))
    axis.set_major_formatter(FuncFormatter(lambda value, _: size(value).text))
    axis.set_minor_locator(NullLocator())


def miss_ratio_curves(curves: Mapping[str, pd.DataFrame]) -> Figure:
    """One panel for each entry, with a curve for each stream."""
    figure, axes = panels(len(curves), 2 if len(curves) < 5 else 3, 2.6 if len(curves) < 5 else 1.7)
    for panel, (name, rows) in zip(axes, curves.items(), strict=True):
        for stream, marker in zip(ACCESSES, MARKERS, strict=False):
            curve = rows[(rows.stream == stream) & (rows.misses > 0)]
            panel.plot(
                curve.cache_bytes,
                np.log10(curve.miss_ratio),
                marker=marker,
                markersize=2.5,
                linewidth=1,
                label=ACCESSES[stream],
            )
        panel.set_xscale("log", base=2)
        _byte_ticks(panel.xaxis)
        panel.set_title(label(name, 34), loc="left")
    figure.supxlabel("cache size", fontsize="medium")
    figure.supylabel(_LOG_RATE, fontsize="medium")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def heat_maps(ratios: Mapping[str, pd.DataFrame], window: int | None) -> Figure:
    """Each entry has a row for each stretch of windows, and a column for each cache size."""
    figure, axes = panels(len(ratios), 3 if len(ratios) != 4 else 2, 3.0 if len(ratios) < 3 else 1.8)
    for panel, (name, table) in zip(axes, ratios.items(), strict=True):
        doubling = [column for column in table if int(column).bit_count() == 1]
        table = table[doubling] if len(doubling) > len(table.columns) / 2 else table  # so that rows are evenly spaced
        step = table.index[1] - table.index[0] if len(table) > 1 else 1
        extent = (table.index[0], table.index[-1] + step, -0.5, len(table.columns) - 0.5)
        look = {"cmap": "viridis", "vmin": -6, "vmax": 0, "origin": "lower", "aspect": "auto", "interpolation": "none"}
        image = panel.imshow(_log_rates(table).T, extent=extent, **look)
        rows = range(0, len(table.columns), -(-len(table.columns) // 6))
        panel.set_yticks(rows, [size(table.columns[row]).text for row in rows])
        panel.xaxis.set_major_locator(MaxNLocator(3, integer=True))
        panel.set_title(label(name, 32), loc="left")
    _time_label(figure, window)
    figure.supylabel("cache size", fontsize="medium")
    figure.colorbar(
        image, ax=axes, label=_LOG_RATE, location="top", fraction=0.12 / figure.get_figheight(), aspect=50, pad=0.04
    )
    return figure


def working_sets(sets: pd.DataFrame, window: int | None) -> Figure:
    """From a column for each stream and line size."""
    lines = sorted(set(sets.columns.get_level_values("line_bytes")))
    figure, axes = panels(len(lines), 1, 2.0)
    for panel, line_bytes in zip(axes, lines, strict=True):
        for stream, colour in reversed(list(zip(ACCESSES, PALETTE, strict=False))):
            values = sets[stream, line_bytes]
            _over_time(panel, values[values > 0], color=colour, label=ACCESSES[stream])
        panel.set_yscale("log", base=2)
        _byte_ticks(panel.yaxis)
        panel.set_title(f"{size(line_bytes)} lines", loc="left")
    _time_label(figure, window)
    figure.supylabel("size of the lines touched in a window", fontsize="medium")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure
