"""Figures of misses by the size of the cache, and of working sets."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from perfcast.report.cache.needs import ACCESSES
from perfcast.report.forecast.rate_figures import LOG_RATE, label_time, log_rates, plot_over_time
from perfcast.report.page.numbers import size
from perfcast.report.page.palette import PALETTE
from perfcast.report.page.style import MARKERS, label, panels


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
    figure.supylabel(LOG_RATE, fontsize="medium")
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
        image = panel.imshow(log_rates(table).T, extent=extent, **look)
        rows = range(0, len(table.columns), -(-len(table.columns) // 6))
        panel.set_yticks(rows, [size(table.columns[row]).text for row in rows])
        panel.xaxis.set_major_locator(MaxNLocator(3, integer=True))
        panel.set_title(label(name, 32), loc="left")
    label_time(figure, window)
    figure.supylabel("cache size", fontsize="medium")
    figure.colorbar(
        image, ax=axes, label=LOG_RATE, location="top", fraction=0.12 / figure.get_figheight(), aspect=50, pad=0.04
    )
    return figure


def working_sets(sets: pd.DataFrame, window: int | None) -> Figure:
    """From a column for each stream and line size."""
    lines = sorted(set(sets.columns.get_level_values("line_bytes")))
    figure, axes = panels(len(lines), 1, 2.0)
    for panel, line_bytes in zip(axes, lines, strict=True):
        for stream, colour in reversed(list(zip(ACCESSES, PALETTE, strict=False))):
            values = sets[stream, line_bytes]
            plot_over_time(panel, values[values > 0], color=colour, label=ACCESSES[stream])
        panel.set_yscale("log", base=2)
        _byte_ticks(panel.yaxis)
        panel.set_title(f"{size(line_bytes)} lines", loc="left")
    label_time(figure, window)
    figure.supylabel("size of the lines touched in a window", fontsize="medium")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure
