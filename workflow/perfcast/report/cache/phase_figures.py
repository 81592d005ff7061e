"""Miss rates over time, coloured by phase."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from perfcast.report.forecast.rate_figures import LOG_RATE, label_time, log_rates
from perfcast.report.page.palette import PALETTE
from perfcast.report.page.style import label, panels


def rates_by_phase(workloads: Mapping[str, tuple[pd.Series, np.ndarray]], window: int) -> Figure:
    """Each workload has its rates and its phases. Every window is a dot, so that no brief phase is lost."""
    figure, axes = panels(len(workloads), 2, 1.35)
    for panel, (name, (rates, phases)) in zip(axes, workloads.items(), strict=True):
        levels, dot = log_rates(rates), np.clip(60 / np.sqrt(len(rates)), 0.8, 3.5)
        for phase in np.argsort(-np.bincount(phases), kind="stable"):  # rare ones on top
            panel.plot(levels[phases == phase], "o", color=PALETTE[phase], markersize=dot, mew=0, rasterized=True)
        panel.set_title(label(name, 55), loc="left")
    count = 1 + max(phases.max() for _, phases in workloads.values())
    dots = [Line2D([], [], color=PALETTE[phase], marker="o", linestyle="") for phase in range(count)]
    figure.legend(dots, [f"phase {phase}" for phase in range(count)], loc="outside upper center", ncols=count)
    label_time(figure, window)
    figure.supylabel(LOG_RATE, fontsize="medium")
    return figure
