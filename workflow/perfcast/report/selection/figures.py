"""Figures of a selector's gains and choices."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from perfcast.report.page.palette import BLUE, GREY, PALETTE
from perfcast.report.page.style import MARKERS, label, panels, plain_ticks
from perfcast.results.redaction import redacted

_MOST_DOTS = 3000
_MOST_IN_LEGEND = 24


def gains(algorithms: dict[str, Any], measure: str | None) -> Figure:
    """Gains in a `measure` of quality are in its own unit."""
    gain_over = {name: scores["gain_over"] for name, scores in algorithms.items()}
    gain = (1 if measure else 100) * pd.DataFrame(gain_over).T.sort_values("value")
    figure, (axes,) = panels(1, 1, 0.4 + 0.22 * len(gain))
    errors = np.abs([gain.value - gain.low, gain.high - gain.value])
    axes.errorbar(gain.value, range(len(gain)), xerr=errors, fmt="o", color=BLUE, markersize=4)
    axes.set_yticks(range(len(gain)), [label(name, 45) for name in gain.index])
    axes.axvline(0, color=GREY, linestyle=":")
    title = f"the selector's gain in {label(measure or 'speed', 30)} over using this algorithm alone"
    axes.set(xlabel=title + ", %" * (not measure), ylim=(len(gain) - 0.5, -0.5))
    return figure


def _scale(values: pd.Series | pd.Index) -> str:
    return "log" if 0 < 20 * values.min() < values.max() else "linear"


def choices(predictions: pd.DataFrame, features: list[str], units: Mapping[str, str]) -> Figure:
    """Each feature against the next."""
    pairs = list(zip(features, [*features[1:], features[0]], strict=True))[: len(features) if len(features) > 2 else 1]
    figure, axes = panels(len(pairs), 3, 3.2)
    shown = predictions.sample(min(len(predictions), _MOST_DOTS), random_state=0)
    names = shown.chosen.value_counts().index
    for panel, (across, up) in zip(axes, pairs, strict=True):
        for number, name in enumerate(names):
            rows = shown[shown.chosen == name]
            marker = MARKERS[(number + number // len(PALETTE)) % len(MARKERS)]
            panel.scatter(rows[across], rows[up], s=14, marker=marker, color=PALETTE[number % len(PALETTE)])
        scales = [_scale(shown[name]) for name in (across, up)]
        titles = [label(f"{name} ({units[name]})" if name in units else name, 40) for name in (across, up)]
        panel.set(xlabel=titles[0], ylabel=titles[1], xscale=scales[0], yscale=scales[1])
        plain_ticks(panel.xaxis, panel.yaxis)
    figure.legend(
        axes[0].collections[:_MOST_IN_LEGEND],
        [*map(label, names[:_MOST_IN_LEGEND])],
        loc="outside upper center",
        ncols=4,
    )
    return figure


def crossovers(sweep: dict[str, Any]) -> Figure:
    figure, axes = panels(len(sweep["lines"]), 2, 3.2 if len(sweep["lines"]) < 3 else 2.2, sharey=True)
    seconds = [pd.DataFrame(line["seconds"], line["values"], dtype=float) for line in sweep["lines"]]
    speeds = [100 * times.rdiv(times.min(axis=1), axis=0) for times in seconds]
    shown = pd.concat(speeds).max().fillna(0).nlargest(len(PALETTE)).index
    for panel, line, shares in zip(axes, sweep["lines"], speeds, strict=True):
        for name, marker in zip(shown, MARKERS, strict=False):
            panel.plot(shares[name], marker=marker, markersize=4, linewidth=1)
        for limit in line["limits"]:
            panel.axvline(limit, color=GREY, linestyle=":")
        if shares.notna().any(axis=None):
            panel.set_xscale(_scale(shares.index))
        panel.set(ylim=(0, 104), title=label(" and ".join(redacted(line["where"])), 50))
        plain_ticks(panel.xaxis)
    figure.supxlabel(label(sweep["feature"], 60), fontsize="medium")
    figure.supylabel("speed as a share of the fastest's, %", fontsize="medium")
    figure.legend(axes[0].lines[: len(shown)], [*map(label, shown)], loc="outside upper center", ncols=4)
    return figure
