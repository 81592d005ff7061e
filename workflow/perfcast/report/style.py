"""How figures and numbers look."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import NullFormatter

# Okabe and Ito's palette, which stays distinct with every common kind of colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PINK, SKY, YELLOW, GREY = PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#F0E442", "#666666"),
)
MARKERS = "osD^vPX*"
WIDTH = 9.6  # inches
STYLE: dict[str, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a name with $ in it is text
}


def panels(count: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Any]]:
    """A figure with `count` axes in rows of `columns`, each row `height` inches tall."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(WIDTH, 0.6 + height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def plain_ticks(*axes: Axis) -> None:
    """A log scale's own labels are mathematical text, which STYLE turns off."""
    for axis in axes:
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())


def label(name: str, width: int = 30) -> str:
    return textwrap.fill(name, width, max_lines=2, placeholder="...")


def percent(fraction: float | None, signed: bool = False) -> str:
    return "none" if fraction is None else f"{fraction:{'+' if signed else ''}.1%}"


def size(count: float) -> str:
    """Bytes, as 32 KiB."""
    power = min(int(np.log2(max(count, 1))) // 10, 4)
    return f"{count / 1024**power:.4g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"
